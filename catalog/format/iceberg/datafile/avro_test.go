package datafile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

type avroRow = map[string]any

func (l *lake) avroBytes(fields string, rows []avroRow, options ...ocf.WriterOpt) []byte {
	text := `{"type":"record","name":"table","namespace":"x","fields":[` + fields + `]}`
	schema, err := avro.Parse(text, avro.WithLaxNames(nil))
	require.NoError(l, err)
	var buf bytes.Buffer
	w, err := ocf.NewWriter(&buf, schema, append(options, ocf.WithSchema(text), ocf.WithBlockCount(2))...)
	require.NoError(l, err)
	for _, row := range rows {
		require.NoError(l, w.Encode(row))
	}
	require.NoError(l, w.Close())
	return buf.Bytes()
}

func (l *lake) writeAvro(fields string, rows []avroRow, options ...ocf.WriterOpt) *manifest.Entry {
	entry := l.store(l.avroBytes(fields, rows, options...), int64(len(rows)))
	entry.Format = manifest.Avro
	return entry
}

// avroFields makes optional fields of names and types, with ids from 1.
func avroFields(namesAndTypes ...string) string {
	var fields []string
	for i := 0; i < len(namesAndTypes); i += 2 {
		fields = append(fields, fmt.Sprintf(`{"name":%q,"field-id":%d,"type":["null",%s],"default":null}`, namesAndTypes[i], i/2+1, namesAndTypes[i+1]))
	}
	return strings.Join(fields, ",")
}

func TestAvroPrimitivesInEveryCodec(t *testing.T) {
	l := newLake(t)
	meta := tableWith(`1:b:boolean 2:i:int 3:l:long 4:f:float 5:d:double 6:größe:string 7:bin:binary 8:u:uuid 9:u2:uuid 10:fix:fixed[2]
		11:small:decimal(4,2) 12:big:decimal(38,1) 13:day:date 14:t:time 15:ts:timestamp 16:ns:timestamptz_ns 17:ms:timestamp 18:e:string 19:none:unknown`)
	fields := avroFields("b", `"boolean"`, "i", `"int"`, "l", `"long"`, "f", `"float"`, "d", `"double"`, "größe", `"string"`, "bin", `"bytes"`,
		"u", `{"type":"fixed","name":"uuid_fixed","size":16,"logicalType":"uuid"}`, "u2", `"uuid_fixed"`, "fix", `{"type":"fixed","name":"f2","size":2}`,
		"small", `{"type":"fixed","name":"d4","size":2,"logicalType":"decimal","precision":4,"scale":2}`,
		"big", `{"type":"bytes","logicalType":"decimal","precision":38,"scale":1}`,
		"day", `{"type":"int","logicalType":"date"}`, "t", `{"type":"long","logicalType":"time-micros"}`,
		"ts", `{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":false}`, "ns", `{"type":"long","logicalType":"timestamp-nanos"}`,
		"ms", `{"type":"long","logicalType":"local-timestamp-millis"}`, "e", `{"type":"enum","name":"e","symbols":["A","B"]}`,
	) + `,{"name":"none","field-id":19,"type":"null","default":null}`
	full := avroRow{
		"b": true, "i": math.MinInt32, "l": -5, "f": float32(0.1), "d": math.NaN(), "größe": "é", "bin": []byte{}, "u": [16]byte{1}, "u2": [16]byte{15: 2},
		"fix": []byte{0, 255}, "small": big.NewRat(-5, 4), "big": big.NewRat(math.MinInt64, 2), "day": -1, "t": 1, "ts": -1, "ns": 1, "ms": 1, "e": "B",
	}
	const want = `{"b":true,"i":-2147483648,"l":-5,"f":0.1,"d":"NaN","größe":"é","bin":"","u":"01000000-0000-0000-0000-000000000000",
		"u2":"00000000-0000-0000-0000-000000000002","fix":"AP8=","small":"-1.25","big":"-4611686018427387904.0","day":"1969-12-31","t":"00:00:00.000001",
		"ts":"1969-12-31T23:59:59.999999","ns":"1970-01-01T00:00:00.000000001Z","ms":"1970-01-01T00:00:00.001","e":"B","none":null}`
	empty := avroRow{}
	for _, field := range meta.CurrentSchema().Fields {
		empty[field.Name] = nil
	}
	nulls, err := json.Marshal(empty)
	require.NoError(t, err)
	longHeader := ocf.WithMetadata(map[string][]byte{"iceberg.schema": make([]byte, 100_000)})
	for _, option := range []ocf.WriterOpt{longHeader, ocf.WithCodec(ocf.DeflateCodec(1)), ocf.WithCodec(ocf.SnappyCodec()), ocf.WithCodec(ocf.MustZstdCodec(nil, nil))} {
		data := l.writeAvro(fields, []avroRow{full, empty, full}, option)
		require.JSONEq(t, fmt.Sprintf("[%s,%s,%[1]s]", want, nulls), l.head(meta, data))
	}
	require.JSONEq(t, "[]", l.head(meta, l.writeAvro(fields, nil)))
}

