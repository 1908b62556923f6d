package datafile

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

const (
	flat, flatRows     = "1:a:int 2:b:int", `[{"a":1,"b":2},{"a":null,"b":-3}]`
	nested, nestedRows = "1:l:list( 2:element:struct( 3:x:int 4:y:list( 5:element:int ) ) )", `[{"l":[{"x":1,"y":[7,8]},null,{}]},{"l":[]},{}]`
)

func TestEvolution(t *testing.T) {
	shared := newLake(t)
	for _, c := range []struct{ name, written, rows, current, reason, want string }{
		{"no change", flat, flatRows, flat, "", flatRows},
		{"an added column", flat, flatRows, flat + " 3:c:string", "", `[{"a":1,"b":2,"c":null},{"a":null,"b":-3,"c":null}]`},
		{"a reordering", flat, flatRows, "2:b:int 1:a:int", "", flatRows},
		{"a drop", flat, flatRows, "2:b:int", "", `[{"b":2},{"b":-3}]`},
		{"all columns replaced", flat, flatRows, "3:c:int", "", `[{"c":null},{"c":null}]`},
		{"a change of case", flat, flatRows, "2:B:int", "", `[{"B":2},{"B":-3}]`},
		{"an unknown column", flat, flatRows, flat + " 3:u:unknown", "", flatRows},
		{"a rename", flat, flatRows, "2:c:int", "the column c was renamed from b", `[{"c":2},{"c":-3}]`},
		{"a swap", flat, flatRows, "1:b:int 2:a:int", "the column b was renamed from a", `[{"b":1,"a":2},{"b":null,"a":-3}]`},
		{"a column added again", flat, flatRows, "3:b:int", "the column b was added again after one of that name was dropped or renamed", `[{"b":null},{"b":null}]`},
		{"the same in another case", flat, flatRows, "3:B:int", "the column B differs only in case from another, b", `[{"B":null},{"B":null}]`},
		{"a dropped twin", "1:a:int 2:A:int", `[{"a":1,"A":2}]`, "2:A:int", "the column A differs only in case from another, a", `[{"A":2}]`},
		{"a sanitised name", "1:my_x20col_x2Ea:int", `[{"my_x20col_x2Ea":1}]`, "1:my~col.a:int", "the column my col.a is stored under the name my_x20col_x2Ea", `[{"my col.a":1}]`},
		{"an unsafe name as it is", "1:my~col:int", `[{"my col":1}]`, "1:my~col:int", "", `[{"my col":1}]`},
		{"a default", flat, flatRows, "1:a:int=9 3:c!:int=7", "the column c was added with a default", `[{"a":1,"c":7},{"a":null,"c":7}]`},
		{"int to long", flat, flatRows, "2:b:long", "the column b was widened from int to long", `[{"b":2},{"b":-3}]`},
		{"float to double", "1:f:float", `[{"f":0.1}]`, "1:f:double", "the column f was widened from float to double", `[{"f":0.10000000149011612}]`},
		{"a wider decimal", "1:d:decimal(4,2)", `[{"d":"-1.25"},{"d":"99.99"}]`, "1:d:decimal(12,2)", "the column d was widened from decimal(4, 2) to decimal(12, 2)", `[{"d":"-1.25"},{"d":"99.99"}]`},
		{"a much wider decimal", "1:d:decimal(4,2)", `[{"d":"-1.25"},{"d":"99.99"}]`, "1:d:decimal(38,2)", "the column d was widened from decimal(4, 2) to decimal(38, 2)", `[{"d":"-1.25"},{"d":"99.99"}]`},
		{"date to timestamp", "1:d:date", `[{"d":"1969-12-30"}]`, "1:d:timestamp", "the column d was widened from date to timestamp", `[{"d":"1969-12-30T00:00:00"}]`},
		{"a nested addition", nested, nestedRows, "1:l:list( 2:element:struct( 3:x:int 6:z:int ) )", "", `[{"l":[{"x":1,"z":null},null,{"x":null,"z":null}]},{"l":[]},{"l":null}]`},
		{"a nested rename", nested, nestedRows, "1:l:list( 2:element:struct( 3:w:int ) )", "the column l.element.w was renamed from x", `[{"l":[{"w":1},null,{"w":null}]},{"l":[]},{"l":null}]`},
		{"a nested default", nested, nestedRows, "1:l:list( 2:element:struct( 6:z:int=5 ) )", "the column l.element.z was added with a default", `[{"l":[{"z":5},null,{"z":5}]},{"l":[]},{"l":null}]`},
		{"a default in a new struct", flat, flatRows, "3:s:struct( 4:z:int=5 )", "", `[{"s":null},{"s":null}]`},
		{"all fields replaced", nested, nestedRows, "1:l:list( 2:element:struct( 6:z:int ) )", "the column l.element has none of the fields that it was written with", `[{"l":[{"z":null},null,{"z":null}]},{"l":[]},{"l":null}]`},
		{
			"a wider map", "1:m:map( 2:key!:string 3:value:int )", `[{"m":[{"key":"k","value":1}]}]`, "1:m:map( 2:key!:string 3:value:long )",
			"the column m.value was widened from int to long", `[{"m":[{"key":"k","value":1}]}]`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			l, meta := shared.in(t), tableWith(c.written, c.current)
			data := l.write(c.written, c.rows)
			require.Equal(t, c.reason, l.misread(meta, data))
			require.JSONEq(t, c.want, l.rewrite(meta, data))

			written, rows, err := l.rewriteToFiles(meta, data)
			require.NoError(t, err)
			require.Empty(t, l.misread(meta, l.store(written[0], rows)), "a file of the current schema")
		})
	}
}

