//go:build kit

package kit

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// Valid requests that use every update between them.

func parse[T any](format string, args ...any) (value T) {
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), &value); err != nil {
		panic(err)
	}
	return value
}

const fields = `{"id":1,"name":"id","type":"long","required":true},
	{"id":2,"name":"at","type":"timestamptz","required":false,"doc":"when"},
	{"id":3,"name":"note","type":"string","required":false},
	{"id":4,"name":"point","required":false,"type":{"type":"struct","fields":[{"id":7,"name":"x","type":"decimal(9,2)","required":true}]}},
	{"id":5,"name":"tags","required":false,"type":{"type":"list","element-id":8,"element":"fixed[2]","element-required":false}},
	{"id":6,"name":"map","required":false,"type":{"type":"map","key-id":9,"key":"string","value-id":10,"value":"double","value-required":true}}`

const format3Fields = `,{"id":12,"name":"n","type":"int","required":true,"initial-default":1,"write-default":2},
	{"id":13,"name":"day","type":"date","required":false,"write-default":"2024-02-29"},
	{"id":14,"name":"price","type":"decimal(4,2)","required":false,"write-default":"14.20"},
	{"id":15,"name":"ns","type":"timestamptz_ns","required":false,"write-default":"2024-02-29T10:00:00.000000001+00:00"},
	{"id":16,"name":"key","type":"uuid","required":false,"write-default":"5c1f0a7e-3b52-4d08-9a61-2e7d4c9b8f10"},
	{"id":17,"name":"raw","type":"binary","required":false,"write-default":"00FF"},
	{"id":18,"name":"any","type":"variant","required":false},
	{"id":19,"name":"shape","type":"geography(srid:4269, karney)","required":false}`

const (
	dayField  = `{"name":"at_day","transform":"day","source-id":2,"field-id":1000}`
	sortField = `{"transform":"identity","source-id":1,"direction":"asc","null-order":"nulls-first"}`
)

func createTable(name string, format int) object {
	return parse[object](`{"name":%q,"schema":{"type":"struct","schema-id":0,"identifier-field-ids":[1],"fields":[%s]},
		"partition-spec":{"spec-id":0,"fields":[%s]},"write-order":{"order-id":1,"fields":[%s]},"properties":{"format-version":"%d"}}`,
		name, fields, dayField, sortField, format)
}

// tableUpdates returns commits that createTable's table accepts in this order.
func tableUpdates(format int) [][]object {
	moreFields, keys := "", ""
	if format == 3 {
		moreFields = format3Fields
		keys = `[{"action":"add-encryption-key","encryption-key":{"key-id":"k","encrypted-key-metadata":"a2V5","encrypted-by-id":"m","properties":{"a":"b"}}}],
			[{"action":"remove-encryption-key","key-id":"k"}],`
	}
	snapshot := func(id int) string {
		extra := []string{"", `,"sequence-number":%[1]d`, `,"sequence-number":%[1]d,"first-row-id":%[1]d0,"added-rows":10`}[format-1]
		if id > 1 {
			extra += `,"parent-snapshot-id":%[2]d`
		}
		return fmt.Sprintf(`{"action":"add-snapshot","snapshot":{"snapshot-id":%[1]d,"timestamp-ms":%[3]d,"schema-id":0,
			"manifest-list":"file:/nowhere/snap.avro","summary":{"operation":"append","added-records":"10"}`+extra+`}}`, id, id-1, time.Now().UnixMilli())
	}
	return parse[[][]object](`[
		[%[1]s,{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":%[3]d,"min-snapshots-to-keep":2,"max-snapshot-age-ms":5}],
		[%[2]s,{"action":"set-snapshot-ref","ref-name":"audit","type":"tag","snapshot-id":%[4]d,"max-ref-age-ms":9}],
		[{"action":"add-schema","last-column-id":19,"schema":{"type":"struct","schema-id":1,"identifier-field-ids":[1],
			"fields":[`+fields+`,{"id":11,"name":"flag","type":"boolean","required":false}%[5]s]}},{"action":"set-current-schema","schema-id":-1}],
		[{"action":"add-spec","spec":{"spec-id":1,"fields":[`+dayField+`,{"name":"b","transform":"bucket[8]","source-id":3,"field-id":1001}]}},
			{"action":"set-default-spec","spec-id":-1}],
		[{"action":"add-sort-order","sort-order":{"order-id":2,"fields":[{"transform":"truncate[4]","source-id":3,"direction":"desc","null-order":"nulls-last"}]}},
			{"action":"set-default-sort-order","sort-order-id":-1}],
		[{"action":"set-statistics","statistics":{"snapshot-id":%[3]d,"statistics-path":"file:/nowhere/s","file-size-in-bytes":9,"file-footer-size-in-bytes":4,
			"blob-metadata":[{"type":"ndv","snapshot-id":%[3]d,"sequence-number":0,"fields":[1],"properties":{"ndv":"2"}}]}}],
		[{"action":"set-partition-statistics","partition-statistics":{"snapshot-id":%[3]d,"statistics-path":"file:/nowhere/p","file-size-in-bytes":9}}],
		[{"action":"set-properties","updates":{"owner":"ana","write.metadata.compression-codec":"gzip","write.metadata.previous-versions-max":"3"}}],
		%[6]s
		[{"action":"remove-properties","removals":["owner"]}],
		[{"action":"remove-statistics","snapshot-id":%[3]d},{"action":"remove-partition-statistics","snapshot-id":%[3]d}],
		[{"action":"remove-snapshot-ref","ref-name":"audit"}],
		[{"action":"remove-snapshots","snapshot-ids":[%[4]d]}],
		[{"action":"remove-partition-specs","spec-ids":[0]}],
		[{"action":"remove-schemas","schema-ids":[7]}],
		[{"action":"upgrade-format-version","format-version":%[7]d}]]`,
		snapshot(1), snapshot(2), 1, 2, moreFields, keys, format)
}

func createView(name string) object {
	return object{
		"name": name, "properties": object{"comment": "c"}, "view-version": stack.ViewVersion("select 1", "sales"),
		"schema": parse[object](`{"type":"struct","schema-id":0,"fields":[%s]}`, fields),
	}
}

func viewUpdates() [][]object {
	const version = `{"action":"add-view-version","view-version":{"version-id":2,"schema-id":%d,"timestamp-ms":5,"summary":{"engine-name":"x"},
		"default-catalog":"c","default-namespace":["a"],"representations":[{"type":"sql","dialect":"spark","sql":"select 2"},
		{"type":"sql","dialect":"trino","sql":"select 2"}]}},{"action":"set-current-view-version","view-version-id":-1}`
	return parse[[][]object](`[[`+version+`],
		[{"action":"add-schema","schema":{"type":"struct","schema-id":1,"fields":[`+fields+format3Fields+`]}},`+version+`],
		[{"action":"set-properties","updates":{"version.history.num-entries":"2"}}],
		[{"action":"remove-properties","removals":["comment"]},{"action":"upgrade-format-version","format-version":1}]]`, 0, -1)
}