func TestAvroNestedTypesEvolve(t *testing.T) {
	l := newLake(t)
	data := l.writeAvro(avroFields(
		"lists", `{"type":"array","element-id":10,"items":["null",{"type":"array","element-id":11,"items":["int","null"]}]}`,
		"byName", `{"type":"map","key-id":12,"value-id":13,"values":["null",{"type":"record","name":"r13","fields":[{"name":"x","field-id":14,"type":"float"}]}]}`,
		"byNumber", `{"type":"array","logicalType":"map","items":{"type":"record","name":"k15_v16","fields":[
			{"name":"key","field-id":15,"type":"int"},{"name":"value","field-id":16,"type":{"type":"array","element-id":17,"items":"string"}}]}}`,
		"hollow", `{"type":"record","name":"r4","fields":[]}`,
		"v", `{"type":"record","name":"r5","logicalType":"variant","fields":[{"name":"metadata","type":"bytes"},{"name":"value","type":"bytes"}]}`,
	), []avroRow{
		{
			"lists": []any{[]any{1, nil}, nil, []any{}, []any{2}}, "byName": avroRow{"a": avroRow{"x": 0.5}}, "hollow": avroRow{},
			"byNumber": []any{avroRow{"key": 9, "value": []any{"p", "q"}}, avroRow{"key": 1, "value": []any{}}},
			"v":        avroRow{"metadata": []byte{1, 0, 0}, "value": []byte{0x0c, 7}},
		},
		{"lists": []any{}, "byName": avroRow{"b": nil}, "byNumber": []any{}},
		{},
	})
	meta := tableWith(`1:renamed:list( 10:element:list( 11:element:long ) ) 2:byName:map( 12:key!:string 13:value:struct( 14:x:double 20:y:int=7 ) )
		3:byNumber:map( 15:key!:int 16:value:list( 17:element:string ) ) 4:hollow:struct( 21:z:int ) 5:v:variant`)
	require.JSONEq(t, `[
		{"renamed":[[1,null],null,[],[2]],"byName":[{"key":"a","value":{"x":0.5,"y":7}}],"hollow":{"z":null},"v":7,
			"byNumber":[{"key":9,"value":["p","q"]},{"key":1,"value":[]}]},
		{"renamed":[],"byName":[{"key":"b","value":null}],"byNumber":[],"hollow":null,"v":null},
		{"renamed":null,"byName":null,"byNumber":null,"hollow":null,"v":null}]`, l.head(meta, data))
}

func TestAvroDeletesAndNameMapping(t *testing.T) {
	l, meta := newLake(t), tableWith("1:n:int")
	meta.Properties[datatype.NameMappingProperty] = `[{"field-id":1,"names":["old"]}]`
	var rows []avroRow
	for n := range 6 {
		rows = append(rows, avroRow{"old": n, "padding": []byte{}})
	}
	rows[3]["padding"] = make([]byte, 16<<20) // which ends a row group
	data := l.writeAvro(`{"name":"padding","type":"bytes"},{"name":"old","type":"int"}`, rows)
	positions := l.writeAvro(`{"name":"file_path","field-id":2147483546,"type":"string"},{"name":"pos","field-id":2147483545,"type":"long"}`,
		[]avroRow{{"file_path": data.Path, "pos": 0}, {"file_path": data.Path, "pos": 4}, {"file_path": "other", "pos": 1}})
	positions.Content = manifest.PositionDeletes
	keys := l.writeAvro(avroFields("n", `"int"`), []avroRow{{"n": 2}})
	keys.Content, keys.EqualityIDs = manifest.EqualityDeletes, []int{1}

	require.JSONEq(t, `[{"n":1},{"n":3},{"n":5}]`, l.rewrite(meta, data, positions, keys))
	head, err := l.open(meta).Head(l.ctx, data, []*manifest.Entry{l.vector(data.Path, 0)}, 1, 100)
	require.NoError(t, err)
	require.Equal(t, [][]json.RawMessage{{json.RawMessage("1")}}, head.Rows)
	lacksIDs, err := l.open(meta).LacksIDs(l.ctx, data)
	require.NoError(t, err)
	require.True(t, lacksIDs)
	require.Equal(t, "it is an Avro file", l.misread(meta, keys))
}

type bzip2Label struct{ ocf.Codec }

func (bzip2Label) Name() string { return "bzip2" }

func TestAvroFilesThatAreRefused(t *testing.T) {
	l, meta := newLake(t), tableWith("1:n:int")
	ints := avroFields("n", `"int"`)
	requireRefusal(l, `compressed with "bzip2"`, meta, l.writeAvro(ints, nil, ocf.WithCodec(bzip2Label{ocf.SnappyCodec()})))
	requireRefusal(l, "column n: Iceberg has no type for a union", meta, l.writeAvro(avroFields("n", `"int","string"`), nil))
	requireRefusal(l, "contains itself", meta, l.writeAvro(avroFields("n", `"table"`), nil))
	requireRefusal(l, "stored as long", meta, l.writeAvro(avroFields("n", `"long"`), nil))

	whole := l.avroBytes(ints, []avroRow{{"n": 1}, {"n": 2}, {"n": 3}})
	for length := range whole {
		cut := l.store(whole[:length], 3)
		_, _, err := l.rewriteToFiles(meta, cut)
		require.ErrorContains(t, err, cut.Path, length)
	}
}
