package store

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/benbjohnson/litestream"
)

func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// checkEncryption never repeats a key in its errors.
func (b *bucket) checkEncryption() error {
	if b.url.SSECustomerKey == "" {
		return nil
	}
	key, err := base64.StdEncoding.DecodeString(b.url.SSECustomerKey)
	switch {
	case err != nil || len(key) != 32:
		return errors.New("sse-customer-key must be 32 bytes in base64, with each + written as %2B")
	case b.url.SSEKMSKeyID != "":
		return errors.New("give sse-customer-key or sse-kms-key-id, not both")
	case cmp.Or(b.url.SSECustomerAlgorithm, "AES256") != "AES256":
		return errors.New("sse-customer-algorithm must be AES256")
	case isExposed(b.url.Endpoint):
		return errors.New("sse-customer-key needs an https endpoint, or one on a private network")
	}
	sum := md5.Sum(key)
	b.url.SSECustomerAlgorithm = "AES256"
	b.url.SSECustomerKeyMD5 = cmp.Or(b.url.SSECustomerKeyMD5, base64.StdEncoding.EncodeToString(sum[:]))
	return nil
}

func isExposed(endpoint string) bool {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" || u.Hostname() == "localhost" {
		return false
	}
	ip := net.ParseIP(u.Hostname())
	return !ip.IsLoopback() && !ip.IsPrivate()
}

func (b *bucket) customerKey() (algorithm, key, sum *string) {
	if b.url.SSECustomerKey == "" {
		return nil, nil, nil
	}
	return &b.url.SSECustomerAlgorithm, &b.url.SSECustomerKey, &b.url.SSECustomerKeyMD5
}

func (b *bucket) putInput(key string, body io.Reader) *s3.PutObjectInput {
	put := &s3.PutObjectInput{Bucket: &b.url.Bucket, Key: b.key(key), Body: body}
	put.SSECustomerAlgorithm, put.SSECustomerKey, put.SSECustomerKeyMD5 = b.customerKey()
	if b.url.SSEKMSKeyID != "" {
		put.ServerSideEncryption, put.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &b.url.SSEKMSKeyID
	}
	return put
}

func (b *bucket) configureUpload(size int64) func(*manager.Uploader) {
	return func(u *manager.Uploader) {
		u.PartSize = max(b.url.PartSize, manager.MinUploadPartSize)
		u.Concurrency = cmp.Or(b.url.Concurrency, u.Concurrency)
		u.RequestChecksumCalculation = b.checksums()
		if size > u.PartSize { // one failed part must not cost all the others
			u.ClientOptions = append(u.ClientOptions, func(o *s3.Options) { o.RetryMaxAttempts = 4 })
		}
	}
}

// checksums are the SDK's own on Amazon, where a bucket with Object Lock needs them. Many other stores refuse them.
func (b *bucket) checksums() aws.RequestChecksumCalculation {
	if b.url.Endpoint == "" {
		return aws.RequestChecksumCalculationWhenSupported
	}
	return aws.RequestChecksumCalculationWhenRequired
}

// adapt applies the URL's options, and what Litestream knows of each provider, to every request.
func (b *bucket) adapt(stack *middleware.Stack) error {
	var errs []error
	if litestream.IsTigrisEndpoint(b.url.Endpoint) {
		errs = append(errs, smithyhttp.SetHeaderValue("X-Tigris-Consistent", "true")(stack))
	}
	if !b.url.SignPayload {
		errs = append(errs, v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware(stack))
	}
	if !b.url.SignAcceptEncoding || litestream.IsGoogleCloudStorageEndpoint(b.url.Endpoint) {
		errs = append(errs, stack.Finalize.Insert(dropAcceptEncoding, "Signing", middleware.Before))
	}
	upload := stack.ID() == "PutObject" || stack.ID() == "UploadPart"
	if upload && b.url.PutObjectContentMD5 || stack.ID() == "DeleteObjects" && b.url.RequireContentMD5 {
		errs = append(errs, smithyhttp.AddContentChecksumMiddleware(stack))
	}
	return errors.Join(errs...)
}

// dropAcceptEncoding is for stores and proxies that change the header, and with it the signature.
var dropAcceptEncoding = middleware.FinalizeMiddlewareFunc("DropAcceptEncoding", func(
	ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
) (middleware.FinalizeOutput, middleware.Metadata, error) {
	if request, ok := in.Request.(*smithyhttp.Request); ok {
		request.Header.Del("Accept-Encoding")
	}
	return next.HandleFinalize(ctx, in)
})
