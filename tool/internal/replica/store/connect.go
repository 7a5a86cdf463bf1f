package store

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/benbjohnson/litestream"
	lss3 "github.com/benbjohnson/litestream/s3"
)

// openBucket has Litestream read the URL, so that its options and provider defaults all apply.
// The client is our own: Litestream's serves one prefix, has no deadlines, and cannot write the record.
func openBucket(ctx context.Context, location string) (Store, error) {
	_, _, _, _, user, err := litestream.ParseReplicaURLWithQuery(location)
	if parse, ok := errors.AsType[*url.Error](err); ok {
		err = parse.Err // without the URL and its secrets
	}
	if user != nil {
		err = errors.New("keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	b := new(bucket)
	if err == nil {
		err = b.parse(location)
	}
	if err != nil {
		return nil, fmt.Errorf("the replica URL: %w", err)
	}
	if err := checkBundle(); err != nil {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
	}
	if err := b.connect(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	return b, nil
}

func (b *bucket) parse(location string) error {
	parsed, err := litestream.NewReplicaClientFromURL(location)
	if err != nil {
		return err
	}
	if b.url = parsed.(*lss3.ReplicaClient); b.url.Path == "." {
		b.url.Path = ""
	}
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); b.url.Endpoint == "" && endpoint != "" {
		b.url.Endpoint, b.url.ForcePathStyle = endpoint, true
	}
	if b.url.Endpoint != "" {
		b.url.Endpoint, _ = litestream.EnsureEndpointScheme(b.url.Endpoint)
	}
	return b.checkEncryption()
}

func (b *bucket) connect(ctx context.Context) error {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(b.url.Region),
		config.WithRetryMaxAttempts(1), // callers retry, and know how long they can afford to
		config.WithRequestChecksumCalculation(b.checksums()),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.TLSClientConfig.InsecureSkipVerify, t.MaxIdleConnsPerHost = b.url.SkipVerify, 64
		})),
	}
	// Litestream reads keys from the environment, but not the token that may go with them.
	if b.url.AccessKeyID != "" && b.url.SecretAccessKey != "" {
		options = append(options, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(b.url.AccessKeyID, b.url.SecretAccessKey, os.Getenv("AWS_SESSION_TOKEN"))))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return err
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: %w", err)
	}
	configure := func(o *s3.Options) {
		o.Region, o.UsePathStyle, o.UseARNRegion = cmp.Or(settings.Region, lss3.DefaultRegion), b.url.ForcePathStyle, true
		o.BaseEndpoint = cmp.Or(unlessEmpty(b.url.Endpoint), o.BaseEndpoint)
		o.HTTPClient, o.APIOptions = deadlines{o.HTTPClient}, append(o.APIOptions, b.adapt)
	}
	if b.url.Region == "" && b.url.Endpoint == "" {
		lookUp, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		region, err := Retry(lookUp, func() (string, error) {
			region, err := manager.GetBucketRegion(lookUp, s3.NewFromConfig(settings, configure), b.url.Bucket)
			return region, classify(err)
		})
		if settings.Region = cmp.Or(region, settings.Region); settings.Region == "" {
			return fmt.Errorf("cannot find the bucket's region; add ?region= or ?endpoint= to the URL: %w", err)
		}
	}
	b.s3 = s3.NewFromConfig(settings, configure)
	return nil
}

// checkBundle is clearer than the SDK, which reads the same file.
func checkBundle() error {
	bundle := os.Getenv("AWS_CA_BUNDLE")
	if bundle == "" {
		return nil
	}
	certificates, err := os.ReadFile(bundle)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(certificates) {
		err = fmt.Errorf("%s holds no PEM certificate", bundle)
	}
	return err
}
