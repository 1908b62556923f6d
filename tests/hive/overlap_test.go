package hive

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestATableNeverTakesInTheFilesOfOthers(t *testing.T) {
	l, _ := forked(t)
	warehouse := "file://" + l.Config.Files.Warehouse
	create := func(database, name string) ms.Table {
		table := definition(name)
		table.Database = database
		return table
	}
	iceberg := stack.LocalPath(l.REST("main").CreateTable("sales.ice").MetadataLocation)
	top, err := filepath.Rel(l.Config.Files.Warehouse, iceberg)
	require.NoError(t, err)
	for filepath.Dir(top) != "." {
		top = filepath.Dir(top)
	}
	l.main.Do("create_database", ms.Database{Name: "root", Location: warehouse})
	l.main.Do("create_database", ms.Database{Name: "inner", Location: warehouse + "/outer"})
	l.main.Do("create_table", create("inner", "t"))

	l.main.Throws(ms.InvalidObject, "create_table", create("root", "hive-files"))
	l.main.Throws(ms.InvalidObject, "create_table", create("root", "hive"))
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", create("root", top)), "Iceberg")
	require.Contains(t, l.main.Throws(ms.AlreadyExists, "create_table", create("root", "outer")), "/outer/t")
	l.main.Do("create_table", create("root", "other"))
}

func TestAnExternalTableInTheDirectoryOfADroppedOne(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "dropped")
	table := definition("x")
	table.Type, table.Storage.Location = ms.ExternalTable, l.main.table("t").Storage.Location
	_, err := l.API.Drop(t.Context(), client.DropRequest{Table: "sales.t"})
	require.NoError(t, err)

	l.main.Do("create_table", table)
	l.main.insert("x", "", "a")
	l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
	l.main.sees("x", "a")
}

func TestSharedFilesStayOutOfTheDirectoriesOfOtherRevisions(t *testing.T) {
	l := start(t)
	l.main.Do("create_database", ms.Database{Name: "placed", Location: "file://" + l.Config.Files.Warehouse + "/placed"})
	placed := definition("t")
	placed.Database = "placed"
	l.main.Do("create_table", placed)
	l.main.createAs("t", "a")
	l.createExternal(l.main, "e", "p")
	dev, tag := l.branch("dev"), l.tag("v1")
	l.createExternal(dev, "f", "p")

	for _, test := range []struct {
		on               *engine
		shared, location string
	}{
		{dev, "f", l.main.table("t").Storage.Location},
		{dev, "f", l.main.folder("t", "1")},
		{dev, "f", l.Config.Files.Warehouse + "/placed/t"},
		{l.main, "e", dev.table("t").Storage.Location},
		{l.main, "e", tag.table("t").Storage.Location},
	} {
		created, moved := definition("x"), test.on.table(test.shared)
		created.Storage.Location, moved.Storage.Location = test.location, test.location
		partition := ms.Partition{Database: "sales", Table: test.shared, Values: []string{"1"}, Storage: created.Storage}
		require.Contains(t, test.on.Throws(ms.InvalidObject, "create_table", created), "another revision")
		require.Contains(t, test.on.Throws(ms.InvalidOperation, "alter_table", "sales", test.shared, moved), "another revision")
		require.Contains(t, test.on.Throws(ms.InvalidObject, "add_partition", partition), "another revision")
	}

	alias := definition("alias")
	alias.Type, alias.Storage.Location = ms.ExternalTable, dev.table("t").Storage.Location
	require.Contains(t, dev.Throws(ms.InvalidObject, "create_table", alias), "directory of another table")
}

// PyIceberg writes the first metadata file without asking whether the name is free.
func TestAnIcebergTableInTheDirectoryOfARenamedOne(t *testing.T) {
	l := start(t)
	l.main.createAs("t", "a")
	folder := l.main.folder("t", "")
	l.branch("dev").rename("t", "u")
	l.merge("dev")

	content, err := os.ReadFile(stack.LocalPath(l.REST("dev").CreateTable("sales.model").MetadataLocation))
	require.NoError(t, err)
	first := folder + "/metadata/00000-x.metadata.json"
	require.NoError(t, os.MkdirAll(filepath.Dir(first), 0o777))
	require.NoError(t, os.WriteFile(first, content, 0o666))
	table := definition("t")
	table.Parameters = map[string]string{"table_type": "ICEBERG", "metadata_location": "file://" + first}
	l.main.Do("create_table", table)
	write(t, folder+"/data", "iceberg")

	l.main.sees("u", "a")
	require.FileExists(t, first)
	require.Equal(t, []string{"iceberg"}, rowsIn(t, folder+"/data"))
}

func TestABranchDoesNotReuseTheFolderOfAMergedPartition(t *testing.T) {
	l := start(t)
	l.createExternal(l.main, "t", "p")
	dev := l.branch("dev")
	dev.insert("t", "1", "a")
	l.merge("dev")
	dev.Do("drop_partition", "sales", "t", []string{"1"}, true)
	require.Contains(t, dev.Throws(ms.Meta, "get_partition", "sales", "t", []string{"1"}), "shared")
	dev.Throws(ms.NoSuchObject, "get_partition", "sales", "t", []string{"2"})
}

func TestABranchDoesNotReuseTheFolderOfAMergedTable(t *testing.T) {
	l := start(t)
	dev := l.branch("dev")
	external := definition("t")
	external.Type = ms.ExternalTable
	dev.Do("create_table", external)
	dev.insert("t", "", "a")
	l.merge("dev")
	dev.Do("drop_table", "sales", "t", true)
	for _, table := range []ms.Table{definition("t"), external} {
		require.Contains(t, dev.Throws(ms.InvalidObject, "create_table", table), "on main")
	}
	l.main.sees("t", "a")
}

func TestAPartitionInAFolderOfAnotherNameConflictsToo(t *testing.T) {
	for _, dropsOnMain := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			l := start(t)
			l.main.create("t", "p")
			l.main.Do("add_partition", ms.Partition{
				Database: "sales", Table: "t", Values: []string{"1"}, Storage: ms.Storage{Location: l.main.folder("t", "") + "/2024/01"},
			})
			dropper, writer := l.branch("dev"), l.main
			if dropsOnMain {
				dropper, writer = writer, dropper
			}
			dropper.Do("drop_partition", "sales", "t", []string{"1"}, true)
			write(t, writer.folder("t", "")+"/2024/01", "a")
			l.requireConflict("dev", "the partition p=1")
		})
	}
}
