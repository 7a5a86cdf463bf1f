package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/litepace/litepace/tool/internal/replica/lease"
)

var errUnresponsive = errors.New("the application has stopped answering --probe")

// probe returns an error once an application that has answered at a URL has not done so for patience.
// An answer is any status below 500. It returns nil when ctx ends.
func probe(ctx context.Context, transport http.RoundTripper, address string, patience time.Duration, log *slog.Logger) error {
	var answered time.Time
	warnAt := time.Now().Add(max(patience, time.Minute))
	for lease.Sleep(ctx, min(patience/10, time.Second)) {
		err := ask(ctx, transport, address, patience/2)
		switch {
		case ctx.Err() != nil:
		case err == nil:
			if answered.IsZero() {
				log.Info("the application answers --probe")
			}
			answered = time.Now()
		case !answered.IsZero() && time.Since(answered) >= patience:
			return fmt.Errorf("%w: %w", errUnresponsive, err)
		case answered.IsZero() && time.Now().After(warnAt):
			log.Warn("the application has never answered --probe, so a hang would go unnoticed; check the URL", "error", err)
			warnAt = time.Now().Add(time.Hour)
		}
	}
	return nil
}

// ask uses no client, which would follow redirects, and put the URL and its secrets into errors.
func ask(ctx context.Context, transport http.RoundTripper, address string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("its URL is not valid")
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		return errors.New(response.Status)
	}
	return nil
}

// CheckProbe refuses what is not an HTTP URL.
func CheckProbe(address string) error {
	if u, err := url.Parse(address); address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
		return errors.New("--probe needs a URL such as http://127.0.0.1:8080/healthz")
	}
	return nil
}
