package engine

import "testing"

func TestReservationsShrinkToFitALimit(t *testing.T) {
	const limit, want = 16 << 30, 3 << 30
	for range 2 {
		var all []Space
		var total Space
		for s := reserve(want, limit); s != 0; s = reserve(want, limit) {
			all, total = append(all, s), total+s
		}
		if all[0] < 512<<20 || all[len(all)-1] != LeastSpace || len(all) < 1000 || total > limit*3/4 {
			t.Errorf("%d reservations take %d bytes, from %d down to %d", len(all), total, all[0], all[len(all)-1])
		}
		for i := range all {
			all[i].Release()
			all[i].Release()
		}
	}
	s := reserve(want, 0)
	defer s.Release()
	if s != want {
		t.Errorf("%d bytes without a limit", s)
	}
}
