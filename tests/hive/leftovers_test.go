package hive

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestANewTableDoesNotTakeInTheFilesOfADroppedOne(t *testing.T) {
	external := definition("t")
	external.Type = ms.ExternalTable
	for name, createAndDrop := range map[string]func(*lake){
		"external": func(l *lake) {
			l.main.Do("create_table", external)
			l.main.insert("t", "", "old")
			l.main.Do("drop_table", "sales", "t", true)
		},
		"dropped by a merge": func(l *lake) {
			l.main.Do("create_table", external)
			l.main.insert("t", "", "old")
			l.branch("dev")
			_, err := l.API.Drop(l.t.Context(), client.DropRequest{Table: "sales.t", Branch: "dev"})
			require.NoError(l.t, err)
			l.merge("dev")
		},
		"without its data": func(l *lake) {
			l.main.createAs("t", "old")
			l.main.Do("drop_table", "sales", "t", false)
		},
		"made shared": func(l *lake) {
			l.main.createAs("t", "old")
			l.share("t")
			l.main.Do("drop_table", "sales", "t", true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			createAndDrop(l)
			folder := l.outside("hive/main/sales.db/t")
			shared := definition("t")
			shared.Parameters = map[string]string{"tarn.files": "shared"}
			for _, table := range []ms.Table{definition("t"), shared} {
				l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
				require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", table), "external or dropped table")
			}
			require.Equal(t, []string{"old"}, rowsIn(t, folder))

			require.NoError(t, os.Rename(folder, l.outside("moved")))
			l.main.createAs("t", "new")
			l.main.sees("t", "new")
		})
	}
}

func TestANewTableDoesNotTakeInOldFiles(t *testing.T) {
	l := start(t)
	folder := l.outside("hive/main/sales.db/t")
	write(t, folder, "old")
	paths, err := filepath.Glob(folder + "/*")
	require.NoError(t, err)
	for _, path := range paths {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -2)))
	}
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", definition("t")), "before this statement")
}

// An import from a REST catalog gives a namespace such a location.
func TestANewTableDoesNotTakeInTheFilesOfAnotherCatalog(t *testing.T) {
	l := start(t)
	database := stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales")
	database.Location = "file://" + l.outside("theirs")
	l.main.Do("alter_database", "sales", database)
	write(t, l.outside("theirs/t"), "theirs")

	l.main.Throws(ms.NoSuchObject, "get_table", "sales", "t")
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", definition("t")), "before this statement")
	l.main.createAs("u", "ours")
	l.main.sees("u", "ours")
}

func TestTheRowsOfADroppedSharedPartitionDoNotComeBack(t *testing.T) {
	l := start(t)
	table := definition("t", "p")
	table.Parameters = map[string]string{"tarn.files": "shared"}
	l.main.Do("create_table", table)
	l.main.insert("t", "1", "deleted")
	l.main.Do("drop_partition", "sales", "t", []string{"1"}, true)

	partition := ms.Partition{Database: "sales", Table: "t", Values: []string{"1"}}
	require.Contains(t, l.main.Throws(ms.InvalidObject, "add_partition", partition), "dropped partition")
	l.main.overwrite("t", "1", "new")
	l.main.Do("add_partition", partition)
	l.main.sees("t", "new")
}
