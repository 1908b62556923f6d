package hivemerge

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// Spark keeps the true columns of its own formats in a property, and so does Hive for Avro.
const (
	sparkSchema = "spark.sql.sources.schema"
	avroSchema  = "avro.schema.literal"
	avroURL     = "avro.schema.url"
)

type column struct {
	Name string `json:"name"`
	Type any    `json:"type"`
}

// columnsOf returns a table's columns, without its partition keys, from each place that can list them.
func columnsOf(d hivetable.Definition) [3][]column {
	var own []column
	for _, c := range d.Storage.Columns {
		own = append(own, column{c.Name, c.Type})
	}
	spark := d.Parameters[sparkSchema]
	for i := 0; d.Parameters[sparkSchema+".part."+strconv.Itoa(i)] != ""; i++ {
		spark += d.Parameters[sparkSchema+".part."+strconv.Itoa(i)]
	}
	return [3][]column{own, columnsIn(spark, d), columnsIn(d.Parameters[avroSchema], d)}
}

// columnsIn takes a schema that it cannot read for one column, so that any change to it counts.
func columnsIn(text string, d hivetable.Definition) []column {
	var schema struct {
		Fields []column `json:"fields"`
	}
	if text != "" && json.Unmarshal([]byte(text), &schema) != nil {
		return []column{{Type: text}}
	}
	for _, key := range d.PartitionKeys {
		schema.Fields = slices.DeleteFunc(schema.Fields, func(c column) bool { return c.Name == key.Name })
	}
	return schema.Fields
}

// lostColumn names a column of one definition that another lacks, or has in another place or type. It
// returns "" if columns were at most added at the end.
func lostColumn(written, read hivetable.Definition) string {
	if written.Parameters[avroURL] != read.Parameters[avroURL] {
		return "the columns in " + avroURL
	}
	after := columnsOf(read)
	for place, before := range columnsOf(written) {
		// Without the property, engines go by the table's own columns.
		if place > 0 && len(after[place]) == 0 {
			continue
		}
		for i, c := range before {
			if i >= len(after[place]) || !reflect.DeepEqual(c, after[place][i]) {
				return "the column " + c.Name
			}
		}
	}
	return ""
}

// checkUndo returns why a shared table cannot go back from one definition to an earlier one, or "". Engines
// write to its files without telling the metastore, so any column may have been filled.
func checkUndo(undone, earlier, now *hivetable.Table) (conflict string) {
	if undone == nil || now.IsIsolated() || now.IsView() || lostColumn(now.Definition, earlier.Definition) == "" {
		return ""
	}
	if lost := lostColumn(undone.Definition, earlier.Definition); lost != "" {
		return "the revert removes or changes " + lost +
			", and its files, which are not versioned, may have values for that"
	}
	return ""
}
