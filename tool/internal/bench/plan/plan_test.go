package plan

import (
	"testing"
	"time"

	"github.com/litepace/litepace/tool/experiments"
	"github.com/litepace/litepace/tool/internal/bench/workload"
)

func TestSizesOfThePublishedCase(t *testing.T) {
	server, err := experiments.Load("server")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		options  Options
		rows     int64
		duration time.Duration
	}{
		{Options{}, 5_000_000, 1667 * time.Millisecond},
		{Options{Quick: true}, 100_000, 125 * time.Millisecond},
		{Options{Quick: true, Duration: time.Minute}, 100_000, time.Minute},
	} {
		test.options.Cases = []string{"Same-Row"}
		p, err := New([]*workload.Workload{server}, test.options)
		if err != nil || len(p.Cases) != 1 {
			t.Fatalf("%d cases, %v", len(p.Cases), err)
		}
		c := p.Cases[0]
		if c.Data.Rows != test.rows || c.Duration != test.duration || c.Groups[0].Clients != 500 || c.Groups[1].Clients != 1 {
			t.Errorf("%+v: %d rows for %v, %+v", test.options, c.Data.Rows, c.Duration, c.Groups)
		}
	}
}
