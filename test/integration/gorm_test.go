package integration

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"gorm.io/driver/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/litepace/litepace"
)

type Shop struct {
	gorm.Model
	Name     string    `gorm:"uniqueIndex"`
	Open     bool      `gorm:"default:true"`
	Products []Product `gorm:"constraint:OnDelete:CASCADE"`
	Labels   []Label   `gorm:"many2many:shop_labels"`
}

type Product struct {
	ID, ShopID uint
	Stock      int
}

type Label struct {
	ID   uint
	Text string `gorm:"default:new"`
}

// stricterShop differs from Shop in a way for which GORM rebuilds the table.
type stricterShop struct {
	gorm.Model
	Name string `gorm:"not null;check:name <> ''"`
}

func (stricterShop) TableName() string { return "shops" }

func gormOn(t *testing.T, std *sql.DB) *gorm.DB {
	orm, err := gorm.Open(sqlite.Dialector{Conn: std}, &gorm.Config{TranslateError: true, Logger: logger.Discard})
	must(t, err)
	return orm
}

func autoMigrate(t *testing.T, db *litepace.DB, models ...any) {
	must(t, db.Maintain(t.Context(), func(_ context.Context, std *sql.DB) error { return gormOn(t, std).AutoMigrate(models...) }))
}

func openShop(t *testing.T) (*litepace.DB, *gorm.DB, Shop) {
	db := open(t)
	autoMigrate(t, db, &Shop{}, &Product{}, &Label{})
	orm := gormOn(t, db.SQL())
	shop := Shop{Name: "corner", Products: []Product{{Stock: 100}, {Stock: 5}}, Labels: []Label{{}}}
	must(t, orm.Create(&shop).Error)
	return db, orm, shop
}

func TestGORMAssociations(t *testing.T) {
	db, orm, shop := openShop(t)
	var loaded Shop
	must(t, orm.Preload("Products").Preload("Labels").First(&loaded, "created_at <= ?", time.Now()).Error)
	equal(t, loaded, shop)
	equal(t, loaded.Labels[0].Text, "new")

	must(t, orm.Model(&shop).Association("Labels").Clear())
	must(t, orm.Delete(&shop).Error)
	must(t, orm.Unscoped().First(&loaded).Error)
	equal(t, loaded.DeletedAt.Valid, true)
	must(t, orm.Unscoped().Delete(&shop).Error)
	equal(t, get[int](t, db, "SELECT count(*) FROM products"), 0)
}

func TestGORMTranslatesErrors(t *testing.T) {
	_, orm, _ := openShop(t)
	equal(t, errors.Is(orm.Create(&Shop{Name: "corner"}).Error, gorm.ErrDuplicatedKey), true)
	equal(t, errors.Is(orm.Create(&Product{ShopID: 99}).Error, gorm.ErrForeignKeyViolated), true)
	equal(t, errors.Is(orm.First(&Shop{}, 99).Error, gorm.ErrRecordNotFound), true)
}

func TestGORMTransactionsAtOnce(t *testing.T) {
	db, orm, shop := openShop(t)
	errs := make([]error, 60)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			errs[i] = orm.Transaction(func(tx *gorm.DB) error {
				var product Product
				if err := tx.First(&product, shop.Products[0].ID).Error; err != nil {
					return err
				}
				undone := tx.Transaction(func(tx *gorm.DB) error {
					return errors.Join(tx.Create(&Label{}).Error, tx.Create(&Shop{Name: "corner"}).Error)
				})
				if !errors.Is(undone, gorm.ErrDuplicatedKey) {
					return fmt.Errorf("the inner transaction gave %w", undone)
				}
				return tx.Model(&product).Update("stock", product.Stock-1).Error
			})
		})
	}
	wg.Wait()
	must(t, errors.Join(errs...))
	equal(t, get[[]any](t, db, "SELECT max(stock), (SELECT count(*) FROM labels) FROM products"), []any{int64(40), int64(1)})
}

func TestGORMRebuildKeepsChildren(t *testing.T) {
	db, orm, _ := openShop(t)
	must(t, orm.AutoMigrate(&Shop{}, &Product{}, &Label{}))
	if err := orm.AutoMigrate(&stricterShop{}); err == nil {
		t.Fatal("a rebuild that would cascade ran outside Maintain")
	} else {
		equal(t, strings.Contains(err.Error(), "Maintain"), true)
	}
	autoMigrate(t, db, &stricterShop{})
	equal(t, errors.Is(orm.Create(&stricterShop{}).Error, litepace.ErrConstraint), true)
	equal(t, get[int](t, db, "SELECT count(*) FROM products"), 2)
}
