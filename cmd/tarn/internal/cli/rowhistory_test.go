package cli_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// serveRows has the row 1 of db.t changed in one way on main, and in another on dev.
func serveRows(t *testing.T) (main *stack.Rows) {
	isolate(t)
	serve(t)
	s := stack.Connect(t, os.Getenv("TARN_SERVER"))
	s.REST("main").CreateNamespace("db")
	main = s.Rows("main", "db.t").Create("id long, v string").Append(`{"id":1,"v":"a"},{"id":2,"v":"a"}`)
	s.Branch("dev", "main")
	s.Rows("dev", "db.t").Delete(1).Append(`{"id":1,"v":"dev"},{"id":3,"v":"dev"}`)
	return main.Delete(1).Append(`{"id":1,"v":"main"}`)
}

func TestDiffAndBlameShowRows(t *testing.T) {
	serveRows(t)
	const diff = "tarn diff main dev --table db.t --rows"
	require.Equal(t, "~ id=1: v \"a\" -> \"dev\"\n+ id=3, v=\"dev\"\n1 row added, 0 removed, 1 changed\n", succeed(t, diff+" --merge-base --key id"))
	require.Regexp(t, `^2 rows added, 1 removed, 0 changed\nThe table has no key`, succeed(t, diff+" --limit 0"))
	require.Contains(t, succeed(t, diff+" --where 'id = 2' --json"), `"rows": []`)

	require.Regexp(t, `^commit +author +time +id +v\nID +\S+ +TIME +1 +dev\nand 2 more rows`, masked(succeed(t, "tarn blame db.t --where 'id > 0' --at dev -n 1")))
	var rows []client.BlamedRow
	require.NoError(t, json.Unmarshal([]byte(succeed(t, "tarn blame db.t --where 'id = 1' --json")), &rows))
	require.Contains(t, succeed(t, "tarn log -n 1"), rows[0].Commit)
	require.Equal(t, "[]\n", succeed(t, "tarn blame db.t --where 'id = 3' --json"))
}

func TestAPreferenceSettlesTheRowsThatAConflictShows(t *testing.T) {
	main := serveRows(t)
	require.Regexp(t, `(?s)1 conflicting row:\n    id=1: .*base    v="a"\n      source  v="dev"\n      target  v="main"\n.*\[exit 3\]`,
		run(t, "tarn merge dev --key db.t=id"))
	succeed(t, "tarn merge dev --key ' db.t = id ' --prefer 'db.t = target'")
	require.Equal(t, []string{"1 main", "2 a", "3 dev"}, main.Read("id", "v"))
}

func TestTheFlagsAboutRowsAreCheckedAndCompleted(t *testing.T) {
	isolate(t)
	serve(t)
	rest := stack.Connect(t, os.Getenv("TARN_SERVER")).REST("main")
	rest.CreateNamespace("db")
	rest.CreateTable("db.t")
	for line, want := range map[string]string{
		"tarn diff main main --rows":                     "--rows needs --table",
		"tarn diff main main --where x":                  "--where needs --rows",
		"tarn diff main main --table db.t --rows --stat": "--limit 0",
		"tarn blame db.t":                                `"where" not set`,
		"tarn merge main --key id":                       "expected NS.T=COL",
		"tarn revert main --key db.t=a,,b":               "expected NS.T=COL",
		"tarn merge main --key db.t=a --key db.t=b":      "already given",
		"tarn cherry-pick main --prefer db.t=mine":       "or NS.T=both",
	} {
		require.Regexp(t, `(?s)`+want+`.*\[exit 2\]`, run(t, line))
	}
	require.Regexp(t, `^db.t=\n:6\n`, run(t, "tarn __complete revert main~1..main --key d"))
	require.Regexp(t, `^db.t=both\n:4\n`, run(t, "tarn __complete request merge 7 --prefer db.t=b"))
}
