package store

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/manager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/benbjohnson/litestream"
	lss3 "github.com/benbjohnson/litestream/s3"
)

// openBucket has Litestream read the URL, so that its options and provider defaults all
// apply. Litestream keeps its own S3 client private, so the lease gets a second one.
func openBucket(ctx context.Context, location string, log *slog.Logger) (Store, error) {
	_, _, _, _, user, err := litestream.ParseReplicaURLWithQuery(location)
	if parse, ok := errors.AsType[*url.Error](err); ok {
		err = parse.Err // without the URL and its secrets
	}
	if user != nil {
		err = errors.New("keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if err == nil {
		_, err = litestream.NewReplicaClientFromURL(location)
	}
	if err != nil {
		return nil, fmt.Errorf("the replica URL: %w", err)
	}
	if err := trustBundle(); err != nil {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
	}
	b := &bucket{log: log, settings: func() *lss3.ReplicaClient {
		parsed, _ := litestream.NewReplicaClientFromURL(location) // it has parsed before
		client := parsed.(*lss3.ReplicaClient)
		if client.Path == "." {
			client.Path = ""
		}
		if os.Getenv("AWS_SESSION_TOKEN") != "" { // Litestream would use the keys without their token
			client.AccessKeyID, client.SecretAccessKey = "", ""
		}
		if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); client.Endpoint == "" && endpoint != "" {
			client.Endpoint, client.ForcePathStyle = endpoint, true
		}
		return client
	}}
	b.root = b.settings()
	if err := b.connect(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	return b, nil
}

func (b *bucket) connect(ctx context.Context) error {
	root := b.root
	options := []func(*config.LoadOptions) error{
		config.WithRegion(root.Region),
		config.WithRetryMaxAttempts(1), // callers retry, and know how long they can afford to
		config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired),
		config.WithResponseChecksumValidation(aws.ResponseChecksumValidationWhenRequired),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.TLSClientConfig.InsecureSkipVerify = root.SkipVerify
		})),
	}
	if root.AccessKeyID != "" && root.SecretAccessKey != "" {
		options = append(options, config.WithCredentialsProvider(
			credentials.NewStaticCredentialsProvider(root.AccessKeyID, root.SecretAccessKey, "")))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return err
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: %w", err)
	}
	lookUpRegion := root.Region == "" && root.Endpoint == ""
	root.Region = cmp.Or(settings.Region, lss3.DefaultRegion)
	configure := func(o *s3.Options) {
		o.Region, o.UsePathStyle, o.UseARNRegion = root.Region, root.ForcePathStyle, true
		if root.Endpoint != "" {
			endpoint, _ := litestream.EnsureEndpointScheme(root.Endpoint)
			o.BaseEndpoint = &endpoint
		}
		if litestream.IsTigrisEndpoint(root.Endpoint) {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Tigris-Consistent", "true"))
		}
	}
	if lookUpRegion {
		if root.Region, err = manager.GetBucketRegion(ctx, s3.NewFromConfig(settings, configure), root.Bucket); err != nil {
			return fmt.Errorf("cannot find the bucket's region; add ?region= or ?endpoint= to the URL: %w", err)
		}
	}
	b.s3 = s3.NewFromConfig(settings, configure)
	if err := b.Term(0).Init(ctx); err != nil {
		if strings.Contains(err.Error(), "RootCAs") {
			return fmt.Errorf("move ca_bundle from the AWS config file to AWS_CA_BUNDLE: %w", err)
		}
		return err
	}
	return nil
}

// trustBundle makes the certificates in AWS_CA_BUNDLE the roots of the whole process.
// The SDK cannot add them to Litestream's HTTP client, and refuses to start if asked to.
func trustBundle() error {
	bundle := os.Getenv("AWS_CA_BUNDLE")
	if bundle == "" {
		return nil
	}
	certificates, err := os.ReadFile(bundle)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("%s holds no PEM certificate", bundle)
	}
	err = errors.Join(os.Unsetenv("AWS_CA_BUNDLE"), os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",x509usefallbackroots=1"))
	x509.SetFallbackRoots(roots)
	return err
}
