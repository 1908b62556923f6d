package checks

import (
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestSchemaContracts(t *testing.T) {
	l := start(t, "name: contract, schema: {compatible: true, forbidden-columns: ['*ssn*']}")
	add := func(name string) func(*table.UpdateSchema) {
		return func(u *table.UpdateSchema) {
			u.AddColumn([]string{name}, iceberg.PrimitiveTypes.String, "", false, nil)
		}
	}
	drop := func(u *table.UpdateSchema) { u.DeleteColumn([]string{"key"}) }
	replace := func(branch, columns string) {
		l.REST(branch).Drop(orders)
		l.Rows(branch, orders).Create(columns)
	}
	i := 0
	for text, change := range map[string]func(string, *stack.Rows){
		"the column key is dropped":              func(_ string, r *stack.Rows) { r.Alter(drop) },
		"is dropped, and its name reused":        func(_ string, r *stack.Rows) { r.Alter(drop).Alter(add("key")) },
		"Buyer_SSN matches the forbidden *ssn*":  func(_ string, r *stack.Rows) { r.Alter(add("Buyer_SSN")) },
		"the table is dropped or renamed":        func(b string, _ *stack.Rows) { l.REST(b).Rename(orders, "sales.old") },
		"the column id changes from long to int": func(b string, _ *stack.Rows) { replace(b, "id int, key string, amount double, at timestamptz") },
		"the column key is renamed to code": func(_ string, r *stack.Rows) {
			r.Alter(func(u *table.UpdateSchema) { u.RenameColumn([]string{"key"}, "code") })
		},
	} {
		i++
		branch := fmt.Sprint("change", i)
		change(branch, l.fork(branch))
		l.stopped(branch, text)
	}
	l.etl.Alter(add("note"))
	l.merge("etl")
	l.fork("rebuilt")
	replace("rebuilt", plainColumns+", note string, more int")
	l.merge("rebuilt")

	l.main.Alter(drop)
	l.fork("again").Alter(add("key"))
	l.stopped("again", "key reuses the name of an earlier one")
}
