package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/litepace/litepace"
)

// Each customer's shopping list is a tenant: a database of its own.
// `litepace run --db` leaves these out, and `--dir` on their directory replicates them.

//go:embed list.html
var listPage []byte

func setUpList(ctx context.Context, db *litepace.DB) error {
	_, err := db.Exec(ctx, "CREATE TABLE IF NOT EXISTS items(name TEXT PRIMARY KEY) STRICT")
	return err
}

func (s *shop) createList(r *http.Request) (string, error) {
	err := s.lists.Create(r.Context(), r.PathValue("customer"))
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return r.PathValue("customer"), err
}

func (s *shop) addToList(r *http.Request) (string, error) {
	return r.PathValue("item"), s.lists.Use(r.Context(), r.PathValue("customer"), func(ctx context.Context, db *litepace.DB) error {
		_, err := db.Exec(ctx, "INSERT OR IGNORE INTO items VALUES (?)", r.PathValue("item"))
		return err
	})
}

// streamList sends the list as a server-sent event, and again whenever it changes.
func (s *shop) streamList(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.running, cancel)() // a shutdown waits for every request
	err := s.lists.Use(ctx, r.PathValue("customer"), func(ctx context.Context, db *litepace.DB) error {
		w.Header().Set("Content-Type", "text/event-stream")
		for items, err := range litepace.Watch[string](ctx, db, "SELECT name FROM items ORDER BY name") {
			if err != nil {
				break // the browser connects again, if it is still there
			}
			text, _ := json.Marshal(items)
			fmt.Fprintf(w, "data: %s\n\n", text)
			_ = http.NewResponseController(w).Flush() // a client that has gone ends ctx
		}
		return nil
	})
	if err != nil {
		http.Error(w, http.StatusText(statusOf(err)), statusOf(err))
	}
}
