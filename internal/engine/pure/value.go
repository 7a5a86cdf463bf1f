package pure

import (
	"github.com/ncruces/go-sqlite3"

	"github.com/litepace/litepace/internal/value"
)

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
