package conn

import (
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/value"
)

// Function is an SQL function written in Go.
type Function func(args []any) (any, error)

// DefineFunction makes fn callable from SQL. An arity of -1 takes any number of arguments.
func (c *Conn) DefineFunction(name string, arity int, deterministic bool, fn Function) (err error) {
	defer c.guard(enter(), "", &err)
	var flags sqlite3.FunctionFlag
	if deterministic {
		flags = sqlite3.DETERMINISTIC | sqlite3.INNOCUOUS
	}
	return c.translate("", c.raw.CreateFunction(name, arity, flags, func(ctx sqlite3.Context, cells ...sqlite3.Value) {
		args := make([]any, len(cells))
		for i, cell := range cells {
			v := cellValue(cell)
			args[i] = v.Any()
		}
		if result, err := call(fn, args); err != nil {
			// Only the text: a result code inside err could make SQLite drop the transaction.
			ctx.ResultError(fmt.Errorf("function %s: %s", name, err.Error()))
		} else {
			setResult(ctx, &result)
		}
	}))
}

// call keeps a panic from unwinding through SQLite, and through a goroutine that may be another caller's.
func call(fn Function, args []any) (result value.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	out, err := fn(args)
	if err != nil {
		return value.Value{}, err
	}
	return value.Of(out)
}

func cellValue(cell sqlite3.Value) value.Value {
	switch cell.Type() {
	case sqlite3.INTEGER:
		return value.Int(cell.Int64())
	case sqlite3.FLOAT:
		return value.Float(cell.Float())
	case sqlite3.TEXT:
		return value.Borrow(value.Text, cell.RawText())
	case sqlite3.BLOB:
		return value.Borrow(value.Blob, cell.RawBlob())
	default:
		return value.Value{}
	}
}

func setResult(ctx sqlite3.Context, v *value.Value) {
	switch v.Kind {
	case value.Integer:
		ctx.ResultInt64(v.Int)
	case value.Real:
		ctx.ResultFloat(v.Float())
	case value.Text:
		ctx.ResultText(v.Data)
	case value.Blob:
		ctx.ResultBlob(v.Bytes())
	default:
		ctx.ResultNull()
	}
}
