package exports

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const orcSerDe = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"

// hiveTable makes a table of sales that is partitioned by day, and returns its directory on main.
func (l *lake) hiveTable(name string, change func(*ms.Table), days ...string) string {
	l.t.Helper()
	main := l.Thrift("main")
	table := ms.Table{
		Database: "sales", Name: name, PartitionKeys: []ms.Column{{Name: "day", Type: "string"}},
		Storage: ms.Storage{Columns: []ms.Column{{Name: "row", Type: "string"}}, SerDe: ms.SerDe{Library: orcSerDe}},
	}
	change(&table)
	main.Do("create_table", table)
	storage := table.Storage
	storage.Location = ""
	for _, day := range days {
		main.Do("add_partition", ms.Partition{Database: "sales", Table: name, Values: []string{day}, Storage: storage})
	}
	return stack.LocalPath(stack.Ask[ms.Table](main, "get_table", "sales", name).Storage.Location)
}

func asItIs(*ms.Table) {}

func put(t *testing.T, path, row string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(row), 0o666))
}

// seesFiles reads a Hive table's export, in which each file holds one row.
func (l *lake) seesFiles(name string, want ...string) {
	l.t.Helper()
	var rows []string
	l.eachLink(name, func(path string, values []string) {
		row, err := os.ReadFile(path)
		require.NoError(l.t, err)
		rows = append(rows, string(row)+"/"+values[0])
	})
	require.ElementsMatch(l.t, want, rows)
}

func TestAHiveTableIsRecordedFirstAndOutlivesAnOverwrite(t *testing.T) {
	l := start(t)
	dir := l.hiveTable("clicks", asItIs, "mon", "tue", "empty")
	for path, row := range map[string]string{
		"day=mon/a": "1", "day=tue/b": "2", "day=mon/_metadata": "hidden", "day=mon/.cache/c": "hidden", "day=mon/blank": "", "day=unknown/d": "in no partition",
	} {
		put(t, dir+"/"+path, row)
	}
	export := l.export()
	require.Equal(t, l.Head("main").ID, export.Commit)
	require.Contains(t, export.Notes[0], "first recorded")
	require.Equal(t, orcSerDe, l.registered("clicks").Storage.SerDe.Library)

	require.NoError(t, os.RemoveAll(dir+"/day=mon"))
	put(t, dir+"/day=mon/a", "33")
	l.seesFiles("clicks", "1/mon", "2/tue")
	require.Equal(t, 1, l.export().Tables[0].WrittenManifests)
	l.seesFiles("clicks", "33/mon", "2/tue")
}

func TestASharedTableIsListedEachTime(t *testing.T) {
	l := start(t)
	dir := l.hiveTable("logs", func(table *ms.Table) {
		table.Type, table.Storage.Location = ms.ExternalTable, l.Config.Files.Warehouse+"/logs"
	}, "mon")
	put(t, dir+"/day=mon/a", "1")
	require.Contains(t, l.export().Tables[0].Notes[0], "not versioned")
	put(t, dir+"/day=mon/b", "2")
	l.export()
	l.seesFiles("logs", "1/mon", "2/mon")
	l.refused("the destination is in its folder", func(r *client.ExportRequest) { r.To, r.HMS = dir+"/day=mon/x", "" })
}

func TestHiveTablesThatLinksWouldMisreadAreRefused(t *testing.T) {
	l := start(t)
	l.hiveTable("fine", asItIs)
	l.hiveTable("text", func(table *ms.Table) { table.Storage.SerDe.Library = "LazySimpleSerDe" })
	l.hiveTable("hudi", func(table *ms.Table) { table.Storage.InputFormat = "org.apache.hudi.hadoop.HoodieParquetInputFormat" })
	l.hiveTable("unrepaired", func(table *ms.Table) { table.Parameters = map[string]string{"spark.sql.sources.provider": "orc"} })
	l.hiveTable("injected", func(table *ms.Table) { table.Storage.Columns[0].Type = "int); DROP TABLE x; --" })
	put(t, l.hiveTable("nested", asItIs, "mon")+"/day=mon/HIVE_UNION_SUBDIR_1/a", "1")
	l.hiveTable("retyped", asItIs, "mon")
	retyped := stack.Ask[ms.Table](l.Thrift("main"), "get_table", "sales", "retyped")
	retyped.Storage.Columns[0].Name = "other"
	l.Thrift("main").Do("alter_table", "sales", "retyped", retyped)

	var excluded []string
	message := l.refused("cannot export 6 tables")
	for name, cause := range map[string]string{
		"text": "neither Parquet nor ORC", "hudi": "Hudi", "unrepaired": "MSCK REPAIR", "injected": "row", "nested": "in a subfolder", "retyped": "other columns",
	} {
		require.Regexp(t, "sales."+name+": .*"+cause, message)
		excluded = append(excluded, "sales."+name)
	}
	require.Empty(t, l.exported())
	exclude := func(r *client.ExportRequest) { r.Exclude = excluded }
	l.refused("lack its partition columns", exclude, func(r *client.ExportRequest) { r.Unpartitioned = true })
	require.Len(t, l.export(exclude).Tables, 1)
}
