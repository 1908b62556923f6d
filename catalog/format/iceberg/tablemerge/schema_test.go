package tablemerge

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// fieldsOf reads columns such as "1:a:int 2:s:struct( 3:x!:int )", where ! means required.
func fieldsOf(words *[]string) (fields []*metadata.Field) {
	kinds := map[string]metadata.Kind{"struct(": metadata.Struct, "list(": metadata.List, "map(": metadata.Map}
	for len(*words) > 0 {
		parts := strings.Split((*words)[0], ":")
		if *words = (*words)[1:]; parts[0] == ")" {
			break
		}
		field := &metadata.Field{Type: &metadata.Type{Kind: metadata.Primitive, Primitive: parts[2]}}
		field.ID, _ = strconv.Atoi(parts[0])
		field.Name, field.Required = strings.CutSuffix(parts[1], "!")
		if kind, nested := kinds[parts[2]]; nested {
			field.Type = &metadata.Type{Kind: kind, Fields: fieldsOf(words)}
		}
		fields = append(fields, field)
	}
	return fields
}

// tableWith returns a table that has had these schemas, and whose rows are those of one snapshot.
func tableWith(snapshot int64, schemas ...string) *metadata.Table {
	table := &metadata.Table{
		Snapshots: []*metadata.Snapshot{{ID: snapshot}}, Refs: map[string]metadata.Ref{metadata.MainBranch: {SnapshotID: snapshot}},
	}
	for id, text := range schemas {
		schema := &metadata.Schema{ID: id, Fields: fieldsOf(new(strings.Fields(text)))}
		table.Schemas, table.CurrentSchemaID = append(table.Schemas, schema), id
		table.LastColumnID = max(table.LastColumnID, schema.HighestFieldID())
	}
	return table
}

func spell(schema *metadata.Schema) (columns []string) {
	for _, c := range schema.Columns() {
		columns = append(columns, fmt.Sprint(c.Field.ID, " ", c.Path, " ", c.Field.Type, " ", c.Field.Required))
	}
	return columns
}

func TestSchemasMerge(t *testing.T) {
	const (
		flat   = "1:a:int 2:b:int 3:c:int"
		nested = "1:s:struct( 2:x:int 3:y:int )"
		inList = "1:l:list( 2:element:struct( 3:x:int ) )"
	)
	for _, c := range []struct{ name, base, source, target, want, conflict string }{
		{"a move and a new last column", flat, "3:c:int 1:a:int 2:b:int", flat + " 4:d:int", "3:c:int 1:a:int 2:b:int 4:d:int", ""},
		{"a move and a new first column", flat, "3:c:int 1:a:int 2:b:int", "4:d:int " + flat, "4:d:int 3:c:int 1:a:int 2:b:int", ""},
		{"a new column after a dropped one", flat, "1:a:int 2:b:int 4:d:int 3:c:int", "1:a:int 3:c:int", "1:a:int 4:d:int 3:c:int", ""},
		{"two moves", flat, "3:c:int 1:a:int 2:b:int", "2:b:int 1:a:int 3:c:int", "", "the order of its columns"},
		{"a drop and re-add", flat, "1:a:int 3:c:int 4:b:string", "1:a:long 2:b:int 3:c:int", "1:a:long 3:c:int 4:b:string", ""},
		{"a drop and re-add of a widened column", flat, "1:a:int 3:c:int 4:b:int", "1:a:int 2:b:long 3:c:int", "", "the other does not have it"},
		{"a rename to a new column's name", flat, "1:D:int 2:b:int 3:c:int", flat + " 4:d:int", "", "a different column named"},
		{"a renamed struct with a new field", nested, "1:t:struct( 2:x:long 3:y:int )", "1:s:struct( 2:x:int 4:z:int )", "1:t:struct( 2:x:long 4:z:int )", ""},
		{"a dropped struct with a new field", nested + " 4:b:int", "4:b:int", "1:s:struct( 2:x:int 3:y:int 5:z:int ) 4:b:int", "", "the other does not have it"},
		{"one id inside and outside a struct", nested, "1:s:struct( 2:x:int 3:y:int 4:z:int )", nested + " 4:z:int", "", "field id 4"},
		{"a required field in an old struct", nested, "1:s:struct( 2:x:int 3:y:int 4:z!:int )", nested, "", "s.z would be required"},
		{"a required field in a new struct", flat, flat + " 4:s:struct( 5:z!:int )", flat, flat + " 4:s:struct( 5:z!:int )", ""},
		{"inside a list", inList, "1:l:list( 2:element:struct( 3:x:int 4:y:int ) )", "1:l:list( 2:element:struct( 3:w:long ) )",
			"1:l:list( 2:element:struct( 3:w:long 4:y:int ) )", ""},
		{"inside a map", "1:m:map( 2:key!:string 3:value!:int )", "1:m:map( 2:key!:string 3:value:int )", "1:m:map( 2:key!:string 3:value!:long )",
			"1:m:map( 2:key!:string 3:value:long )", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, sides := range [][2]string{{c.source, c.target}, {c.target, c.source}} {
				m := newTableMerge(nil, input{Base: tableWith(1, c.base), Source: tableWith(2, c.base, sides[0]), Target: tableWith(3, c.base, sides[1])})
				var merged *metadata.Schema
				err := m.checkFieldIDs()
				if err == nil {
					merged, err = m.mergeSchemas()
				}
				if c.conflict != "" {
					require.ErrorAs(t, err, new(Conflict))
					require.ErrorContains(t, err, c.conflict)
					continue
				}
				require.NoError(t, err)
				require.Equal(t, spell(tableWith(1, c.want).CurrentSchema()), spell(merged))
			}
		})
	}
}
