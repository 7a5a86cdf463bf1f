//go:build e2e && unix

package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	mathrand "math/rand/v2"
	"net"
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
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

const accessKey, secretKey, bucket, region = "drill", "drill-secret", "drills", "us-east-1"

var keys = aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}

var minio = flag.String("minio", "", "the path of a MinIO server, to use in place of SeaweedFS")

// s3 is one server for all tests, which the first to need it starts.
var s3 s3Server

type s3Server struct {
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

func (s *s3Server) command() (path string, args []string, err error) {
	if *minio != "" {
		address, _ := freeAddress()
		s.url = &url.URL{Scheme: "http", Host: address}
		return *minio, []string{"server", "--quiet", "--address", address, filepath.Join(s.dir, "data")}, nil
	}
	args = []string{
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
	path, err = program("weed")
	return path, args, err
}

func (s *s3Server) start() error {
	s.dir = scratchDir()
	path, args, err := s.command()
	if err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = s.dir, environment(s.dir), output, output, orphanless()
	cmd.Env = append(cmd.Env, "MINIO_ROOT_USER="+accessKey, "MINIO_ROOT_PASSWORD="+secretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off")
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

func (s *s3Server) client() *awss3.Client {
	return awss3.New(awss3.Options{
		BaseEndpoint: aws.String(s.url.String()), Region: region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return keys, nil }),
	})
}

func (s *s3Server) makeBucket() error {
	client := s.client()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		_, made := client.CreateBucket(ctx, &awss3.CreateBucketInput{Bucket: aws.String(bucket)})
		_, err := client.PutObject(ctx, &awss3.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String("ready"), Body: strings.NewReader("yes")})
		// Until SeaweedFS has made its seven volumes, it takes a lone write but fails several at once.
		if volumes, _ := filepath.Glob(filepath.Join(s.dir, bucket+"_*.dat")); err == nil && *minio == "" && len(volumes) < 7 {
			err = errors.New("it has too few volumes")
		}
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return errors.Join(made, err)
		}
	}
}

func (s *s3Server) stop() {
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
