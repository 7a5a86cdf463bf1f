package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/superfly/ltx"

	"github.com/litepace/litepace/tool/internal/replica/lease"
	"github.com/litepace/litepace/tool/internal/replica/store"
)

// Term 2 is forgotten or failed, 4 changed nothing, and 5 starts over.
var terms = lease.History{Terms: []lease.Term{
	{Number: 1, TXID: 10},
	{Number: 3, TXID: 30, ParentTXID: 20, Continues: true},
	{Number: 5, TXID: 4},
}}

func file(term int64, level int, first, last ltx.TXID) File {
	return File{File: store.File{Term: term, Level: level, Min: first, Max: last}, Object: store.Object{Size: 1000}}
}

func TestOnlyWhatWasConfirmedCounts(t *testing.T) {
	const none = -1
	for f, want := range map[File]int{
		file(1, 0, 10, 10): 0, file(1, 0, 11, 11): none, file(1, 9, 1, 11): none,
		file(2, 0, 11, 11): none, file(2, 1, 2, 20): 0, file(2, 1, 2, 21): none, file(2, 9, 1, 1): none,
		file(4, 9, 1, 30): 0, file(4, 0, 31, 31): none,
		file(5, 9, 1, 1): 1, file(5, 0, 5, 5): none, file(6, 1, 2, 4): 1, file(5, 7, 2, 2): none,
	} {
		chains, _ := Arrange(nil, terms, []File{f})
		got := none
		for i, chain := range chains {
			if len(chain.Levels[f.Level]) > 0 {
				got = i
			}
		}
		if got != want {
			t.Errorf("%s is in chain %d, want %d", f.File, got, want)
		}
	}
}

func TestPlanTakesTheCheapestWayOrNamesTheGap(t *testing.T) {
	large := file(3, 2, 2, 30)
	large.Size = 1 << 30
	files := []File{file(1, 9, 1, 1), file(1, 9, 1, 5), file(1, 1, 2, 8), file(2, 1, 9, 20), file(3, 0, 21, 21), file(3, 1, 21, 29), file(3, 0, 30, 30), large}
	chains, _ := Arrange(nil, terms, files)
	for txid, want := range map[ltx.TXID]string{
		1: "1-1", 21: "1-5 2-8 9-20 21-21", 30: "1-5 2-8 9-20 21-29 30-30",
		22: "transaction 0000000000000016 of term 3 is missing",
	} {
		plan, err := chains[0].Plan(txid)
		var got []string
		for _, f := range plan {
			got = append(got, fmt.Sprintf("%d-%d", f.Min, f.Max))
		}
		if err == nil && strings.Join(got, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("transaction %d: %s, %v", txid, got, err)
		}
	}
	if _, err := chains[1].Plan(4); err == nil || !strings.Contains(err.Error(), "snapshot of term 5") {
		t.Error(err)
	}
}
