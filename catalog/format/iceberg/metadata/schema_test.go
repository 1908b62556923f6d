package metadata

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const nestedSchema = `{"type":"struct","schema-id":9,"identifier-field-ids":[40],"fields":[
	{"id":10,"name":"a","required":false,"type":{"type":"list","element-id":11,"element-required":true,
		"element":{"type":"struct","fields":[{"id":12,"name":"b","required":true,"type":"int"}]}}},
	{"id":20,"name":"m","required":true,"type":{"type":"map","key-id":21,"key":"string","value-id":22,"value-required":false,"value":"Decimal(9,2)"}},
	{"id":30,"name":"empty","required":false,"type":{"type":"struct","fields":[]}},
	{"id":40,"name":"id","required":true,"type":"long","doc":"the key"}]}`

func parseSchema(text string) (*Schema, error) {
	var s Schema
	return &s, json.Unmarshal([]byte(text), &s)
}

func newTableFrom(t *testing.T, request string) (*Table, error) {
	var r NewTableRequest
	require.NoError(t, json.Unmarshal([]byte(request), &r))
	return NewTable(r, now)
}

func TestNewTableAssignsIDsSiblingsFirst(t *testing.T) {
	inFormats(t, "create", 1, func(t *testing.T, format int) {
		table, err := newTableFrom(t, fmt.Sprintf(`{"location":"s3://b/t","schema":%s,"properties":{"format-version":"%d","uuid":"x","a":"b"},
			"partition-spec":{"fields":[{"name":"p","transform":"bucket[4]","source-id":40,"field-id":1234}]},
			"write-order":{"fields":[%s]}}`, nestedSchema, format, edited(t, sortField, ":1", ":40")))
		require.NoError(t, err)
		requireStable(t, table)
		var columns []string
		for _, c := range table.CurrentSchema().Columns() {
			columns = append(columns, fmt.Sprint(c.Path, " ", c.Field.ID, " ", c.ParentID))
		}
		require.Equal(t, []string{"a 1 -1", "a.element 5 1", "a.element.b 6 5", "m 2 -1", "m.key 7 2", "m.value 8 2", "empty 3 -1", "id 4 -1"}, columns)
		require.Equal(t, []int{format, 0, 8, 1000, 1}, []int{table.FormatVersion, table.CurrentSchemaID, table.LastColumnID, table.LastPartitionID, table.DefaultSortOrderID})
		require.Equal(t, []int{4}, table.CurrentSchema().IdentifierFieldIDs)
		require.True(t, table.DefaultSpec().Same(&Spec{Fields: []PartitionField{{SourceID: 4, FieldID: 1000, Name: "p", Transform: "bucket[4]"}}}))
		require.Equal(t, 4, table.SortOrder(1).Fields[0].SourceID)
		require.Equal(t, map[string]string{"a": "b", compressionProperty: "zstd"}, table.Properties)
	})
}

func TestNewTableDefaultsAndRefusals(t *testing.T) {
	request := `{"location":"s3://b/t","schema":` + nestedSchema + `,%s}`
	table, err := newTableFrom(t, fmt.Sprintf(request, `"partition-spec":null`))
	require.NoError(t, err)
	require.Equal(t, []int{2, 999, 0}, []int{table.FormatVersion, table.LastPartitionID, table.DefaultSortOrderID})
	require.True(t, table.DefaultSpec().IsUnpartitioned())

	for member, message := range map[string]string{
		`"schema":null`:                       "Invalid schema",
		`"properties":{"format-version":"x"}`: "Invalid format-version",
		`"properties":{"format-version":"9"}`: "Unsupported format version",
		`"partition-spec":{"fields":[{"name":"p","transform":"identity","source-id":1}]}`:  "Cannot find source column",
		`"partition-spec":{"fields":[{"name":"p","transform":"identity","source-id":12}]}`: "inside a list",
		`"partition-spec":{"fields":[{"name":"p","transform":"identity","source-id":20}]}`: "Invalid source type map<string, decimal(9, 2)>",
	} {
		_, err := newTableFrom(t, fmt.Sprintf(request, member))
		requireRefusal(t, err, ErrInvalid, message)
	}
}

func TestSchemaRoundTrip(t *testing.T) {
	schema, err := parseSchema(nestedSchema)
	require.NoError(t, err)
	require.Equal(t, "list<struct<b: int>>", schema.Fields[0].Type.String())
	text, err := json.Marshal(schema)
	require.NoError(t, err)
	require.JSONEq(t, edited(t, nestedSchema, "Decimal(9,2)", "decimal(9, 2)"), string(text))

	for change, same := range map[[2]string]bool{{`"schema-id":9`, `"schema-id":1`}: true, {"the key", "a key"}: false, {"[40]", "[]"}: false, {`"int"`, `"long"`}: false} {
		other, err := parseSchema(edited(t, nestedSchema, change[0], change[1]))
		require.NoError(t, err)
		require.Equal(t, same, schema.Same(other), change)
	}
}

