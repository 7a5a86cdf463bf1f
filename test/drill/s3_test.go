//go:build e2e && unix

package drill

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

const accessKey, secretKey, bucket, region = "drill", "drill-secret", "drills", "us-east-1"

var keys = aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}

// s3 is one SeaweedFS for all tests, which the first to need it starts.
var s3 seaweed

type seaweed struct {
	once sync.Once
	err  error
	url  *url.URL
	dir  string
	cmd  *exec.Cmd
}

var lastPort atomic.Int32

func init() { lastPort.Store(10000 + mathrand.Int32N(20000)) }

// freeAddress is below the ports that the system hands out, so nobody is given it before it is used.
func freeAddress() (address, port string) {
	for {
		port = fmt.Sprint(lastPort.Add(1))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			_ = listener.Close()
			return listener.Addr().String(), port
		}
	}
}

func (s *seaweed) start() error {
	weed, err := program("weed")
	if err != nil {
		return err
	}
	s.dir = scratchDir()
	args := []string{
		"-logtostderr", "server", "-s3", "-ip=127.0.0.1", "-dir=" + s.dir, "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=4096", "-volume.max=32", "-volume.minFreeSpace=100MiB", "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(s.dir, "filer"), "-s3.localSocket=" + filepath.Join(s.dir, "s3"),
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		address, port := freeAddress()
		_, grpc := freeAddress()
		args = append(args, "-"+part+".port="+port, "-"+part+".port.grpc="+grpc)
		s.url = &url.URL{Scheme: "http", Host: address}
	}
	output, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(weed, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.dir, environment(s.dir), output, output, orphanless()
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd = cmd
	if err := s.makeBucket(); err != nil {
		said, _ := os.ReadFile(output.Name())
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
}

func (s *seaweed) makeBucket() error {
	client := awss3.New(awss3.Options{
		BaseEndpoint: aws.String(s.url.String()), Region: region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil }),
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		_, made := client.CreateBucket(ctx, &awss3.CreateBucketInput{Bucket: aws.String(bucket)})
		_, err := client.PutObject(ctx, &awss3.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String("ready"), Body: strings.NewReader("yes")})
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return errors.Join(made, err)
		}
	}
}

func (s *seaweed) stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

// newS3World has a prefix of its own in the bucket.
func newS3World(t *testing.T) *world {
	w := newWorld(t)
	s3.once.Do(func() { s3.err = s3.start() })
	w.must(s3.err)
	w.replica = fmt.Sprintf("s3://%s/%s?endpoint=%s", bucket, rand.Text(), s3.url)
	return w
}

// gate stands between a world and the S3 server, so that one test can have its own outage.
type gate struct {
	proxy *httputil.ReverseProxy
	fault atomic.Pointer[fault]
}

// A fault gets each request first, and reports whether it has dealt with it.
type fault func(http.ResponseWriter, *http.Request) bool

// newGatedWorld reaches S3 through a gate, on a server that serve starts.
func newGatedWorld(t *testing.T, serve func(http.Handler) *httptest.Server) (*world, *httptest.Server) {
	w := newS3World(t)
	w.gate = &gate{proxy: httputil.NewSingleHostReverseProxy(s3.url)}
	w.gate.proxy.Transport, w.gate.proxy.ErrorLog = &http.Transport{DisableCompression: true}, log.New(io.Discard, "", 0)
	server := serve(w.gate)
	t.Cleanup(server.Close)
	w.replica = strings.Replace(w.replica, s3.url.String(), server.URL, 1)
	return w, server
}

func (g *gate) set(f fault) { g.fault.Store(&f) }

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f := g.fault.Load(); f == nil || *f == nil || !(*f)(w, r) {
		g.proxy.ServeHTTP(w, r)
	}
}

// hangUp is a store that is away.
func hangUp(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }

// ignore is a store that takes no notice of a header.
func ignore(header string) fault {
	return func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get(header) != "" {
			r.Header.Del(header)
			_ = signer.NewSigner().SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", region, time.Now())
		}
		return false
	}
}

// stall holds each request that matches until its sender has gone, and tells when one has come.
func (g *gate) stall(matches func(r *http.Request, body []byte) bool) (come func() bool) {
	var held atomic.Bool
	g.set(func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !matches(r, body) {
			return false
		}
		held.Store(true)
		<-r.Context().Done()
		return true
	})
	return held.Load
}
