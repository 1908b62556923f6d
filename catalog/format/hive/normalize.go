package hive

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// knownType looks at a type's first word only, as Hive does.
var knownType = regexp.MustCompile(`(?i)^\s*(?:(?:void|boolean|(?:tiny|small|big)?int|float|double|decimal|string|` +
	`(?:var)?char|binary|date|datetime|timestamp|interval_year_month|interval_day_time|array|map|struct|uniontype|` +
	`variant)\b|<derived from deserializer>$)`)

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
			return catalog.Invalidf("Invalid column type: %.200s, of the column %.200s", column.Type, column.Name)
		}
		if i < len(names) {
			names[i] = column.Name
		}
	}
	if skew := table.Storage.Skew; skew != nil {
		if i := slices.IndexFunc(skew.Columns, func(name string) bool { return !includes(names, name) }); i >= 0 {
			return catalog.Invalidf("Invalid skew column %.200s: the table has none of that name", skew.Columns[i])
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

// normalize checks a definition, and makes of it what a metastore does.
func (s TableChanges) normalize(ctx context.Context, t *resolved, table, before *metastore.Table) (err error) {
	if err := Normalize(table); err != nil {
		return err
	}
	if err := checkColumns(table, before); err != nil {
		return err
	}
	table.Parameters = stamped(table.Parameters)
	if table.Type == metastore.VirtualView {
		hivetable.RespellDefaultDatabase(table, func(database string) string {
			named, failure := s.openDatabase(ctx, t.caller, Address{Revision: t.Revision, Database: database})
			if failure == nil {
				return named.name[0]
			}
			if !workdir.IsRefusal(failure) {
				err = failure
			}
			return database
		})
	}
	return err
}

// Normalize refuses a Hive table that Tarn cannot hold, and spells its type and columns as a metastore does.
func Normalize(table *metastore.Table) (err error) {
	if table.Type == "" || table.Type == metastore.ManagedTable {
		table.Type = metastore.ManagedTable
		if isTrue(table.Parameters[externalParameter]) {
			table.Type = metastore.ExternalTable
		}
	}
	mode, hasMode := table.Parameters[filesParameter]
	switch {
	case isTrue(table.Parameters["transactional"]) || isTrue(table.Parameters["TRANSACTIONAL"]):
		return ErrACID
	case table.Temporary:
		return catalog.Invalidf("a temporary table belongs to its session, and a metastore does not store it")
	case !slices.Contains([]string{metastore.ManagedTable, metastore.ExternalTable, metastore.VirtualView}, table.Type):
		return catalog.Invalidf("tables of the type %.40q are not supported", table.Type)
	case hasMode && mode != sharedFiles:
		return catalog.Invalidf("the property %s is %.40q, and can only be %s", filesParameter, mode, sharedFiles)
	}
	table.Storage = writableAgain(table.Storage)
	table.Storage.SortColumns = normalOrder(table.Storage.SortColumns)
	columns, err := normalColumns(slices.Concat(table.Storage.Columns, table.PartitionKeys))
	if err == nil {
		n := len(table.Storage.Columns)
		table.Storage.Columns, table.PartitionKeys = columns[:n:n], columns[n:]
	}
	return err
}

func normalColumns(columns []metastore.Column) ([]metastore.Column, error) {
	columns = slices.Clone(columns)
	seen := make(map[string]bool, len(columns))
	for i, column := range columns {
		name := strings.ToLower(column.Name)
		switch {
		case name == "" || column.Type == "":
			return nil, catalog.Invalidf("Invalid column %d: it needs a name and a type", i+1)
		case seen[name]:
			return nil, catalog.Invalidf("Invalid column %.200q: there are two of that name", name)
		}
		columns[i].Name, seen[name] = name, true
	}
	return columns, nil
}

// stamped returns parameters with the time of this change, unless the client has given one.
func stamped(parameters map[string]string) map[string]string {
	parameters = maps.Collect(maps.All(parameters))
	if time := parameters[hivetable.DDLTime]; time == "" || time == "0" {
		parameters[hivetable.DDLTime] = strconv.Itoa(int(now()))
	}
	delete(parameters, "DO_NOT_UPDATE_STATS") // an order to the metastore, which never computes any
	return parameters
}
