package hive

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func (l *lake) createExternal(on *engine, name string, keys ...string) string {
	table := definition(name, keys...)
	table.Type, table.Storage.Location = ms.ExternalTable, "file://"+l.Config.Files.Warehouse+"/external/"+name
	on.Do("create_table", table)
	return table.Storage.Location
}

func TestASharedTableGetsNewPartitionsOnABranch(t *testing.T) {
	l := start(t)
	location := l.createExternal(l.main, "t", "p")
	l.main.insert("t", "1", "a")
	dev := l.branch("dev")
	dev.insert("t", "2", "b")
	dev.alter("t", addColumn("x"))
	dev.sees("t", "a", "b")
	require.Equal(t, []string{"a"}, rowsIn(t, location))

	require.Contains(t, dev.Throws(ms.Meta, "get_partition", "sales", "t", []string{"1"}), "shared")
	dev.Do("get_partition", "sales", "t", []string{"2"})
	l.merge("dev")
	l.main.sees("t", "a", "b")
	require.Equal(t, location, l.main.table("t").Storage.Location)
	dev.Throws(ms.Meta, "get_partitions_ps_with_auth", "sales", "t", []string{"2"}, all)

	l.main.Do("drop_partition", "sales", "t", []string{"1"}, true)
	l.main.Do("drop_table", "sales", "t", true)
	dev.sees("t", "a", "b")
}

func TestAnUnpartitionedSharedTableStaysAtHome(t *testing.T) {
	l := start(t)
	dev := l.branch("dev")
	l.createExternal(dev, "t")
	dev.insert("t", "", "a")
	l.merge("dev")
	l.main.sees("t", "a")
	for _, away := range []*engine{dev, l.tag("v1")} {
		require.Contains(t, away.Throws(ms.Meta, "get_table", "sales", "t"), "tarn.files.unguarded=true")
	}
	l.main.alter("t", func(table *ms.Table) { table.Parameters["tarn.files.unguarded"] = "true" })
	l.on("v1").sees("t", "a")
}

func TestRESTLeavesHiveTablesAlone(t *testing.T) {
	l := start(t)
	l.main.create("t")
	rest := l.REST("main")
	require.JSONEq(t, `{"identifiers":[],"next-page-token":null}`, string(rest.Do(http.MethodGet, stack.NamespacePath("sales")+"/tables", nil).OK().Body))
	for _, method := range []string{http.MethodGet, http.MethodDelete} {
		rest.Do(method, stack.TablePath("sales.t"), nil).Fails(http.StatusNotFound, "NoSuchTableException", "Hive table")
	}
	rest.Do(http.MethodPost, stack.NamespacePath("sales")+"/tables", stack.Object{"name": "t", "schema": stack.Schema()}).
		Fails(http.StatusConflict, "AlreadyExistsException", "sales.t")
}

func TestACIDIsRefused(t *testing.T) {
	l := start(t)
	table := definition("t")
	table.Parameters = map[string]string{"transactional": "TRUE"}
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", table), "ACID")
	l.main.create("t")
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales", "t", table), "ACID")
	require.Contains(t, l.main.Throws(ms.UnknownMethod, "open_txns", ms.Fields{int32(1), "user", "host"}), "ACID")
}

func TestATruncateLeavesNoRowOrIsRefused(t *testing.T) {
	l := start(t)
	l.main.create("t", "p")
	l.main.insert("t", "a", "1")
	outside := l.Config.Files.Warehouse + "/outside"
	write(t, outside, "2")
	l.main.Do("add_partition", ms.Partition{Database: "sales", Table: "t", Values: []string{"b"}, Storage: ms.Storage{Location: outside}})
	require.Contains(t, l.main.Throws(ms.Meta, "truncate_table", "sales", "t"), "cannot be truncated whole")
	for _, name := range []string{"p=b", "nonsense"} {
		require.Contains(t, l.main.Throws(ms.Meta, "truncate_table", "sales", "t", []string{"p=a", name}), "not all of those")
	}
	l.main.sees("t", "1", "2")
}

func TestATagRefusesSharedFilesThatAreNewerThanIt(t *testing.T) {
	l := start(t)
	table := definition("t", "p")
	table.Type, table.Storage.Location = ms.ExternalTable, "file://"+l.Config.Files.Warehouse+"/external/t"
	table.Storage.SerDe.Library = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
	l.main.Do("create_table", table)
	insert := func(value string, rows ...string) {
		write(t, l.main.folder("t", value), rows...)
		storage := table.Storage
		storage.Location = ""
		l.main.Do("add_partition", ms.Partition{Database: "sales", Table: "t", Values: []string{value}, Storage: storage})
	}
	insert("1", "a")
	insert("2", "b")
	tag := l.tag("v1")
	writeLater := func(value string) {
		path, later := l.main.folder("t", value)+"/part-late", time.Now().Add(time.Second)
		require.NoError(t, os.WriteFile(path, []byte("late"), 0o666))
		require.NoError(t, os.Chtimes(path, later, later))
	}
	export := func() error {
		settings := client.ExportSettings{Revision: "v1", To: l.Config.Files.Warehouse + "/exports"}
		_, err := l.API.Export(t.Context(), client.ExportRequest{ExportSettings: settings})
		return err
	}
	insert("3")
	writeLater("3")
	tag.sees("t", "a", "b")
	require.NoError(t, export())

	writeLater("1")
	const refusal = "no longer has the rows of the tag v1"
	require.Contains(t, tag.Throws(ms.Meta, "get_partitions", "sales", "t", all), refusal)
	require.ErrorContains(t, export(), refusal)
	require.NoError(t, os.Chtimes(l.main.folder("t", "1")+"/part-late", time.Now(), time.Now()))
	l.Tag("later", "v1")
	require.Contains(t, l.on("later").Throws(ms.Meta, "get_partitions", "sales", "t", all), "no longer has the rows")
	tag.Do("get_partitions_by_names", "sales", "t", []string{"p=2"})
	l.main.alter("t", func(table *ms.Table) { table.Parameters["tarn.files.unguarded"] = "true" })
	tag.sees("t", "a", "b", "late")
}
