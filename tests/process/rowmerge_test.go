package process

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var devIntoMain = client.MergeRequest{Source: "dev", Target: "main"}

// spilling is a value that a merge does not keep in memory.
var spilling = strings.Repeat("x", 9<<20)

// cellMerge is a merge that a victim is to fail at. dev has set one cell of a row, and main another.
type cellMerge struct {
	*victims
	victim           *server
	value, temporary string
	// head and files are as they were before the merge.
	head  string
	files []string
}

func newCellMerge(t *testing.T, value string) *cellMerge {
	t.Parallel()
	v := &victims{Server: stack.New(t), t: t}
	v.gate, v.url = stack.NewDatabaseGate(t, v.Config.DatabaseURL)
	v.REST("main").CreateNamespace("db")
	main := v.Rows("main", "db.t").Create("id long, a string, b string", "tarn.merge.key", "id")
	main.Append(`{"id":1,"a":"a","b":"b"}, {"id":2,"a":"a","b":"b"}`)
	v.Branch("dev", "main")
	v.Rows("dev", "db.t").Delete(1).Append(fmt.Sprintf(`{"id":1,"a":"%s","b":"b"}`, value))
	main.Delete(1).Append(`{"id":1,"a":"a","b":"main"}`)

	m := &cellMerge{victims: v, value: value, temporary: t.TempDir(), head: v.Head("main").ID, files: v.Files()}
	dir := t.TempDir()
	cmd := serveCommand(t, dir, "--database-url", v.url, "--warehouse", v.Config.Files.Warehouse, "--hms-listen", "off")
	cmd.Env = append(cmd.Env, "TMPDIR="+m.temporary)
	m.victim = launch(t, dir, cmd)
	return m
}

// requireRecovery requires that nothing has changed, that the merge now works, and that a collection then removes just
// what the failed one has left. It returns those strays.
func (m *cellMerge) requireRecovery(api *client.Client) (strays []string) {
	require.Equal(m.t, m.head, m.Head("main").ID)
	strays = without(m.Files(), m.files)
	left, err := os.ReadDir(m.temporary)
	require.NoError(m.t, err)
	require.Empty(m.t, left)

	_, err = api.Merge(m.t.Context(), devIntoMain)
	require.NoError(m.t, err)
	needed := without(m.Files(), strays)
	done, err := m.API.Collect(m.t.Context(), client.CollectRequest{GraceSeconds: new(int64), Confirm: true})
	require.NoError(m.t, err)
	require.Equal(m.t, client.CollectionDone, done.State, done.Error)
	require.Equal(m.t, needed, m.Files())
	rows := m.Rows("main", "db.t").Read("id", "b", "a")
	require.True(m.t, slices.Equal([]string{"1 main " + m.value, "2 b a"}, rows), "%.40q", rows)
	return strays
}

func without(paths, others []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(others, path) })
}

func TestAKillBeforeARowMergeCommitsLeavesOnlyGarbage(t *testing.T) {
	m := newCellMerge(t, spilling)
	reached, cut := m.gate.Hold("Merge dev into main", 0)
	ended := make(chan error, 1)
	go func() {
		_, err := m.victim.API.Merge(t.Context(), devIntoMain)
		ended <- err
	}()
	select {
	case <-reached:
	case err := <-ended:
		require.FailNow(t, "the merge has ended before its commit", "%v", err)
	}
	m.kill(m.victim)
	cut()
	require.Error(t, <-ended)

	strays := m.requireRecovery(m.start().API)
	require.Contains(t, strings.Join(strays, " "), "/data/merged-")
}

func TestARowMergeNamesATemporaryFolderThatItCannotWrite(t *testing.T) {
	m := newCellMerge(t, spilling)
	require.NoError(t, os.Remove(m.temporary)) // unlike permissions, that stops root too

	m.victim.Do("POST", "/api/v1/merge", devIntoMain).Fails(503, "unavailable", "its temporary folder "+m.temporary)

	require.NoError(t, os.Mkdir(m.temporary, 0o700))
	require.Empty(t, m.requireRecovery(m.victim.API))
}
