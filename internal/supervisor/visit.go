package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// Visit is the time for which this process has a supervised database open. A nil Visit has no supervisor.
type Visit struct {
	line    Line // kept open only at a directory's socket
	limited bool
	brake   *Brake
}

// Begin comes before the database is opened or created. It returns nil if there is no supervisor.
func Begin(ctx context.Context, database string) (*Visit, error) {
	v := &Visit{line: Line{Database: database}}
	if v.line.Connect() != nil {
		return nil, nil
	}
	_, err := os.Stat(filepath.Join(v.line.dir, MaxLagName))
	v.limited = err == nil
	if !v.line.shared {
		v.line.Close()
	} else if _, err := v.line.Ask(ctx, Open); err != nil {
		v.line.Close()
		return nil, err
	}
	return v, nil
}

// End comes after the database is closed.
func (v *Visit) End() {
	if v == nil {
		return
	}
	if v.line.Close(); v.brake != nil {
		v.brake.line.Close()
	}
}

// RemoveDatabase leaves it to the supervisor of the database's directory, if there is one, to delete the files.
func RemoveDatabase(ctx context.Context, database string) (supervised bool, err error) {
	line := Line{Database: database}
	if line.Connect() != nil {
		return false, nil
	}
	defer line.Close()
	if !line.shared {
		return true, errors.New("`litepace run --db` is replicating it; stop that first")
	}
	_, err = line.Ask(ctx, Remove)
	return true, err
}