var invalidSchemaEdits = [][3]string{
	{`"id":12`, `"id":21`, "multiple fields for id 21"},
	{`"name":"empty"`, `"name":"a.element"`, "multiple fields for name a.element"},
	{`"int"`, `"integer"`, "not an Iceberg type"},
	{`"int"`, `"decimal(39,0)"`, "not an Iceberg type"},
	{`"int"`, `"geometry( )"`, "not an Iceberg type"},
	{`"int"`, `"geography(x, straight)"`, "not an Iceberg type"},
	{`"int"`, `"unknown"`, "required field with unknown type"},
	{`"element-required":true,`, ``, "missing field: element-required"},
	{`"name":"empty"`, `"name":"empty","write-default":{}`, "Invalid default for empty"},
	{`[40]`, `[41]`, "field does not exist"},
	{`[40]`, `[20]`, "not a primitive type field"},
	{`[40]`, `[22]`, "not a required field"},
	{`[40]`, `[12]`, "must not be nested in a list"},
	{`"long"`, `"double"`, "must not be float or double"},
}

func TestInvalidSchemas(t *testing.T) {
	for _, c := range invalidSchemaEdits {
		_, err := parseSchema(edited(t, nestedSchema, c[0], c[1]))
		requireRefusal(t, err, ErrInvalid, c[2])
	}
}

func TestSchemaLimits(t *testing.T) {
	nested := func(depth int) string {
		text := `"int"`
		for id := range depth {
			text = fmt.Sprintf(`{"type":"struct","fields":[{"id":%d,"name":"f","required":true,"type":%s}]}`, id, text)
		}
		return text
	}
	deepest, err := parseSchema(nested(maxSchemaDepth))
	require.NoError(t, err)
	table, err := NewTable(NewTableRequest{Schema: deepest, Location: "/t"}, now)
	require.NoError(t, err)
	requireStable(t, table)
	_, err = parseSchema(nested(maxSchemaDepth + 1))
	requireRefusal(t, err, ErrInvalid, "nested more than 100 levels")

	field := `{"id":1,"name":"f","required":true,"type":"int"}`
	_, err = parseSchema(`{"type":"struct","fields":[` + strings.Repeat(field+",", maxSchemaFields) + field + `]}`)
	requireRefusal(t, err, ErrInvalid, "more than 100000 fields")
}

var defaultValues = map[string]struct{ valid, invalid []string }{
	"boolean":          {[]string{`true`}, []string{`"true"`, `null`}},
	"int":              {[]string{`-2147483648`}, []string{`2147483648`, `1.0`, `"1"`}},
	"long":             {[]string{`9223372036854775807`}, []string{`9223372036854775808`}},
	"float":            {[]string{`1.0`, `1e3`}, []string{`1`, `1e39`, `"NaN"`}},
	"double":           {[]string{`1e39`}, []string{`1e999`, `true`}},
	"decimal(4, 2)":    {[]string{`"-14.20"`, `"1e-2"`}, []string{`14.20`, `"14.2"`, `"140.20"`}},
	"string":           {[]string{`""`}, []string{`1`}},
	"uuid":             {[]string{`"` + testUUID + `"`}, []string{`"x"`}},
	"fixed[2]":         {[]string{`"0aFF"`}, []string{`"0a"`}},
	"binary":           {[]string{`""`}, []string{`"0"`, `"zz"`}},
	"date":             {[]string{`"2024-02-29"`}, []string{`"2023-02-29"`, `19000`}},
	"time":             {[]string{`"22:31"`, `"22:31:08.123456"`}, []string{`"24:00:00"`, `"2:31:08"`}},
	"timestamp":        {[]string{`"2024-01-02T03:04:05"`}, []string{`"2024-01-02 03:04:05"`, `"2024-01-02T03:04:05Z"`}},
	"timestamptz":      {[]string{`"2024-01-02T03:04:05+00:00"`, `"2024-01-02T03:04Z"`}, []string{`"2024-01-02T03:04:05+01:00"`}},
	"timestamp_ns":     {[]string{`"2024-01-02T03:04:05.123456789"`}, []string{`"2300-01-02T03:04:05"`}},
	"variant":          {nil, []string{`"x"`}},
	"geometry(srid:3)": {nil, []string{`"POINT (1 2)"`}},
}

func fieldWithDefault(typeName, text string) string {
	return fmt.Sprintf(`{"id":9,"name":"d","required":false,"type":%q,"initial-default":%s}`, typeName, text)
}

func TestDefaults(t *testing.T) {
	base := mustParse(t, tableJSON(3, 3))
	for typeName, c := range defaultValues {
		for _, text := range c.valid {
			next := mustCommit(t, base, addSchema(fieldWithDefault(typeName, text)))
			require.Equal(t, text, string(next.Schema(2).Fields[0].InitialDefault))
		}
		for _, text := range c.invalid {
			_, err := commitTo(base, "", addSchema(fieldWithDefault(typeName, text)))
			requireRefusal(t, err, ErrInvalid, "Invalid default for d")
		}
	}
}

func TestCanPromote(t *testing.T) {
	for types, want := range map[[2]string]bool{
		{"int", "long"}: true, {"float", "double"}: true, {"decimal(9,2)", "decimal(10, 2)"}: true,
		{"long", "int"}: false, {"int", "int"}: false, {"int", "double"}: false, {"decimal(9, 2)", "decimal(10, 3)"}: false,
	} {
		require.Equal(t, want, datatype.CanPromote(types[0], types[1]), types)
	}
}
