package store

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	lss3 "github.com/benbjohnson/litestream/s3"
)

// Without the header, Tigris may answer from another region's stale copy: https://www.tigrisdata.com/docs/objects/consistency
func TestOnlyTigrisIsAskedForConsistency(t *testing.T) {
	for provider, want := range map[string]string{"https://fly.storage.tigris.dev": "true", "https://t3.storage.dev": "true", "": ""} {
		asked := make(chan string, 2)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked <- r.Header.Get("X-Tigris-Consistent")
			w.Header().Set("ETag", `"1"`)
		}))
		defer server.Close()
		b := &bucket{url: &lss3.ReplicaClient{Bucket: "bucket", Endpoint: provider}}
		b.s3 = s3.New(s3.Options{ // the provider's name only chooses the headers
			BaseEndpoint: &server.URL, Region: "auto", UsePathStyle: true, APIOptions: []func(*middleware.Stack) error{b.adapt},
			Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
		})
		_, version, err := b.Read(t.Context())
		if err == nil {
			_, err = b.Swap(t.Context(), version, []byte("{}"))
		}
		if err != nil {
			t.Fatal(err)
		}
		if read, write := <-asked, <-asked; read != want || write != want {
			t.Errorf("%q: the header is %q on a read and %q on a write", provider, read, write)
		}
	}
}
