package store

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryBacksOffAndGivesUp(t *testing.T) {
	for failure, most := range map[error]int{Away(errors.New("reset")): 16, Away(ErrThrottled): 13, ErrUnusable: 1} {
		synctest.Test(t, func(t *testing.T) {
			tries, began := 0, time.Now()
			_, err := Retry(t.Context(), func() (int, error) { tries++; return 0, failure })
			if took := time.Since(began); !errors.Is(err, failure) || tries > most || IsAway(failure) && took < retryFor {
				t.Errorf("%v: %d tries in %v", err, tries, took)
			}
		})
	}
}

type server func(*http.Request) (*http.Response, error)

func (s server) Do(r *http.Request) (*http.Response, error) { return s(r) }

type bodyFunc func([]byte) (int, error)

func (b bodyFunc) Read(p []byte) (int, error) { return b(p) }

func TestSlowBodyHasNoDeadlineButASilentOneHas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1", nil)
		sent := 0
		response, err := deadlines{server(func(r *http.Request) (*http.Response, error) {
			return &http.Response{Body: io.NopCloser(bodyFunc(func(p []byte) (int, error) {
				sent++
				select {
				case <-time.After(time.Duration(sent) * answerTimeout * 3 / 10):
					return copy(p, "x"), nil
				case <-r.Context().Done():
					return 0, r.Context().Err()
				}
			}))}, nil
		})}.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if content, err := io.ReadAll(io.LimitReader(response.Body, 9)); string(content) != strings.Repeat("x", 3) || !IsAway(err) {
			t.Errorf("%q, %v", content, err)
		}
	})
}
