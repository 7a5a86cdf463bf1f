package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/litepace/litepace"
)

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("PUT /orders/{id}", respond(s, s.placeOrder))
	mux.Handle("GET /orders/{id}", respond(s, s.findOrder))
	mux.Handle("GET /stats", respond(s, s.countOrders))
	mux.Handle("PUT /lists/{customer}", respond(s, s.createList))
	mux.Handle("PUT /lists/{customer}/items/{item}", respond(s, s.addToList))
	mux.HandleFunc("GET /lists/{customer}", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(listPage) })
	mux.HandleFunc("GET /lists/{customer}/events", s.streamList)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	return mux
}

var errBadRequest = errors.New("bad request")

// placeOrder takes the order's id from the client, so that it or a proxy can safely try again.
func (s *shop) placeOrder(r *http.Request) (o order, err error) {
	if err := json.NewDecoder(io.LimitReader(r.Body, 64<<10)).Decode(&o); err != nil {
		return o, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	o, err = litepace.Get[order](r.Context(), s.main, `
		INSERT INTO orders(id, item, cents, placed) VALUES (?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET placed = placed
		RETURNING *`, r.PathValue("id"), o.Item, o.Cents, time.Now())
	if err != nil {
		return o, err
	}
	return o, s.enqueue(context.WithoutCancel(r.Context()), job{o.ID})
}

func (s *shop) findOrder(r *http.Request) (order, error) {
	return litepace.Get[order](r.Context(), s.main, "SELECT * FROM orders WHERE id = ?", r.PathValue("id"))
}

func (s *shop) countOrders(r *http.Request) (map[string]int64, error) {
	counts := map[string]int64{"new": 0, "shipped": 0}
	return counts, s.main.Read(r.Context(), func(ctx context.Context, tx *litepace.Tx) (err error) {
		for status := range counts {
			if counts[status], err = s.byStatus.Count(ctx, tx, status); err != nil {
				return err
			}
		}
		return nil
	})
}

// respond sends a handler's result as JSON, and records the request.
func respond[T any](s *shop, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		status := statusOf(err)
		if err := s.requests.Add(r.Context(), request{litepace.UnixMilli(time.Now()), r.Pattern, status}); err != nil {
			slog.Warn("request not recorded", "error", err)
		}
		if err != nil {
			slog.Warn("request failed", "route", r.Pattern, "error", err)
			http.Error(w, http.StatusText(status), status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // the client has gone
	}
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, sql.ErrNoRows), errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	case errors.Is(err, errBadRequest), errors.Is(err, litepace.ErrConstraint):
		return http.StatusBadRequest
	case errors.Is(err, litepace.ErrBusy), errors.Is(err, litepace.ErrAborted):
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
