package symlink

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// maxValueBytes is within what a metastore's database holds.
const maxValueBytes = 250

// chooseKeys makes Hive partition keys of the table's identity partitions, and gives each partition its
// values. A column that cannot be one stays an ordinary column, and each file is then checked to hold it.
func (p *Plan) chooseKeys(table *metadata.Table, partitions map[manifest.Partition][]string, byPosition bool) {
	columns := table.CurrentSchema().Fields
	valuesByID := map[int]map[manifest.Partition]string{}
	for _, field := range table.DefaultSpec().Fields {
		i := slices.IndexFunc(columns, func(column *metadata.Field) bool { return column.ID == field.SourceID })
		if field.Transform != "identity" || i < 0 || valuesByID[field.SourceID] != nil {
			continue
		}
		values, obstacle := keyValues(table, columns[i], partitions)
		if obstacle == "" && len(p.keyIDs) == len(columns)-1 {
			obstacle = "a Hive table needs one column that is none"
		}
		if obstacle != "" {
			p.note("%s is not a partition key, because %s.", columns[i].Name, obstacle)
			continue
		}
		p.keyIDs, valuesByID[field.SourceID] = append(p.keyIDs, field.SourceID), values
	}
	if byPosition {
		p.keepTrailingKeys(columns)
	}
	for key := range partitions {
		for _, id := range p.keyIDs {
			partitions[key] = append(partitions[key], valuesByID[id][key])
		}
	}
}

// keepTrailingKeys gives up the keys that have an ordinary column after them, whose position would change.
func (p *Plan) keepTrailingKeys(columns []*metadata.Field) {
	trailing := true
	for _, column := range slices.Backward(columns) {
		if i := slices.Index(p.keyIDs, column.ID); i < 0 {
			trailing = false
		} else if !trailing {
			p.keyIDs = slices.Delete(p.keyIDs, i, i+1)
			p.note("%s is not a partition key, because ORC columns are read by position and it is not among the last.", column.Name)
		}
	}
}

// keyValues returns a column's value in each partition as Hive spells it, or why it cannot.
func keyValues(table *metadata.Table, column *metadata.Field, partitions map[manifest.Partition][]string) (map[manifest.Partition]string, string) {
	kind, _, _ := strings.Cut(column.Type.Primitive, "(")
	if !slices.Contains([]string{"string", "int", "long", "boolean", "decimal", "date", "timestamp"}, kind) {
		return nil, "Hive's partitions cannot be trusted to give back a " + kind
	}
	values, obstacle := make(map[manifest.Partition]string, len(partitions)), ""
	for key := range partitions {
		spec, stored := key.Values(table)
		position := identityPosition(spec, column.ID)
		if position < 0 {
			return nil, "some files were written before the table was partitioned by it"
		}
		value, ok := hiveValue(stored[position], column.Type.Primitive)
		if values[key] = value; !ok {
			obstacle = max(obstacle, fmt.Sprintf("no Hive partition can have the value %.60q", value)) // the same one each time
		}
	}
	return values, obstacle
}

// identityPosition returns which field of a spec, if there is one, holds a column's own value, or -1.
func identityPosition(spec *metadata.Spec, columnID int) int {
	if spec == nil {
		return -1
	}
	return slices.IndexFunc(spec.Fields, func(f metadata.PartitionField) bool {
		return f.SourceID == columnID && f.Transform == "identity"
	})
}

// survives reports whether a partition's text comes back as it is.
func survives(value string) bool {
	// Readers take the first three for NULL, and a metastore's database may not tell "a" from "a ".
	return value != "" && value != partition.Null && value != `\N` && len(value) <= maxValueBytes &&
		strings.TrimSpace(value) == value && !strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar })
}

func hiveValue(stored *string, icebergType string) (value string, ok bool) {
	if stored == nil {
		return partition.Null, true
	}
	switch value = manifest.DescribeValue(*stored, "identity", icebergType); icebergType {
	case "string":
		return value, survives(value)
	case "date":
		day, err := time.Parse(time.DateOnly, value)
		return value, err == nil && day.Year() > 0
	case "timestamp":
		micros, err := strconv.ParseInt(*stored, 10, 64)
		at := time.UnixMicro(micros).UTC()
		return at.Format(time.DateTime + ".999999"), err == nil && micros%1000 == 0 && at.Year() >= 1970 && at.Year() <= 9999
	}
	return value, true
}
