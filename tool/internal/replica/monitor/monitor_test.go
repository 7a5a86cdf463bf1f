package monitor

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestEndpointsFollowRoleAndFaults(t *testing.T) {
	for _, c := range []struct {
		role            Role
		fault           error
		health, primary int
		metric          string
	}{
		{Standby, nil, 200, 503, `litepace_role{role="standby"} 1`},
		{Primary, nil, 200, 200, `litepace_lag_seconds{db="app.db"} 3`},
		{Primary, errors.New("away"), 503, 200, `litepace_healthy{db="app.db"} 0`},
		{Stopping, nil, 200, 503, `litepace_txid{db="app.db"} 7`},
	} {
		synctest.Test(t, func(t *testing.T) {
			handler := routes(func() Status {
				return Status{Role: c.role, Databases: []Database{Describe("app.db", 2, 7, time.Now().Add(-3*time.Second), c.fault)}}
			})
			get := func(path string) *httptest.ResponseRecorder {
				response := httptest.NewRecorder()
				handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
				return response
			}
			if health, primary := get("/health").Code, get("/primary").Code; health != c.health || primary != c.primary {
				t.Errorf("%+v: /health gives %d and /primary %d", c, health, primary)
			}
			if metrics := get("/metrics").Body.String(); !strings.Contains(metrics, c.metric) {
				t.Errorf("%+v: /metrics gives\n%s", c, metrics)
			}
		})
	}
}
