package replica

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type application func(*http.Request) (*http.Response, error)

func (a application) RoundTrip(r *http.Request) (*http.Response, error) { return a(r) }

func TestProbeGivesUpOnlyOnAnApplicationThatHasAnswered(t *testing.T) {
	const patience, never = 10 * time.Second, time.Hour
	for name, c := range map[string]struct {
		status  func(second int) int // zero hangs
		givesUp time.Duration
	}{
		"never answers": {func(int) int { return 0 }, never},
		"stumbles":      {func(s int) int { return map[bool]int{true: 404, false: 503}[s%8 == 0] }, never},
		"freezes":       {func(s int) int { return map[bool]int{true: 200}[s < 60] }, time.Minute + patience},
		"fails":         {func(s int) int { return map[bool]int{true: 200, false: 500}[s < 60] }, time.Minute + patience},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), never)
			defer cancel()
			began := time.Now()
			var log strings.Builder
			err := probe(ctx, application(func(r *http.Request) (*http.Response, error) {
				if status := c.status(int(time.Since(began).Seconds())); status != 0 {
					return &http.Response{StatusCode: status, Body: http.NoBody}, nil
				}
				<-r.Context().Done()
				return nil, r.Context().Err()
			}), "http://127.0.0.1/", patience, slog.New(slog.NewTextHandler(&log, nil)))
			if warned := strings.Contains(log.String(), "never answered"); warned != (name == "never answers") {
				t.Errorf("%s: the log is %q", name, &log)
			}
			if took := time.Since(began); (took-c.givesUp).Abs() > 2*time.Second || errors.Is(err, errUnresponsive) != (c.givesUp != never) {
				t.Errorf("%s: %v after %v", name, err, took)
			}
		})
	}
}
