package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/benbjohnson/litestream"
	lss3 "github.com/benbjohnson/litestream/s3"
)

// bucket is an s3:// replica. Its record changes by conditional PUT:
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes.html
type bucket struct {
	settings func() *lss3.ReplicaClient // a new client, as the URL describes it
	root     *lss3.ReplicaClient
	s3       *s3.Client
	log      *slog.Logger
}

func (b *bucket) String() string { return "s3://" + path.Join(b.root.Bucket, b.root.Path) }

func (b *bucket) key(name string) *string { return aws.String(path.Join(b.root.Path, name)) }

func (b *bucket) Read(ctx context.Context) ([]byte, Version, error) {
	out, err := b.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.root.Bucket, Key: b.key(recordName)})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, "", nil
	} else if err != nil {
		return nil, "", classify(err)
	}
	defer out.Body.Close()
	record, err := io.ReadAll(io.LimitReader(out.Body, maxRecordBytes))
	if err != nil {
		return nil, "", err
	}
	version, err := etag(out.ETag)
	return record, version, err
}

func (b *bucket) Swap(ctx context.Context, old Version, record []byte) (Version, error) {
	return b.swap(ctx, recordName, old, record)
}

func (b *bucket) swap(ctx context.Context, name string, old Version, content []byte) (Version, error) {
	put := &s3.PutObjectInput{Bucket: &b.root.Bucket, Key: b.key(name), Body: bytes.NewReader(content)}
	if old == "" {
		put.IfNoneMatch = aws.String("*")
	} else {
		put.IfMatch = aws.String(string(old))
	}
	if b.root.SSEKMSKeyID != "" {
		put.ServerSideEncryption, put.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &b.root.SSEKMSKeyID
	}
	out, err := b.s3.PutObject(ctx, put)
	switch status := statusOf(err); {
	case err == nil:
		return etag(out.ETag)
	case status == http.StatusPreconditionFailed, status == http.StatusConflict, status == http.StatusNotFound && old != "":
		return "", ErrConflict
	}
	return "", classify(err)
}

func etag(tag *string) (Version, error) {
	if aws.ToString(tag) == "" {
		return "", fmt.Errorf("%w: it gives objects no ETag, which conditional writes need", ErrUnusable)
	}
	return Version(*tag), nil
}

func statusOf(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func classify(err error) error {
	switch statusOf(err) {
	case http.StatusMovedPermanently, http.StatusBadRequest, http.StatusUnauthorized,
		http.StatusForbidden, http.StatusNotFound, http.StatusNotImplemented:
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return err
}

// Prepare tries both conditions on an object of its own, each once when true and once when false.
func (b *bucket) Prepare(ctx context.Context) error {
	name := "probe-" + rand.Text()
	first, err := b.swap(ctx, name, "", []byte("first"))
	if err != nil {
		return err
	}
	defer func() { // a leftover is harmless
		_, _ = b.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.root.Bucket, Key: b.key(name)})
	}()
	if _, err := b.swap(ctx, name, first, []byte("second")); err != nil {
		return fmt.Errorf("a conditional write that should succeed: %w", err)
	}
	for header, stale := range map[string]Version{"If-None-Match": "", "If-Match": first} {
		if _, err := b.swap(ctx, name, stale, []byte("third")); !errors.Is(err, ErrConflict) {
			return cmp.Or(err, fmt.Errorf("%w: it ignores conditional writes (%s), so two primaries "+
				"could both hold the lease; use a store that enforces them", ErrUnusable, header))
		}
	}
	return nil
}

func (b *bucket) Holds(ctx context.Context, dir string) (bool, error) {
	out, err := b.s3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: &b.root.Bucket, Prefix: aws.String(*b.key(dir) + "/"), MaxKeys: aws.Int32(1),
	})
	if err != nil {
		return false, classify(err)
	}
	return len(out.Contents) > 0, nil
}

func (b *bucket) Term(number int64) litestream.ReplicaClient {
	client := b.settings()
	client.Path, client.Region = *b.key(TermDir(number)), b.root.Region
	client.SetLogger(b.log)
	return client
}

func (*bucket) Model(int64) string { return "" }
