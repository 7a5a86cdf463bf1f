package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	lss3 "github.com/benbjohnson/litestream/s3"
)

// bucket is an s3:// replica. Its record changes by conditional PUT:
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/conditional-writes.html
type bucket struct {
	url *lss3.ReplicaClient // only the settings, as Litestream has read them
	s3  *s3.Client
}

func (b *bucket) String() string { return "s3://" + path.Join(b.url.Bucket, b.url.Path) }

func (b *bucket) key(name string) *string { return aws.String(path.Join(b.url.Path, name)) }

func (*bucket) Key(f File) string { return f.key("%04x") }

func (*bucket) Path(string) string { return "" }

func (b *bucket) Read(ctx context.Context) ([]byte, Version, error) {
	out, err := b.get(ctx, RecordName, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	defer out.Body.Close()
	record, err := io.ReadAll(io.LimitReader(out.Body, maxRecordBytes))
	if err != nil {
		return nil, "", err
	}
	version, err := etag(out.ETag)
	return record, version, err
}

func (b *bucket) get(ctx context.Context, key string, bytes *string) (*s3.GetObjectOutput, error) {
	get := &s3.GetObjectInput{Bucket: &b.url.Bucket, Key: b.key(key), Range: bytes}
	get.SSECustomerAlgorithm, get.SSECustomerKey, get.SSECustomerKeyMD5 = b.customerKey()
	out, err := b.s3.GetObject(ctx, get)
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, fs.ErrNotExist
	}
	return out, classify(err)
}

func (b *bucket) Open(ctx context.Context, key string, offset, size int64) (io.ReadCloser, error) {
	var bytes *string
	if size > 0 {
		bytes = aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+size-1))
	} else if offset > 0 {
		bytes = aws.String(fmt.Sprintf("bytes=%d-", offset))
	}
	out, err := b.get(ctx, key, bytes)
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return http.NoBody, nil
	} else if err != nil {
		return nil, err
	}
	return out.Body, nil
}

func (b *bucket) Swap(ctx context.Context, old Version, record []byte) (Version, error) {
	return b.swap(ctx, RecordName, old, record)
}

func (b *bucket) swap(ctx context.Context, name string, old Version, content []byte) (Version, error) {
	put := b.putInput(name, bytes.NewReader(content))
	if old == "" {
		put.IfNoneMatch = aws.String("*")
	} else {
		put.IfMatch = aws.String(string(old))
	}
	out, err := b.s3.PutObject(ctx, put)
	switch status := statusOf(err); {
	case err == nil:
		return etag(out.ETag)
	case status == http.StatusPreconditionFailed, status == http.StatusConflict, status == http.StatusNotFound && old != "":
		return "", ErrConflict
	case status == http.StatusNotImplemented:
		err = fmt.Errorf("it has no conditional writes, which the lease needs: %w", err)
	}
	return "", classify(err)
}

// Put gives only these files the URL's storage class. Most classes bill a month for each version of the record.
func (b *bucket) Put(ctx context.Context, key string, content Content) (Object, error) {
	put := b.putInput(key, io.NewSectionReader(content, 0, content.Size()))
	put.StorageClass = types.StorageClass(b.url.StorageClass)
	out, err := manager.NewUploader(b.s3, b.configureUpload(content.Size())).Upload(ctx, put)
	if err != nil {
		return Object{}, classify(err)
	}
	return Object{key, content.Size(), time.Now(), tag(out.ETag, content.Size())}, nil
}

func tag(etag *string, size int64) string {
	return fmt.Sprint(strings.Trim(aws.ToString(etag), `"`), " ", size)
}

func etag(tag *string) (Version, error) {
	if aws.ToString(tag) == "" {
		return "", fmt.Errorf("%w: it gives objects no ETag, which conditional writes need", ErrUnusable)
	}
	return Version(*tag), nil
}

func (b *bucket) Holds(ctx context.Context, dir string) (bool, error) {
	for token := ""; ; { // a page may be empty and not the last
		page, next, err := b.list(ctx, dir, token, aws.Int32(1))
		if token = next; err != nil || len(page) > 0 || next == "" {
			return len(page) > 0, err
		}
	}
}

func (b *bucket) List(ctx context.Context, dir, token string) ([]Object, string, error) {
	return b.list(ctx, dir, token, nil)
}

func (b *bucket) list(ctx context.Context, dir, token string, most *int32) (page []Object, next string, err error) {
	prefix := strings.TrimPrefix(*b.key(dir)+"/", "/")
	root := strings.TrimPrefix(*b.key("")+"/", "/")
	out, err := b.s3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
		Bucket: &b.url.Bucket, Prefix: &prefix, MaxKeys: most, ContinuationToken: unlessEmpty(token),
	})
	if err != nil {
		return nil, "", classify(err)
	}
	for _, o := range out.Contents {
		key, size := strings.TrimPrefix(aws.ToString(o.Key), root), aws.ToInt64(o.Size)
		if !strings.HasSuffix(key, "/") { // some stores list their folders
			page = append(page, Object{key, size, aws.ToTime(o.LastModified), tag(o.ETag, size)})
		}
	}
	if !aws.ToBool(out.IsTruncated) {
		return page, "", nil
	}
	if next = aws.ToString(out.NextContinuationToken); next == "" || next == token {
		return nil, "", fmt.Errorf("%w: it cuts a listing short, and gives no way to go on", ErrUnusable)
	}
	return page, next, nil
}

func (b *bucket) Delete(ctx context.Context, keys []string) error {
	for batch := range slices.Chunk(keys, 1000) {
		objects := make([]types.ObjectIdentifier, len(batch))
		for i, key := range batch {
			objects[i].Key = b.key(key)
		}
		out, err := b.s3.DeleteObjects(ctx, &s3.DeleteObjectsInput{
			Bucket: &b.url.Bucket, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
		})
		if err != nil {
			return classify(err)
		}
		for _, failure := range out.Errors {
			if code := aws.ToString(failure.Code); code != "NoSuchKey" {
				return fmt.Errorf("cannot delete %s: %s: %s", aws.ToString(failure.Key), code, aws.ToString(failure.Message))
			}
		}
	}
	return nil
}

func statusOf(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok && (api.ErrorCode() == "RequestTimeout" || api.ErrorCode() == "BadDigest") {
		return Away(err) // their status is 400
	}
	switch statusOf(err) {
	case http.StatusMovedPermanently, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden,
		http.StatusNotFound, http.StatusNotImplemented, http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	case http.StatusTooManyRequests:
		return Away(fmt.Errorf("%w: %w", ErrThrottled, err))
	}
	return Away(err)
}
