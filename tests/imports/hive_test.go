package imports

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

// hiveFixture has a server that may use the empty folder old, and a connection to its main.
type hiveFixture struct {
	fixture
	old  string
	main *stack.Thrift
}

func newHiveFixture(t *testing.T) hiveFixture { return newHiveFixtureFor(t, t.TempDir()) }

func newHiveFixtureFor(t *testing.T, old string) hiveFixture {
	server := stack.Start(t, stack.Config{Files: files.Config{Allowed: []string{old}}})
	return hiveFixture{fixture{t: t, server: server}, old, server.Thrift("main")}
}

func toJSON(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

var textStorage = metastore.Storage{Columns: []metastore.Column{{Name: "id", Type: "int"}}, InputFormat: "text"}

// hiveTable is s.NAME, with a partition for each day.
func (f hiveFixture) hiveTable(name string, days ...string) client.ImportEntry {
	table := metastore.Table{Type: metastore.ManagedTable, Storage: textStorage, PartitionKeys: []metastore.Column{{Name: "day", Type: "int"}}}
	table.Storage.Location = f.old + "/" + name
	entry := client.ImportEntry{
		Kind: "table", Path: []string{"s", name}, Format: "hive", Definition: toJSON(table), Storages: []json.RawMessage{toJSON(textStorage)},
	}
	for _, day := range days {
		entry.Partitions = append(entry.Partitions, client.ImportPartition{Values: []string{day}, Location: table.Storage.Location + "/day=" + day})
	}
	return entry
}

func (f hiveFixture) altered(entry client.ImportEntry, alter func(*metastore.Table)) client.ImportEntry {
	table := metastore.Table{Parameters: map[string]string{}}
	require.NoError(f.t, json.Unmarshal(entry.Definition, &table))
	alter(&table)
	entry.Definition = toJSON(table)
	return entry
}

func (f hiveFixture) run(branch, source string, entries ...client.ImportEntry) client.ImportResult {
	result, err := f.server.API.Import(f.t.Context(), client.ImportRequest{Branch: branch, Source: source, Entries: entries})
	require.NoError(f.t, err)
	return result
}

func days(at *stack.Thrift, table string) string {
	return strings.Join(stack.Ask[[]string](at, "get_partition_names", "s", table, int16(-1)), " ")
}

func (f hiveFixture) partition(table, day string) metastore.Partition {
	return stack.Ask[metastore.Partition](f.main, "get_partition", "s", table, []string{day})
}

func (f hiveFixture) setProperty(name, key, value string) {
	table := stack.Ask[metastore.Table](f.main, "get_table", "s", name)
	table.Parameters = map[string]string{key: value}
	f.main.Do("alter_table", "s", name, table)
}

func TestHiveTablesArriveSharedAndTouchNoFile(t *testing.T) {
	f := newHiveFixture(t)
	entry := f.hiveTable("t", "1", "2", "3")
	orc := metastore.Storage{InputFormat: "orc", SerDe: metastore.SerDe{Parameters: map[string]string{"path": ""}}}
	entry.Storages = append(entry.Storages, toJSON(orc), toJSON(metastore.Storage{}))
	entry.Partitions[1].Storage, entry.Partitions[1].Location, entry.Partitions[2].Storage = 1, f.old+"/moved", 2
	require.Equal(t, &client.ImportedPartitions{Total: 3, Added: 3}, f.run("main", "old", entry).Added[0].Partitions)

	require.Equal(t, f.old+"/t", stack.Ask[metastore.Table](f.main, "get_table", "s", "t").Storage.Location)
	moved, bare := f.partition("t", "2").Storage, f.partition("t", "3").Storage
	require.Equal(t, []string{"orc", f.old + "/moved", f.old + "/moved"}, []string{moved.InputFormat, moved.Location, moved.SerDe.Parameters["path"]})
	require.Equal(t, []string{"text", f.old + "/t/day=3"}, []string{bare.InputFormat, bare.Location})
	require.Equal(t, textStorage.Columns, moved.Columns)
	made, err := os.ReadDir(f.old)
	require.NoError(t, err)
	require.Empty(t, made)

	f.server.Branch("dev", "main")
	require.Contains(t, f.server.Thrift("dev").Throws(metastore.Meta, "get_partition", "s", "t", []string{"1"}), "shared with other revisions")
	require.NoError(t, os.WriteFile(f.old+"/t", nil, 0o600))
	f.main.Do("drop_table", "s", "t", true)
	require.FileExists(t, f.old+"/t")
}

func TestWhatAnImportStoresIsPinned(t *testing.T) {
	f := newHiveFixtureFor(t, "file:/old")
	f.run("main", "old", f.hiveTable("t", "1"))
	reader, err := f.server.Catalog.Read(f.server.Context(), catalog.Server, versioning.Revision{})
	require.NoError(t, err)
	entry, err := reader.Get(t.Context(), catalog.Table, catalog.Name{"s", "t"})
	require.NoError(t, err)
	require.True(t, entry.IsForeign)
	require.Equal(t, "6c7a0b1e-f7ef-5339-a4eb-15540b7026b1 928949711082c1bc8945f907888fc9cf.679da014679ed8478d3546f5272ba01f.d090ca88f35dbbe9e3343788282cc26e",
		entry.ID+" "+entry.Imported)
}

func TestAHiveRerunNeverOverwritesTarnsChanges(t *testing.T) {
	f := newHiveFixture(t)
	source, want := map[string]client.ImportEntry{}, map[string]string{}
	for _, name := range []string{"neither", "source", "tarn", "both", "alike", "analyzed", "counted", "renamed", "dropped"} {
		source[name], want["s."+name] = f.hiveTable(name, "1", "2"), "added"
	}
	rerun := func() {
		t.Helper()
		f.expect(want, slices.Collect(maps.Values(source))...)
	}
	rerun()

	f.main.Do("drop_partition", "s", "tarn", []string{"1"}, false)
	f.setProperty("both", "team", "ops")
	f.main.Do("append_partition", "s", "alike", []string{"3"})
	f.setProperty("analyzed", "numRows", "7")
	analyzed := f.partition("analyzed", "1")
	analyzed.Parameters = map[string]string{"numRows": "7"}
	f.main.Do("alter_partition", "s", "analyzed", analyzed)
	renamed := stack.Ask[metastore.Table](f.main, "get_table", "s", "renamed")
	renamed.Name = "other"
	f.main.Do("alter_table", "s", "renamed", renamed)

	source["source"] = f.hiveTable("source", "2", "3")
	for _, name := range []string{"both", "alike", "analyzed"} {
		source[name] = f.hiveTable(name, "1", "2", "3")
	}
	for _, name := range []string{"counted", "tarn"} {
		source[name].Partitions[1].Parameters = map[string]string{"numRows": "9"}
	}
	delete(source, "dropped")
	want = map[string]string{
		"s.neither": "unchanged: $", "s.source": "updated", "s.tarn": "unchanged: .*Tarn only", "s.both": "skipped: .*both", "s.alike": "updated",
		"s.analyzed": "updated", "s.counted": "updated", "s.renamed": "skipped: .* as s.other", "s.dropped": "gone",
	}
	rerun()
	for name, outcome := range want {
		want[name] = strings.Replace(outcome, "updated", "unchanged: $", 1)
	}
	f.setProperty("neither", "numRows", "5")
	rerun()

	for name, partitions := range map[string]string{"source": "day=2 day=3", "tarn": "day=2", "both": "day=1 day=2", "analyzed": "day=1 day=2 day=3"} {
		require.Equal(t, partitions, days(f.main, name), name)
	}
	require.Equal(t, "9", f.partition("counted", "2").Parameters["numRows"])
}

func TestTheReportCountsPartitions(t *testing.T) {
	f := newHiveFixture(t)
	f.run("main", "old", f.hiveTable("t", "1", "2", "3"))
	next := f.hiveTable("t", "2", "3", "4", "5")
	next.Partitions[0].Location += "-rewritten"
	require.Equal(t, &client.ImportedPartitions{Total: 4, Added: 2, Changed: 1, Dropped: 1}, f.run("main", "old", next).Updated[0].Partitions)
	require.Equal(t, &client.ImportedPartitions{Total: 4}, f.run("main", "old", next).Unchanged[0].Partitions)

	remade := f.altered(f.hiveTable("t"), func(table *metastore.Table) { table.PartitionKeys = nil })
	require.Equal(t, &client.ImportedPartitions{Dropped: 4}, f.run("main", "old", remade).Updated[0].Partitions)
}

func TestOneImportOnTwoBranchesMerges(t *testing.T) {
	f := newHiveFixture(t)
	f.server.Branch("dev", "main")
	function := client.ImportEntry{Kind: "function", Path: []string{"s", "t"}, Format: "hive", Definition: toJSON(metastore.Function{Class: "a.B"})}
	f.run("main", "old", f.hiveTable("t", "1"), function)
	f.run("dev", "old", f.hiveTable("t", "1"), function)
	merge := func() {
		f.server.Do(http.MethodPost, "/api/v1/merge", client.MergeRequest{Source: "dev", Target: "main"}).OK()
	}
	merge()
	f.run("dev", "old", f.hiveTable("t", "1", "2"), function)
	merge()
	require.Equal(t, "day=1 day=2", days(f.main, "t"))
	result := f.run("main", "old", f.hiveTable("t", "1", "2", "3"))
	require.Len(t, result.Updated, 1)
	require.Equal(t, "function", result.Gone[0].Kind)
}

func TestAnotherSourcesTableDoesNotReplaceOneOfItsName(t *testing.T) {
	f := newHiveFixture(t)
	f.run("main", "first", f.hiveTable("t", "1"))
	other := f.hiveTable("other", "1")
	other.Path[1] = "t"
	require.Contains(t, f.run("main", "second", other).Skipped[0].Reason, "another source")
	require.Len(t, f.run("main", "first, by another address", f.hiveTable("t", "1", "2")).Updated, 1)
}
