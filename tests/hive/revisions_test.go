package hive

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestEveryWayToNameABranch(t *testing.T) {
	l := start(t)
	for _, name := range []string{"a", "b", "c", "Team/d"} {
		l.branch(name).create("only_" + strings.ToLower(name[len(name)-1:]))
	}
	l.main.create("only_main")
	for _, test := range []struct{ listener, user, database, want string }{
		{"main", "", "sales", "only_main"},
		{"main", "", "@hive#SALES", "only_main"},
		{"main", "hive/host@REALM", "sales", "only_main"},
		{"a", "etl", "sales", "only_a"},
		{"a", "etl@b", "sales", "only_b"},
		{"a", "etl@b", "@hive#sales", "only_b"},
		{"a", "etl@b", "@c#sales", "only_c"},
		{"a", "etl@b", "@c#sales@team/d", "only_d"},
		{"a", "etl@b", "@c#sales__team/d", "only_d"},
		{"a", "", "sales__main", "only_main"},
		{"main", "", "sales__" + l.Head("b").ID[:8], "only_b"},
	} {
		c := l.Thrift(test.listener)
		c.Do("set_ugi", test.user, []string{})
		require.Equal(t, []string{test.want}, stack.Ask[[]string](c, "get_all_tables", test.database), test)
	}
}

func TestRepliesKeepTheSpelling(t *testing.T) {
	l := start(t)
	l.main.create("t")
	l.branch("dev")
	table := stack.Ask[ms.Table](l.main.Thrift, "get_table", "Sales__Dev", "T")
	require.Equal(t, "sales__dev", table.Database)
	table.Parameters["a"] = "1"
	l.main.Do("set_ugi", "etl", []string{})
	l.main.Do("alter_table", table.Database, table.Name, table)
	require.Equal(t, "etl", l.Head("dev").Author)
	require.Equal(t, "Change the properties of sales.t", l.Head("dev").Message)
	require.NotContains(t, l.main.table("t").Parameters, "a")

	table.Database = "sales"
	require.Contains(t, l.main.Throws(ms.InvalidOperation, "alter_table", "sales__dev", "t", table), "one branch")
}

func TestADatabaseMayHaveTheMarkInItsName(t *testing.T) {
	l := start(t)
	for _, name := range []string{"sales__old", "other__main", "sales__" + l.Head("main").ID[:4]} {
		l.main.Do("create_database", ms.Database{Name: name})
		require.Contains(t, stack.Ask[[]string](l.main.Thrift, "get_all_databases"), name)
	}
	l.branch("old").create("t")
	require.Empty(t, stack.Ask[[]string](l.main.Thrift, "get_all_tables", "sales__old"))
}

func TestAnUnknownRevisionNeverMeansMain(t *testing.T) {
	l := start(t)
	for _, database := range []string{"sales@nope", "sales__nope"} {
		require.Contains(t, l.main.Throws(ms.NoSuchObject, "get_database", database), `"nope"`)
	}
	require.Contains(t, l.main.Throws(ms.Meta, "get_database", "@nope#sales"), `"nope"`)
	require.Contains(t, l.Thrift("nope").Throws(ms.Meta, "get_all_databases"), `"nope"`)
	for _, user := range []string{"etl@nope", "etl@no pe", "etl@", strings.Repeat("x", 700) + "@main"} {
		l.main.Do("set_ugi", user, []string{})
		l.main.Throws(ms.Meta, "get_database", "sales")
	}
}

func TestATagOrCommitIsReadOnly(t *testing.T) {
	l := start(t)
	l.main.create("t", "p")
	l.main.insert("t", "1", "a")
	head := l.Head("main").ID
	for _, past := range []*engine{l.tag("v1"), l.on(head)} {
		past.sees("t", "a")
		for _, message := range []string{
			past.Throws(ms.InvalidObject, "create_table", definition("u")),
			past.Throws(ms.InvalidOperation, "alter_table", "sales", "t", past.table("t")),
			past.Throws(ms.InvalidObject, "append_partition", "sales", "t", []string{"2"}),
			past.Throws(ms.Meta, "drop_partition", "sales", "t", []string{"1"}, true),
			past.Throws(ms.Meta, "drop_table", "sales", "t", true),
			past.Throws(ms.InvalidOperation, "drop_database", "sales", true, true),
		} {
			require.Contains(t, message, "only a branch takes writes")
		}
		past.overwrite("t", "1", "scribble")
		past.sees("t", "a")
	}
	require.Equal(t, head, l.Head("main").ID)
}

func TestTheDefaultDatabaseIsAlwaysThere(t *testing.T) {
	l := start(t)
	require.DirExists(t, stack.LocalPath(stack.Ask[ms.Database](l.tag("v1").Thrift, "get_database", "default").Location))
	table := definition("t")
	table.Database = "default"
	l.main.Do("create_table", table)
	require.Equal(t, []string{"default", "sales"}, stack.Ask[[]string](l.main.Thrift, "get_all_databases"))
	require.Equal(t, []string{"t"}, stack.Ask[[]string](l.main.Thrift, "get_all_tables", "default"))
}

func TestAViewStoresNoRevision(t *testing.T) {
	l := start(t)
	l.branch("dev")
	const database = "view.catalogAndNamespace.part.1"
	view := ms.Table{Database: "sales__dev", Name: "v", Type: ms.VirtualView, OriginalText: "SELECT * FROM t", Parameters: map[string]string{database: "sales__dev"}}
	l.main.Do("create_table", view)
	require.Equal(t, "sales__dev", stack.Ask[ms.Table](l.main.Thrift, "get_table", "sales__dev", "v").Parameters[database])
	l.merge("dev")
	require.Equal(t, "sales", l.main.table("v").Parameters[database])

	view.OriginalText = "SELECT * FROM sales__dev.t"
	l.main.Do("alter_table", "sales__dev", "v", view)
	l.requireConflict("dev", "names the branch dev")
}
