package datafile

import (
	"encoding/json"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Contradicts reports whether statistics describe other values than a column has by a file's identity partition.
func Contradicts(table *metadata.Table, data *manifest.Entry, id int, s manifest.Statistics) bool {
	constants, _ := constantsOf(table, data)
	constant, isPartition := constants[id]
	if !isPartition {
		return false
	}
	_, primitive := rows.PathTo(table.CurrentSchema().Fields, id)
	return constant.Contradicts(primitive, s, data.Rows)
}

// Remaps reports whether a file without field ids may give other values for some columns after a change of the
// name mapping.
func Remaps(before, after *metadata.Table, ids []int) bool {
	old, current := before.Properties[datatype.NameMappingProperty], after.Properties[datatype.NameMappingProperty]
	if old == current {
		return false
	}
	if old == "" || current == "" {
		return len(ids) > 0 // without a mapping, columns are found by position
	}
	oldNames, names := mappedNames(old), mappedNames(current)
	return slices.ContainsFunc(ids, func(id int) bool { return !slices.Equal(oldNames[id], names[id]) })
}

// mappedNames returns, for each field id, its names and those of the fields around it. A mapping that cannot be
// read has none.
func mappedNames(text string) map[int][]string {
	var mapping []*datatype.MappedField
	_ = json.Unmarshal([]byte(text), &mapping)
	names := map[int][]string{}
	var visit func(fields []*datatype.MappedField, outer []string)
	visit = func(fields []*datatype.MappedField, outer []string) {
		for _, field := range fields {
			if field != nil && field.ID != nil {
				names[*field.ID] = slices.Concat(outer, slices.Sorted(slices.Values(field.Names)))
				visit(field.Fields, names[*field.ID])
			}
		}
	}
	visit(mapping, nil)
	return names
}
