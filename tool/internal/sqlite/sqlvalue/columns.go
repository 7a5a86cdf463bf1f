package sqlvalue

// Columns turns rows of that width, laid end to end, into one typed slice for
// each column. The first row decides the types.
func Columns(rows []Value, width int) []any {
	columns := make([]any, width)
	for i := range columns {
		switch rows[i].Type {
		case Integer:
			columns[i] = column(rows[i:], width, func(v *Value) int64 { return v.Integer })
		case Real:
			columns[i] = column(rows[i:], width, func(v *Value) float64 { return v.Real })
		case Blob:
			columns[i] = column(rows[i:], width, func(v *Value) []byte { return v.Blob })
		default:
			columns[i] = column(rows[i:], width, func(v *Value) string { return v.Text })
		}
	}
	return columns
}

func column[T any](values []Value, stride int, field func(*Value) T) []T {
	list := make([]T, 0, len(values)/stride+1)
	for i := 0; i < len(values); i += stride {
		list = append(list, field(&values[i]))
	}
	return list
}
