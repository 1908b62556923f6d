package rowdelta

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/rowconflict"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// KeyOf returns the ids and the paths of the columns that were asked for, or else of the table's own key.
func KeyOf(table *metadata.Table, asked []string) (ids []int, paths []string, err error) {
	schema, property := table.CurrentSchema(), strings.TrimSpace(table.Properties[rowconflict.KeyProperty])
	switch {
	case len(asked) > 0:
		return rows.FindKey(asked, schema.Fields)
	case property == "":
		return schema.IdentifierFieldIDs, rows.PathsOf(schema.IdentifierFieldIDs, schema.Fields), nil
	}
	var earlier [][]*datatype.Field
	for _, each := range table.Schemas {
		earlier = append(earlier, each.Fields)
	}
	ids, paths, err = rows.FindKey(strings.Split(property, ","), schema.Fields, earlier...)
	if err != nil {
		err = fmt.Errorf("its property %s is %q, and %w", rowconflict.KeyProperty, property, err)
	}
	return ids, paths, err
}

// SharedRowIDs returns the bound below which row ids mean the same rows in all of some tables: those of the last
// snapshot that all descend from. Tables may have snapshots that the others have expired.
func SharedRowIDs(tables ...*metadata.Table) int64 {
	known := map[int64]*metadata.Snapshot{}
	for _, table := range tables {
		maps.Copy(known, table.SnapshotsByID())
	}
	holders := map[int64]int{}
	for _, table := range tables {
		seen := map[int64]bool{}
		for s := table.CurrentSnapshot(); s != nil && !seen[s.ID]; s = known[*cmp.Or(s.ParentID, &s.ID)] {
			seen[s.ID] = true
			holders[s.ID]++
			if holders[s.ID] == len(tables) && s.FirstRowID != nil {
				return *s.FirstRowID + *s.AddedRows
			}
			if s.MayTakeRowIDs() {
				break
			}
		}
	}
	return 0
}
