package imports

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestEveryHiveSkipHasItsReason(t *testing.T) {
	f, elsewhere := newHiveFixture(t), t.TempDir()
	own := metastore.Table{Database: "s", Name: "own", Storage: textStorage}
	f.main.Do("create_database", metastore.Database{Name: "s"})
	f.main.Do("create_table", own)
	entries, want := []client.ImportEntry{f.hiveTable("own")}, map[string]string{"s.own": "skipped: its name is taken"}
	add := func(outcome string, entry client.ImportEntry) {
		entries, want[strings.Join(entry.Path, ".")] = append(entries, entry), outcome
	}
	table := func(name, reason string, alter func(*metastore.Table)) {
		add("skipped: "+reason, f.altered(f.hiveTable(name, "1"), alter))
	}
	at := func(location string) func(*metastore.Table) {
		return func(table *metastore.Table) { table.Storage.Location = location }
	}
	table("hdfs", ".*HDFS is not supported", at("hdfs://localhost/t"))
	table("outside", ".*--allow-location "+elsewhere+",", at(elsewhere))
	table("nowhere", "it has no location", at(""))
	table("relative", ".*location that Tarn cannot use", at("db.public.t"))
	table("working", ".*gives to branches", at(stack.Ask[metastore.Table](f.main, "get_table", "s", "own").Storage.Location))
	table("spark", ".*outside the allowed roots", func(table *metastore.Table) {
		table.Parameters["spark.sql.sources.provider"], table.Storage.SerDe.Parameters = "json", map[string]string{"path": elsewhere}
	})
	table("acid", "Hive ACID", func(table *metastore.Table) { table.Parameters["transactional"] = "true" })
	table("projected", ".*projection", func(table *metastore.Table) { table.Parameters["projection.enabled"] = "true" })
	table("materialized", ".*MATERIALIZED_VIEW", func(table *metastore.Table) { table.Type = metastore.MaterializedView })
	table("keyless", ".*no partition keys", func(table *metastore.Table) { table.PartitionKeys = nil })
	table("huge", ".*the limit is", func(table *metastore.Table) { table.Parameters["schema"] = strings.Repeat("x", 4<<20) })

	partition := func(name, reason string, second client.ImportPartition) {
		entry := f.hiveTable(name, "1")
		entry.Partitions = append(entry.Partitions, second)
		add("skipped: "+reason, entry)
	}
	partition("p_hdfs", "its partition day=2 .*HDFS", client.ImportPartition{Values: []string{"2"}, Location: "hdfs://localhost/t"})
	partition("p_outside", "its partition day=2 is outside", client.ImportPartition{Values: []string{"2"}, Location: elsewhere})
	partition("p_nowhere", "its partition day=2 has no location", client.ImportPartition{Values: []string{"2"}})
	partition("p_twice", ".*day=1 twice", client.ImportPartition{Values: []string{"1"}, Location: f.old})
	for name, values := range map[string][]string{"p_empty": {""}, "p_nul": {"\x00"}, "p_few": nil, "p_long": {strings.Repeat("x", 2000)}} {
		partition(name, "Tarn cannot hold its partition", client.ImportPartition{Values: values, Location: f.old})
	}

	view := func(name, outcome, text, database string) {
		definition := metastore.Table{Type: metastore.VirtualView, OriginalText: text, Parameters: map[string]string{"view.default.database": database}}
		add(outcome, client.ImportEntry{Kind: "view", Path: []string{"s", name}, Format: "hive", Definition: toJSON(definition)})
	}
	view("v_at", "skipped: .*names a revision", "select 1", "s@dev")
	view("v_marked", "skipped: .*taken for a revision", "select 1", "s__dev")
	view("v_blank", "skipped: .*no SQL", "", "s")
	view("v_trino", "skipped: materialized", "/* Presto Materialized View: e30= */", "s")
	view("v_whole", "added", "select 1", "a__b")
	add("added", namespace("a__b", nil))
	f.expect(want, entries...)
	f.expect(map[string]string{"s.t": "skipped: .*twice", "s.v_whole": "gone"}, f.hiveTable("t", "1"), f.hiveTable("t", "2"))
}

func TestBadHiveImportsAreRefused(t *testing.T) {
	server := stack.New(t)
	for fields, message := range map[string]string{
		`"storages":[]`:                                                `"definition" is missing`,
		`"definition":{"store":"anywhere"}`:                            `unknown field "store"`,
		`"definition":{},"storages":[7]`:                               `"storages"`,
		`"definition":{},"storages":[{}],"partitions":[{"storage":1}]`: "partition 0 has the storage 1",
	} {
		body := `{"source":"x","branch":"main","entries":[{"kind":"table","path":["s","t"],"format":"hive",` + fields + `}]}`
		server.Do(http.MethodPost, "/api/v1/import", body).Fails(http.StatusBadRequest, "invalid", message)
	}
}