func TestEveryTypeAsValueAndDefault(t *testing.T) {
	shared := newLake(t)
	for _, c := range []struct{ primitive, initial, asArrow, stored string }{
		{"boolean", `true`, `true`, "BOOLEAN None"},
		{"int", `-7`, `-7`, "INT32 None"},
		{"long", `9007199254740993`, `9007199254740993`, "INT64 None"},
		{"float", `1.5`, `1.5`, "FLOAT None"},
		{"double", `-1e-7`, `-1e-7`, "DOUBLE None"},
		{"decimal(9,2)", `"-1e-2"`, `"-0.01"`, "INT32 Decimal(precision=9, scale=2)"},
		{"decimal(18,2)", `"14.25"`, `"14.25"`, "INT64 Decimal(precision=18, scale=2)"},
		{"decimal(25,2)", `"-12345678901234567890.12"`, `"-12345678901234567890.12"`, "FIXED_LEN_BYTE_ARRAY Decimal(precision=25, scale=2)"},
		{"date", `"1969-12-31"`, `"1969-12-31"`, "INT32 Date"},
		{"time", `"22:31"`, `"22:31:00"`, "INT64 Time(isAdjustedToUTC=false, timeUnit=microseconds)"},
		{"timestamp", `"2024-01-02T03:04:05.000006"`, `"2024-01-02T03:04:05.000006"`, "INT64 Timestamp(isAdjustedToUTC=false, timeUnit=microseconds"},
		{"timestamptz", `"2024-01-02T03:04+00:00"`, `"2024-01-02T03:04:00Z"`, "INT64 Timestamp(isAdjustedToUTC=true, timeUnit=microseconds"},
		{"timestamp_ns", `"2024-01-02T03:04:05.123456789"`, `"2024-01-02T03:04:05.123456789"`, "INT64 Timestamp(isAdjustedToUTC=false, timeUnit=nanoseconds"},
		{"string", `"é"`, `"é"`, "BYTE_ARRAY String"},
		{"string", `""`, `""`, "BYTE_ARRAY String"},
		{"uuid", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`, "FIXED_LEN_BYTE_ARRAY UUID"},
		{"fixed[2]", `"0aFF"`, `"Cv8="`, "FIXED_LEN_BYTE_ARRAY None"},
		{"binary", `"0aFF"`, `"Cv8="`, "BYTE_ARRAY None"},
	} {
		t.Run(c.primitive, func(t *testing.T) {
			l, schema := shared.in(t), "1:v:"+c.primitive
			data, meta := l.write(schema, `[{"v":`+c.asArrow+`},{}]`), tableWith(schema, schema+" 2:w:"+c.primitive+"="+c.initial)
			require.Empty(t, l.misread(tableWith(schema), data))
			written, _, err := l.rewriteToFiles(meta, data)
			require.NoError(t, err)
			reader, err := file.NewParquetReader(bytes.NewReader(written[0]))
			require.NoError(t, err)
			column := reader.MetaData().Schema.Column(0)
			require.Contains(t, column.PhysicalType().String()+" "+column.LogicalType().String(), c.stored)
			require.Equal(t, `[{"v":`+c.asArrow+`,"w":`+c.asArrow+`},{"v":null,"w":`+c.asArrow+`}]`, l.rewrite(meta, data))
		})
	}
}

func TestWhatIcebergCannotRead(t *testing.T) {
	l := newLake(t)
	data := l.write(flat, flatRows)
	for current, reason := range map[string]string{
		"1:a:string":                "the column a is stored as int, which cannot be read as string",
		"1:a:list( 3:element:int )": "the column a is stored as int, which cannot be read as list<int>",
		"3:c!:int":                  "the column c is required, and is not stored",
	} {
		require.Equal(t, reason, l.misread(tableWith(flat, current), data))
		requireRefusal(l, reason, tableWith(flat, current), data)
	}
	requireRefusal(l, "cannot tell the columns a and A apart", tableWith("1:a:int 2:A:int"), data)
	requireRefusal(l, "no type for the column v", tableWith(flat+" 3:v:variant"), data)
	requireRefusal(l, "the empty struct s", tableWith(flat+" 3:s:struct( )"), data)
	requireRefusal(l, "in the column d a value does not fit", tableWith("1:d:timestamp_ns"), l.write("1:d:date", `[{"d":"2300-01-01"}]`))
}

func requireRefusal(l *lake, message string, meta *metadata.Table, data *manifest.Entry, deletes ...*manifest.Entry) {
	_, _, err := l.rewriteToFiles(meta, data, deletes...)
	require.ErrorContains(l, err, message)
	require.ErrorContains(l, err, data.Path)
	require.Equal(l, catalog.Invalid, catalog.KindOf(err))
}
