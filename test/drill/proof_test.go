//go:build e2e && unix

package drill

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

// objects lists the replica's files, by their paths or keys.
func (w *world) objects() (keys []string) {
	if dir, ok := strings.CutPrefix(w.replica, "file://"); ok {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // files come and go
			if err == nil && !entry.IsDir() {
				keys = append(keys, path)
			}
			return nil
		})
		return keys
	}
	prefix, _, _ := strings.Cut(strings.TrimPrefix(w.replica, "s3://"+bucket+"/"), "?")
	for pages := awss3.NewListObjectsV2Paginator(s3.client(), &awss3.ListObjectsV2Input{Bucket: aws.String(bucket), Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(w.Context())
		w.must(err)
		for _, o := range page.Contents {
			keys = append(keys, *o.Key)
		}
	}
	return keys
}

var snapshotName = regexp.MustCompile(`/(9|0009)/[^/]+\.ltx$`)

func (w *world) newestSnapshot() string {
	snapshots := slices.DeleteFunc(w.objects(), func(key string) bool { return !snapshotName.MatchString(key) })
	return slices.Max(snapshots)
}

func (w *world) lose(key string) {
	if filepath.IsAbs(key) {
		w.must(os.Remove(key))
		return
	}
	_, err := s3.client().DeleteObject(w.Context(), &awss3.DeleteObjectInput{Bucket: aws.String(bucket), Key: &key})
	w.must(err)
}

// garble flips one byte. A file keeps its time.
func (w *world) garble(key string) {
	if info, err := os.Stat(key); err == nil {
		content, err := os.ReadFile(key)
		w.must(err)
		content[len(content)/2] ^= 0x10
		w.must(errors.Join(os.WriteFile(key, content, 0o666), os.Chtimes(key, time.Time{}, info.ModTime())))
		return
	}
	object, err := s3.client().GetObject(w.Context(), &awss3.GetObjectInput{Bucket: aws.String(bucket), Key: &key})
	w.must(err)
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	w.must(err)
	content[len(content)/2] ^= 0x10
	_, err = s3.client().PutObject(w.Context(), &awss3.PutObjectInput{Bucket: aws.String(bucket), Key: &key, Body: bytes.NewReader(content)})
	w.must(err)
}

func (w *world) verify() *process { return w.litepace("verify", "--replica", w.replica) }

const mended = "the replica can be restored again"

func TestDrillDamageUnderALivePrimaryIsMended(t *testing.T) {
	overlap(t)
	for name, damage := range map[string]func(*world, string){"missing": (*world).lose, "damaged": (*world).garble} {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, func(w *world) {
				primary := w.first(size(1, 100))
				primary.until("it had checked the replica", func() bool { return !primary.health().CheckedAt.IsZero() })
				load, began := primary.startLoad(1), time.Now()
				damage(w, w.newestSnapshot())
				primary.logs(mended)
				w.figure("mended after %v", time.Since(began).Round(100*time.Millisecond))
				w.contains(primary.log(), "cannot be restored", "is "+name)
				load.flawless()
				primary.commit()
				load.allIn(w.restored(allEntries))
				w.verify().exits(0, "Verified the database")
				_, metrics := primary.ask("/metrics")
				w.contains(metrics, "litepace_checked_timestamp_seconds{")
			})
		})
	}
}

func TestDamageWhileStoppedIsShownUntilItIsMended(t *testing.T) {
	w, _ := newGatedWorld(t, httptest.NewServer)
	w.first(1).stop()
	w.garble(w.newestSnapshot())
	w.verify().exits(1, "0000000000000001-0000000000000001.ltx", "is damaged")
	standby := w.run("b")
	standby.exits(1, "is damaged", "released the lease")

	w.gate.set(func(rw http.ResponseWriter, r *http.Request) bool {
		return isFileUpload(r) && strings.Contains(r.URL.Path, "/0009/") && refuse(rw, r, 503, "SlowDown")
	})
	primary := w.run("a").serves()
	primary.until("its health failed", func() bool { return strings.Contains(primary.health().Error, "is damaged") })
	synced := make(chan error)
	go func() { synced <- primary.step("sync", "")() }()
	select {
	case err := <-synced:
		w.Fatal("Sync returned", err)
	case <-time.After(500 * time.Millisecond):
	}
	w.gate.set(nil)
	w.must(<-synced)
	w.verify().exits(0)

	standby = w.standby("b")
	standby.until("its copy had proved that", func() bool { return !standby.health().RestoredAt.IsZero() })
}
