package rowdelta

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// KeyProperty names the columns that identify a row, with commas between them.
const KeyProperty = "tarn.merge.key"

// KeyOf returns the ids and the paths of the columns that were asked for, or else of the table's own key.
func KeyOf(table *metadata.Table, asked []string) (ids []int, paths []string, err error) {
	schema := table.CurrentSchema()
	switch property := strings.TrimSpace(table.Properties[KeyProperty]); {
	case len(asked) > 0:
		ids, err = findColumns(asked, schema)
	case property != "":
		// The property outlasts the renaming of a column.
		ids, err = findColumns(strings.Split(property, ","), append([]*metadata.Schema{schema}, table.Schemas...)...)
		if err != nil {
			err = fmt.Errorf("its property %s is %q, and %w", KeyProperty, property, err)
		}
	default:
		ids = schema.IdentifierFieldIDs
	}
	paths = []string{}
	columns := schema.Columns()
	for _, id := range ids {
		at := slices.IndexFunc(columns, func(column datatype.Column) bool { return column.Field.ID == id })
		if at >= 0 {
			paths = append(paths, columns[at].Path)
		}
	}
	return ids, paths, err
}

// findColumns looks in one schema after another, for columns that the first has.
func findColumns(names []string, schemas ...*metadata.Schema) (ids []int, _ error) {
	for _, name := range names {
		name = strings.Trim(strings.TrimSpace(name), "`\"'")
		if name == "" {
			continue
		}
		field, err := rows.FindColumn(schemas[0].Fields, name)
		for i := 1; i < len(schemas) && err != nil; i++ {
			old, _ := rows.FindColumn(schemas[i].Fields, name)
			if old != nil && isInStructs(schemas[0].Fields, old.ID) {
				field, err = old, nil
			}
		}
		switch {
		case err != nil:
			return nil, err
		case !isInStructs(schemas[0].Fields, field.ID) || field.Type.Primitive == "unknown":
			return nil, catalog.Invalidf("%s cannot be in a key, as it is inside a list or a map, or has no type", name)
		case !slices.Contains(ids, field.ID):
			ids = append(ids, field.ID)
		}
	}
	if len(ids) == 0 {
		return nil, catalog.Invalidf("the key names no column")
	}
	return ids, nil
}

func isInStructs(fields []*datatype.Field, id int) bool {
	return slices.ContainsFunc(fields, func(field *datatype.Field) bool {
		return field.ID == id || field.Type.Kind == datatype.Struct && isInStructs(field.Type.Fields, id)
	})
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
