package store

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

func newDirectory(t *testing.T) (Store, string) {
	path := filepath.Join(t.TempDir(), "replica")
	s, err := Open(t.Context(), "file://"+path, "")
	if err == nil {
		err = s.Prepare(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, path
}

func TestRacingSwapsLoseNoUpdate(t *testing.T) {
	s, _ := newDirectory(t)
	const writers, each = 4, 10
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for done := 0; done < each; {
				content, version, err := s.Read(t.Context())
				if count, _ := strconv.Atoi(string(content)); err == nil {
					_, err = s.Swap(t.Context(), version, []byte(strconv.Itoa(count+1)))
				}
				if err == nil {
					done++
				} else if !errors.Is(err, ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	if content, _, _ := s.Read(t.Context()); string(content) != strconv.Itoa(writers*each) {
		t.Errorf("%d swaps succeeded, and the record counts %s", writers*each, content)
	}
}

func TestPausedWriterNeitherBlocksNorOverwrites(t *testing.T) {
	s, path := newDirectory(t)
	paused, staged := flock.New(filepath.Join(path, lockName)), filepath.Join(path, stagedPrefix+"paused")
	if err := errors.Join(paused.Lock(), os.WriteFile(staged, []byte("stale"), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer paused.Close()
	if _, err := s.Swap(t.Context(), "", []byte("new")); err != nil {
		t.Fatal(err)
	}
	if os.Rename(staged, filepath.Join(path, RecordName)) == nil {
		t.Error("the paused writer could finish its swap")
	}
}

func TestUnmountedDirectoryIsNotEmpty(t *testing.T) {
	s, path := newDirectory(t)
	if _, _, err := s.List(t.Context(), TermsDir, ""); err == nil {
		t.Error("it was listed")
	}
	if _, err := s.Put(t.Context(), s.Key(File{Term: 1, Min: 1, Max: 1}), strings.NewReader("")); err == nil {
		t.Error("it was written")
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		t.Error("it holds", entries)
	}
}
