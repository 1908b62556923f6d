package metadata

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	testUUID     = "5c1f0a7e-3b52-4d08-9a61-2e7d4c9b8f10"
	baseLocation = "s3://b/t/metadata/1.json"
	nowMS        = 1_700_000_900_000

	baseFields = `{"id":1,"name":"id","required":true,"type":"long"},
		{"id":2,"name":"at","required":false,"type":"timestamptz"},
		{"id":3,"name":"note","required":false,"type":"string"}`
	dayField  = `{"name":"at_day","transform":"day","source-id":2,"field-id":1000}`
	sortField = `{"transform":"identity","source-id":1,"direction":"asc","null-order":"nulls-first"}`
)

var now = time.UnixMilli(nowMS)

// inFormats runs a test in each format version from first on.
func inFormats(t *testing.T, name string, first int, test func(t *testing.T, format int)) {
	for format := max(first, 1); format <= maxFormatVersion; format++ {
		t.Run(fmt.Sprintf("%s/v%d", name, format), func(t *testing.T) { test(t, format) })
	}
}

// snapshotJSON is the nth of a chain of appends of ten rows, a second apart.
func snapshotJSON(format, n int) string {
	text := fmt.Sprintf(`{"snapshot-id":%d,"timestamp-ms":%d,"manifest-list":"s3://b/t/snap-%[1]d.avro",`+
		`"summary":{"operation":"append","added-records":"10"},"schema-id":0`, n, snapshotTime(n))
	if n > 1 {
		text += fmt.Sprintf(`,"parent-snapshot-id":%d`, n-1)
	}
	if format >= 2 {
		text += fmt.Sprintf(`,"sequence-number":%d`, n)
	}
	if format >= 3 {
		text += fmt.Sprintf(`,"first-row-id":%d,"added-rows":10`, 10*(n-1))
	}
	return text + "}"
}

func snapshotTime(n int) int64 { return 1_600_000_000_000 + 1000*int64(n) }

func statisticsJSON(snapshotID int) string {
	return fmt.Sprintf(`{"snapshot-id":%d,"statistics-path":"s3://b/t/%[1]d.stats","file-size-in-bytes":9,"file-footer-size-in-bytes":4,`+
		`"blob-metadata":[{"type":"ndv","snapshot-id":%[1]d,"sequence-number":0,"fields":[1]}]}`, snapshotID)
}

func partitionStatisticsJSON(snapshotID int) string {
	return fmt.Sprintf(`{"snapshot-id":%d,"statistics-path":"s3://b/t/%[1]d.parquet","file-size-in-bytes":9}`, snapshotID)
}

// tableJSON has a chain of snapshots, the first tagged and with statistics, and an unused schema,
// spec and sort order.
func tableJSON(format, snapshots int) string {
	var chain, log []string
	for n := 1; n <= snapshots; n++ {
		chain = append(chain, snapshotJSON(format, n))
		log = append(log, fmt.Sprintf(`{"timestamp-ms":%d,"snapshot-id":%d}`, snapshotTime(n), n))
	}
	counters := []string{"", `"last-sequence-number":%[1]d,`, `"last-sequence-number":%[1]d,"next-row-id":%[1]d0,`}[format-1]
	return fmt.Sprintf(`{`+counters+`"format-version":%[2]d,"table-uuid":"`+testUUID+`","location":"s3://b/t",
		"last-updated-ms":1700000000000,"last-column-id":5,"current-schema-id":0,
		"schemas":[{"type":"struct","schema-id":0,"fields":[`+baseFields+`]},{"type":"struct","schema-id":1,"fields":[]}],
		"default-spec-id":1,"last-partition-id":1000,
		"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[`+dayField+`]}],
		"default-sort-order-id":0,"sort-orders":[{"order-id":0,"fields":[]},{"order-id":1,"fields":[`+sortField+`]}],
		"properties":{"owner":"ana"},"current-snapshot-id":%[1]d,
		"refs":{"main":{"snapshot-id":%[1]d,"type":"branch"},"first":{"snapshot-id":1,"type":"tag"}},
		"snapshots":[%[3]s],"snapshot-log":[%[4]s],"metadata-log":[{"timestamp-ms":1600000000000,"metadata-file":"0.json"}],
		"statistics":[%[5]s],"partition-statistics":[%[6]s]}`,
		snapshots, format, strings.Join(chain, ","), strings.Join(log, ","), statisticsJSON(1), partitionStatisticsJSON(1))
}

func mustParse(t testing.TB, text string) *Table {
	t.Helper()
	table, err := ParseTable([]byte(text))
	require.NoError(t, err)
	return table
}

// edited replaces the first occurrence of each old text with the new one that follows it.
func edited(t testing.TB, text string, oldNew ...string) string {
	t.Helper()
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(t, text, oldNew[i])
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return text
}

func array(items string) json.RawMessage { return json.RawMessage("[" + items + "]") }

func commitTo(base *Table, requirements, updates string) (*Table, error) {
	commit, err := ParseTableCommit(array(requirements), array(updates))
	if err != nil {
		return nil, err
	}
	return commit.Apply(base, baseLocation, now)
}

// mustCommit also checks that base is left alone and that the result reads back.
func mustCommit(t *testing.T, base *Table, updates ...string) *Table {
	t.Helper()
	before := base.Marshal()
	next, err := commitTo(base, "", strings.Join(updates, ","))
	require.NoError(t, err)
	require.Equal(t, before, base.Marshal())
	requireStable(t, next)
	return next
}

func requireStable(t testing.TB, table *Table) {
	t.Helper()
	require.NoError(t, table.Validate())
	text := string(table.Marshal())
	require.Equal(t, text, string(mustParse(t, text).Marshal()))
}

func requireRefusal(t testing.TB, err, kind error, message string) {
	t.Helper()
	require.ErrorIs(t, err, kind)
	require.ErrorContains(t, err, message)
}

func addSnapshot(snapshot string) string {
	return `{"action":"add-snapshot","snapshot":` + snapshot + `}`
}

func setMain(id int) string {
	return fmt.Sprintf(`{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":%d}`, id)
}

func removeSnapshot(id int) string {
	return fmt.Sprintf(`{"action":"remove-snapshots","snapshot-ids":[%d]}`, id)
}

func addSchema(fields string) string {
	return `{"action":"add-schema","schema":{"type":"struct","schema-id":77,"fields":[` + fields + `]}}`
}

func addSpec(fields string) string {
	return `{"action":"add-spec","spec":{"spec-id":77,"fields":[` + fields + `]}}`
}

func addSortOrder(fields string) string {
	return `{"action":"add-sort-order","sort-order":{"order-id":77,"fields":[` + fields + `]}}`
}

func setProperty(key, text string) string {
	return fmt.Sprintf(`{"action":"set-properties","updates":{%q:%q}}`, key, text)
}

const (
	useAddedSchema = `{"action":"set-current-schema","schema-id":-1}`
	useAddedSpec   = `{"action":"set-default-spec","spec-id":-1}`
	useAddedOrder  = `{"action":"set-default-sort-order","sort-order-id":-1}`
	addKey         = `{"action":"add-encryption-key","encryption-key":{"key-id":"k","encrypted-key-metadata":"a2V5"}}`
)
