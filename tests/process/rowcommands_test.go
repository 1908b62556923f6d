package process

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// divergedRows has the row 1 of db.t changed in one way on main, and in another on dev. tarn runs the words of a
// line and then some arguments, requires an exit status, and returns what was printed.
func divergedRows(t *testing.T) (s *stack.Server, tarn func(status int, line string, args ...string) string) {
	t.Parallel()
	s = stack.New(t)
	s.REST("main").CreateNamespace("db")
	main := s.Rows("main", "db.t").Create("id long, v string").Append(`{"id":1,"v":"a"},{"id":2,"v":"a"}`)
	s.Branch("dev", "main")
	s.Rows("dev", "db.t").Delete(1).Append(`{"id":1,"v":"dev"},{"id":3,"v":"dev"}`)
	main.Delete(1).Append(`{"id":1,"v":"main"}`)
	return s, func(status int, line string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), stack.Program, slices.Concat(strings.Fields(line), args)...)
		cmd.Env = append(environment(), "TARN_SERVER="+s.URL, "TARN_BRANCH=main")
		output, err := cmd.CombinedOutput()
		require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v: %s", err, output)
		return string(output)
	}
}

func TestDiffAndBlameShowRows(t *testing.T) {
	s, tarn := divergedRows(t)
	const diff = "diff main dev --table db.t --rows"
	require.Equal(t, "~ id=1: v \"a\" -> \"dev\"\n+ id=3, v=\"dev\"\n1 row added, 0 removed, 1 changed\n", tarn(0, diff+" --merge-base --key id"))
	require.Regexp(t, `^2 rows added, 1 removed, 0 changed\nThe table has no key`, tarn(0, diff+" --limit 0"))
	require.Contains(t, tarn(0, diff+" --json --where", "id = 2"), `"rows": []`)

	require.Regexp(t, `^commit +author +time +id +v\n`+s.Head("dev").ID[:12]+` .* UTC +1 +dev\nand 2 more rows`, tarn(0, "blame db.t --at dev -n 1 --where", "id > 0"))
	var rows []client.BlamedRow
	require.NoError(t, json.Unmarshal([]byte(tarn(0, "blame db.t --json --where", "id = 1")), &rows))
	require.Equal(t, s.Head("main").ID, rows[0].Commit)
	require.Equal(t, "[]\n", tarn(0, "blame db.t --json --where", "id = 3"))
}

func TestARowDiffShowsTheValuesOfDroppedColumns(t *testing.T) {
	s, tarn := divergedRows(t)
	rows := s.Rows("main", "db.u").Create("id long, n long, old string, v string")
	rows.Append(`{"id":1,"n":1,"old":"x","v":"a"},{"id":2,"n":1,"old":"y","v":"b"},{"id":3,"n":1,"old":"z","v":"c"}`)
	s.Tag("before", "main")
	rows.Alter(func(u *table.UpdateSchema) { u.DeleteColumn([]string{"old"}).DeleteColumn([]string{"v"}) })
	rows.Alter(func(u *table.UpdateSchema) { u.AddColumn([]string{"v"}, iceberg.PrimitiveTypes.String, "", false, nil) })
	rows.Delete(1).Delete(2).Append(`{"id":2,"n":2}`)
	require.Equal(t, `- id=1, n=1, v=NULL, old="x", v (dropped)="a"
~ id=2: n 1 -> 2, old "y" -> no column, v (dropped) "b" -> no column
0 rows added, 1 removed, 1 changed
`, tarn(0, "diff before main --table db.u --rows --key id"))
}

func TestAPreferenceSettlesTheRowsThatAConflictShows(t *testing.T) {
	s, tarn := divergedRows(t)
	require.Regexp(t, `1 conflicting row:\n    id=1: .*\n      base    v="a"\n      source  v="dev"\n      target  v="main"\n`, tarn(3, "merge dev --key db.t=id"))
	require.Contains(t, tarn(0, "merge dev --key db.t=id --prefer db.t=source --dry-run"), "db.t  +2 rows  -1 row\n")
	require.Contains(t, tarn(0, "merge dev", "--key", " db.t = id ", "--prefer", "db.t = Target"), "db.t  +1 row\n")
	require.Equal(t, []string{"1 main", "2 a", "3 dev"}, s.Rows("main", "db.t").Read("id", "v"))
}

func TestATakeSettlesAMergeRequest(t *testing.T) {
	s, tarn := divergedRows(t)
	tarn(0, "request open dev")
	tarn(3, "request merge 1")
	tarn(0, "request merge 1 --take db.t=SOURCE")
	require.Equal(t, []string{"1 dev", "2 a", "3 dev"}, s.Rows("main", "db.t").Read("id", "v"))
}
