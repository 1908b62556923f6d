package rows

import (
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// FindKey returns the ids and the paths of the columns that a user has named. One that fields lack is looked for in
// earlier schemas, since a key outlasts a rename.
func FindKey(
	names []string, fields []*datatype.Field, earlier ...[]*datatype.Field,
) (ids []int, paths []string, _ error) {
	for _, name := range names {
		name = strings.Trim(strings.TrimSpace(name), "`\"'")
		if name == "" {
			continue
		}
		field, err := FindColumn(fields, name)
		for i := 0; i < len(earlier) && err != nil; i++ {
			old, _ := FindColumn(earlier[i], name)
			if old != nil && isInStructs(fields, old.ID) {
				field, err = old, nil
			}
		}
		switch {
		case err != nil:
			return nil, nil, err
		case !isInStructs(fields, field.ID) || field.Type.Primitive == "unknown":
			return nil, nil, catalog.Invalidf(
				"%s cannot be in a key, as it is inside a list or a map, or has no type", name)
		case !slices.Contains(ids, field.ID):
			ids = append(ids, field.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil, catalog.Invalidf("the key names no column")
	}
	return ids, PathsOf(ids, fields), nil
}

// PathsOf returns those of some fields. It is never nil.
func PathsOf(ids []int, fields []*datatype.Field) []string {
	paths, columns := []string{}, datatype.Columns(fields)
	for _, id := range ids {
		at := slices.IndexFunc(columns, func(column datatype.Column) bool { return column.Field.ID == id })
		if at >= 0 {
			paths = append(paths, columns[at].Path)
		}
	}
	return paths
}

func isInStructs(fields []*datatype.Field, id int) bool {
	return slices.ContainsFunc(fields, func(field *datatype.Field) bool {
		return field.ID == id || field.Type.Kind == datatype.Struct && isInStructs(field.Type.Fields, id)
	})
}
