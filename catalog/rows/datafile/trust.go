package datafile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// LacksIDs reports whether a Parquet file has no field ids. The name mapping then decides what it holds, and may
// have changed since the file's statistics were taken.
func (t *Table) LacksIDs(ctx context.Context, data *manifest.Entry) (bool, error) {
	out, err := t.run(ctx, data, nil, nil, func(j *job) { j.Task = identifying })
	if err != nil {
		return false, fmt.Errorf("cannot read %s: %w", data.Path, err)
	}
	return out.LacksIDs, nil
}

// Contradicts reports whether statistics describe other values than a column has by a file's identity partition.
func Contradicts(table *metadata.Table, data *manifest.Entry, id int, s manifest.Statistics) bool {
	identities, _ := identitiesOf(table, data)
	partition, isPartition := identities[id]
	switch {
	case !isPartition:
		return false
	case partition.IsNull:
		return s.Nulls != data.Rows
	}
	_, primitive := pathTo(table.CurrentSchema().Fields, id)
	want, err := parseValue(partition.Text, primitive)
	if err != nil || s.Nulls > 0 {
		return true
	}
	compare := func(bound []byte) int {
		got, ok := decodeBound(bound, primitive)
		if !ok {
			return 0
		}
		return comparison(primitive)(got, want)
	}
	if isTruncated := primitive == "string" || primitive == "binary"; isTruncated {
		return compare(s.Lower) > 0 || compare(s.Upper) < 0
	}
	return compare(s.Lower) != 0 || compare(s.Upper) != 0
}

// Remaps reports whether a file without field ids may give other values for some columns after a change of the
// name mapping.
func Remaps(before, after *metadata.Table, ids []int) bool {
	old, current := before.Properties[metadata.NameMappingProperty], after.Properties[metadata.NameMappingProperty]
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
	var mapping []*metadata.MappedField
	_ = json.Unmarshal([]byte(text), &mapping)
	names := map[int][]string{}
	var visit func(fields []*metadata.MappedField, outer []string)
	visit = func(fields []*metadata.MappedField, outer []string) {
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
