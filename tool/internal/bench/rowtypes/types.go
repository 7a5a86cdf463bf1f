package rowtypes

import "github.com/litepace/litepace/tool/internal/sqlite/sqlvalue"

// Shapes lists the row types that a workload may name. A worker whose API is
// generic instantiates the same list.
var Shapes = map[string]Shape{
	"test":    shapeOf[Test]("id", "timestamp", "counter"),
	"monster": shapeOf[Monster]("id", "name", "hp", "attack"),
	"folder":  shapeOf[Folder]("id", "path"),
	"foo":     shapeOf[Foo]("id", "value"),
	"product": shapeOf[Product]("id", "category_id", "sku", "name", "price_cents", "stock"),
}

// Test is a row of the table test.
type Test struct {
	ID        []byte `db:"id"`
	Timestamp int64  `db:"timestamp"`
	Counter   int64  `db:"counter"`
}

// Fields implements [Row].
func (r *Test) Fields() []any { return []any{&r.ID, &r.Timestamp, &r.Counter} }

// Set implements [Row].
func (r *Test) Set(v []sqlvalue.Value) { *r = Test{v[0].Blob, v[1].Integer, v[2].Integer} }

// Digest implements [Row].
func (r *Test) Digest(column Column) uint64 {
	return column.of(sqlvalue.DigestBlob(r.ID), sqlvalue.DigestInteger(r.Timestamp), sqlvalue.DigestInteger(r.Counter))
}

// Monster is a row of the table monster.
type Monster struct {
	ID     int64  `db:"id"`
	Name   string `db:"name"`
	HP     int64  `db:"hp"`
	Attack int64  `db:"attack"`
}

// Fields implements [Row].
func (r *Monster) Fields() []any { return []any{&r.ID, &r.Name, &r.HP, &r.Attack} }

// Set implements [Row].
func (r *Monster) Set(v []sqlvalue.Value) {
	*r = Monster{v[0].Integer, v[1].Text, v[2].Integer, v[3].Integer}
}

// Digest implements [Row].
func (r *Monster) Digest(column Column) uint64 {
	return column.of(sqlvalue.DigestInteger(r.ID), sqlvalue.DigestText(r.Name),
		sqlvalue.DigestInteger(r.HP), sqlvalue.DigestInteger(r.Attack))
}

// Folder is a row of the table folder_paths.
type Folder struct {
	ID   int64  `db:"id"`
	Path string `db:"path"`
}

// Fields implements [Row].
func (r *Folder) Fields() []any { return []any{&r.ID, &r.Path} }

// Set implements [Row].
func (r *Folder) Set(v []sqlvalue.Value) { *r = Folder{v[0].Integer, v[1].Text} }

// Digest implements [Row].
func (r *Folder) Digest(column Column) uint64 {
	return column.of(sqlvalue.DigestInteger(r.ID), sqlvalue.DigestText(r.Path))
}

// Foo is a row of the table foo.
type Foo struct {
	ID    int64 `db:"id"`
	Value int64 `db:"value"`
}

// Fields implements [Row].
func (r *Foo) Fields() []any { return []any{&r.ID, &r.Value} }

// Set implements [Row].
func (r *Foo) Set(v []sqlvalue.Value) { *r = Foo{v[0].Integer, v[1].Integer} }

// Digest implements [Row].
func (r *Foo) Digest(column Column) uint64 {
	return column.of(sqlvalue.DigestInteger(r.ID), sqlvalue.DigestInteger(r.Value))
}

// Product is what a shop shows of a row of the table products.
type Product struct {
	ID         int64  `db:"id"`
	CategoryID int64  `db:"category_id"`
	SKU        string `db:"sku"`
	Name       string `db:"name"`
	PriceCents int64  `db:"price_cents"`
	Stock      int64  `db:"stock"`
}

// Fields implements [Row].
func (r *Product) Fields() []any {
	return []any{&r.ID, &r.CategoryID, &r.SKU, &r.Name, &r.PriceCents, &r.Stock}
}

// Set implements [Row].
func (r *Product) Set(v []sqlvalue.Value) {
	*r = Product{v[0].Integer, v[1].Integer, v[2].Text, v[3].Text, v[4].Integer, v[5].Integer}
}

// Digest implements [Row].
func (r *Product) Digest(column Column) uint64 {
	return column.of(sqlvalue.DigestInteger(r.ID), sqlvalue.DigestInteger(r.CategoryID), sqlvalue.DigestText(r.SKU),
		sqlvalue.DigestText(r.Name), sqlvalue.DigestInteger(r.PriceCents), sqlvalue.DigestInteger(r.Stock))
}
