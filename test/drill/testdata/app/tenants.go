package main

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/litepace/litepace"
)

// tenants are the other databases in the directory. A request names one with ?db=, which opens it.
type tenants struct {
	dir     string
	options litepace.Options
	open    sync.Map
}

type tenant struct {
	db     *litepace.DB
	routes http.Handler
}

func (t *tenants) beside(main http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch name := r.URL.Query().Get("db"); {
		case name == "":
			main.ServeHTTP(w, r)
		case r.URL.Path == "/close":
			err = t.close(name)
		case r.URL.Path == "/remove":
			err = litepace.Remove(r.Context(), filepath.Join(t.dir, name))
		default:
			var one *tenant
			if one, err = t.get(r.Context(), name); err == nil {
				one.routes.ServeHTTP(w, r)
			}
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

// get expects no two requests at once for a database that is not open.
func (t *tenants) get(ctx context.Context, name string) (*tenant, error) {
	if one, ok := t.open.Load(name); ok {
		return one.(*tenant), nil
	}
	db, err := litepace.Open(ctx, filepath.Join(t.dir, name), t.options)
	if err != nil {
		return nil, err
	}
	one := &tenant{db, routes(db)}
	t.open.Store(name, one)
	return one, nil
}

func (t *tenants) close(name any) error {
	if one, ok := t.open.LoadAndDelete(name); ok {
		return one.(*tenant).db.Close()
	}
	return nil
}

func (t *tenants) closeAll() (err error) {
	for name := range t.open.Range {
		err = errors.Join(err, t.close(name))
	}
	return err
}
