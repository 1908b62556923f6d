package hive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/hive/metastore"
)

// knownType looks at a type's first word only, as Hive does.
var knownType = regexp.MustCompile(`(?i)^\s*(?:(?:void|boolean|(?:tiny|small|big)?int|float|double|decimal|string|(?:var)?char|binary|` +
	`date|datetime|timestamp|interval_year_month|interval_day_time|array|map|struct|uniontype|variant)\b|<derived from deserializer>$)`)

// checkColumns refuses a definition that engines could not read. A type that the table had before
// passes, so that an imported one stays open to change.
func checkColumns(table, before *metastore.Table) error {
	had := map[string]bool{}
	for _, column := range slices.Concat(before.Storage.Columns, before.PartitionKeys) {
		had[column.Type] = true
	}
	names := make([]string, len(table.Storage.Columns))
	for i, column := range slices.Concat(table.Storage.Columns, table.PartitionKeys) {
		if !had[column.Type] && !knownType.MatchString(column.Type) {
			return catalog.Errorf(catalog.Invalid, "Invalid column type: %.200s, of the column %.200s", column.Type, column.Name)
		} else if i < len(names) {
			names[i] = column.Name
		}
	}
	if skew := table.Storage.Skew; skew != nil {
		if i := slices.IndexFunc(skew.Columns, func(name string) bool { return !includes(names, name) }); i >= 0 {
			return catalog.Errorf(catalog.Invalid, "Invalid skew column %.200s: the table has none of that name", skew.Columns[i])
		}
	}
	return nil
}

func normalOrder(order []metastore.Order) []metastore.Order {
	order = slices.Clone(order)
	for i := range order {
		order[i].Column = strings.ToLower(order[i].Column)
	}
	return order
}
