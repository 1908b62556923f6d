package linkplan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// chooseKeys makes Hive partition keys of the table's identity partitions, and gives each partition its
// values. A column that cannot be one stays an ordinary column, and each file is then checked to hold it.
func (p *planner) chooseKeys(byPosition bool) {
	columns := p.table.CurrentSchema().Fields
	valuesByID := map[int]map[manifest.Partition]string{}
	for _, field := range p.table.DefaultSpec().Fields {
		i := slices.IndexFunc(columns, func(column *metadata.Field) bool { return column.ID == field.SourceID })
		if field.Transform != "identity" || i < 0 || valuesByID[field.SourceID] != nil {
			continue
		}
		values, obstacle := p.keyValues(columns[i])
		if obstacle == "" && len(p.keyIDs) == len(columns)-1 {
			obstacle = "a Hive table needs one column that is none"
		}
		if obstacle != "" {
			p.Note("%s is not a partition key, because %s.", columns[i].Name, obstacle)
			continue
		}
		p.keyIDs, valuesByID[field.SourceID] = append(p.keyIDs, field.SourceID), values
	}
	if byPosition {
		p.keepTrailingKeys(columns)
	}
	for key := range p.values {
		for _, id := range p.keyIDs {
			p.values[key] = append(p.values[key], valuesByID[id][key])
		}
	}
}

// keepTrailingKeys gives up the keys that have an ordinary column after them, whose position would change.
func (p *planner) keepTrailingKeys(columns []*metadata.Field) {
	trailing := true
	for _, column := range slices.Backward(columns) {
		if i := slices.Index(p.keyIDs, column.ID); i < 0 {
			trailing = false
		} else if !trailing {
			p.keyIDs = slices.Delete(p.keyIDs, i, i+1)
			p.Note("%s is not a partition key, because ORC columns are read by position and it is not among the last.",
				column.Name)
		}
	}
}

// keyValues returns a column's value in each partition as Hive spells it, or why it cannot.
func (p *planner) keyValues(column *metadata.Field) (map[manifest.Partition]string, string) {
	kind, _, _ := strings.Cut(column.Type.Primitive, "(")
	if !slices.Contains([]string{"string", "int", "long", "boolean", "decimal", "date", "timestamp"}, kind) {
		return nil, "Hive's partitions cannot be trusted to give back a " + kind
	}
	values, obstacle := make(map[manifest.Partition]string, len(p.values)), ""
	for key := range p.values {
		spec, stored := key.Values(p.table)
		position := identityPosition(spec, column.ID)
		if position < 0 {
			return nil, "some files were written before the table was partitioned by it"
		}
		value, ok := hiveValue(stored[position], column.Type.Primitive)
		values[key] = value
		if !ok { // max names the same one each time
			obstacle = max(obstacle, fmt.Sprintf("no Hive partition can have the value %.60q", value))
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

func hiveValue(stored *string, icebergType string) (value string, ok bool) {
	if stored == nil {
		return metastore.NullPartition, true
	}
	value = manifest.DescribeValue(*stored, "identity", icebergType)
	switch icebergType {
	case "string":
		return value, format.IsPartitionValue(value)
	case "date":
		day, err := time.Parse(time.DateOnly, value)
		return value, err == nil && day.Year() > 0
	case "timestamp":
		micros, err := strconv.ParseInt(*stored, 10, 64)
		at := time.UnixMicro(micros).UTC()
		ok = err == nil && micros%1000 == 0 && at.Year() >= 1970 && at.Year() <= 9999
		return at.Format(time.DateTime + ".999999"), ok
	}
	return value, true
}
