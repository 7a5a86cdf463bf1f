package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/litepace/litepace/internal/conn"
	"github.com/litepace/litepace/internal/conn/conntest"
)

var must = conntest.Must

// fixture plays the writer and the readers, inside a synctest bubble.
type fixture struct {
	*Checkpointer
	t              *testing.T
	writer, reader *conn.Conn
	readSince      atomic.Pointer[time.Time]
	logged         bytes.Buffer
}

func (f *fixture) DropSnapshots() {}

func (f *fixture) Oldest() (string, time.Duration) {
	if since := f.readSince.Load(); since != nil {
		return "the report", time.Since(*since)
	}
	return "", 0
}

func inBubble(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		db, writer := conntest.New(t)
		f := &fixture{t: t, writer: writer, reader: conntest.Open(t, db, conn.Reader)}
		conntest.Exec(t, writer, "CREATE TABLE pad(b)")
		f.Checkpointer = Start(db, f, slog.New(slog.NewTextHandler(&f.logged, nil)))
		defer f.Stop()
		synctest.Wait()
		test(t, f)
	})
}

// write returns how long the gate has held it up.
func (f *fixture) write(bytes int) time.Duration {
	began := time.Now()
	must(f.t, f.Enter(f.t.Context()))
	conntest.Exec(f.t, f.writer, fmt.Sprintf("INSERT INTO pad VALUES (zeroblob(%d))", bytes))
	f.Leave(f.writer.WALBytes())
	synctest.Wait()
	return time.Since(began)
}

func (f *fixture) beginRead() {
	must(f.t, f.reader.BeginRead())
	conntest.Contents(f.t, f.reader)
	f.readSince.Store(new(time.Now()))
}

func (f *fixture) restarts() int64 {
	synctest.Wait()
	return f.checkpoints.Load()
}

func TestTheWALStartsOverWhenItIsLargeAndShrinksWhenWritesStop(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.write(startBytes - smallBytes)
		time.Sleep(time.Hour)
		conntest.Equal(t, f.restarts(), 0)
		conntest.Equal(t, f.write(smallBytes), 0)
		conntest.Equal(t, f.restarts() == 1 && f.fileBytes() > startBytes, true)
		time.Sleep(quietDelay)
		conntest.Equal(t, [2]int64{f.restarts(), f.fileBytes()}, [2]int64{2, 0})
		conntest.Equal(t, f.logged.String(), "")
	})
}

func TestALongReadHoldsTheWriterOnceAndIsNamed(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.beginRead()
		f.write(stallBytes)
		if held := f.write(1); held < holdTimeout || held > longHold+holdTimeout {
			t.Fatalf("the writer was held for %v", held)
		}
		conntest.Equal(t, f.write(2*smallBytes)+f.write(1), 0)
		conntest.Equal(t, f.restarts(), 0)
		conntest.Equal(t, strings.Count(f.logged.String(), `reader="the report"`), 1)
		f.reader.EndRead()
		time.Sleep(retryDelay)
		conntest.Equal(t, f.restarts() == 1 && f.fileBytes() <= keepBytes && !f.stalled(), true)
	})
}

func TestAStalledWriterGoesOnWhenTheReadEndsOrItsContextDoes(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.beginRead()
		f.write(stallBytes)
		ctx, cancel := context.WithTimeout(t.Context(), holdTimeout)
		defer cancel()
		conntest.Equal(t, f.Enter(ctx), context.DeadlineExceeded)
		f.reader.EndRead()
		conntest.Equal(t, f.write(1) < holdTimeout, true)
		conntest.Equal(t, f.restarts(), 1)
	})
}

func TestAPauseHoldsRoundsBack(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		resume, err := f.Pause(t.Context())
		must(t, err)
		f.write(startBytes)
		time.Sleep(time.Hour)
		conntest.Equal(t, f.restarts(), 0)
		resume()
		conntest.Equal(t, f.restarts(), 1)
	})
}

func TestAReadersReportStartsOneRound(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		conntest.Exec(t, f.writer, fmt.Sprintf("INSERT INTO pad VALUES (zeroblob(%d))", startBytes))
		used := f.writer.WALBytes() - 32 // readers count frames, without the file's header
		for range 2 {
			f.Saw(used)
			conntest.Equal(t, f.restarts(), 1)
		}
	})
}
