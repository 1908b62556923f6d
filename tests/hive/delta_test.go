package hive

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// deltaLake has the Delta table t, with the row a, on main and dev.
type deltaLake struct {
	*lake
	dev *engine
	// handles keeps one for each path, as an engine's cache does.
	handles map[string]*stack.Delta
}

func startDelta(t *testing.T) *deltaLake {
	l := &deltaLake{lake: start(t), handles: map[string]*stack.Delta{}}
	table := l.at(stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales").Location + "/t-" + strings.Repeat("0f", 16))
	table.Insert("a")
	l.main.Do("create_table", table.Definition("sales", "t"))
	l.dev = l.branch("dev")
	return l
}

// startLinkedDelta is startDelta with branches as they are on an object store.
func startLinkedDelta(t *testing.T) *deltaLake {
	l := startDelta(t)
	for _, branch := range []string{"main", "dev"} {
		l.setBranchFiles(branch, "link")
	}
	return l
}

func (l *deltaLake) setBranchFiles(branch, value string) {
	l.REST(branch).Do(http.MethodPost, "/namespaces/sales/properties", stack.Object{"updates": stack.Object{"tarn.branch-files": value}}).OK()
}

func (l *deltaLake) at(location string) *stack.Delta {
	if l.handles[location] == nil {
		l.handles[location] = stack.OpenDelta(l.t, location)
	}
	return l.handles[location]
}

func (l *deltaLake) open(e *engine) *stack.Delta {
	l.t.Helper()
	return l.at(e.table("t").Storage.Location)
}

func (l *deltaLake) sees(e *engine, rows ...string) {
	l.t.Helper()
	require.ElementsMatch(l.t, rows, l.open(e).Rows())
}

func (l *lake) discard(branch string) {
	l.t.Helper()
	_, err := l.API.Sync(l.t.Context(), client.SyncRequest{Revision: branch, Discard: true})
	require.NoError(l.t, err)
}

func TestADeltaMergeExtendsTheLogAndARevertIsOneCommit(t *testing.T) {
	l := startDelta(t)
	session := l.open(l.main)
	require.NotContains(t, l.dev.table("t").Parameters, "location")
	l.open(l.dev).Insert("b")
	l.open(l.dev).Overwrite("c")
	l.sees(l.main, "a")

	l.merge("dev")
	l.sees(l.main, "c")
	require.Equal(t, 2, session.Version())
	session.Vacuum()

	l.revert("main")
	l.sees(l.main, "a")
	require.Equal(t, 3, session.Version())
	require.Empty(t, l.record("main"))

	session.Insert("d")
	l.sees(l.tag("v1"), "a", "d")
	l.open(l.dev).Insert("e")
	l.requireConflict("dev", "cannot be compared") // these files are no Parquet
	_, err := l.tryMerge("dev", client.MergeOptions{Prefer: map[string]client.Side{"sales.t": client.Both}})
	require.NoError(t, err)
	l.sees(l.main, "a", "d", "e")
}

func TestAJobThatMissedARevert(t *testing.T) {
	l := startDelta(t)
	job := l.open(l.main)
	job.Insert("bad")
	l.record("main")
	l.revert("main")
	job.Insert("b")
	l.sees(l.tag("v1"), "a", "b")
	require.Equal(t, []string{"a", "b"}, job.Rows())

	job.Insert("bad")
	l.record("main")
	l.revert("main")
	job.Overwrite("made from bad")
	require.Contains(t, l.main.Throws(ms.Meta, "get_table", "sales", "t"), "more than add rows")
	l.discard("main")
	require.Equal(t, []string{"a", "b"}, job.Rows())
	require.Empty(t, l.record("main"))
}

func TestOnlyWhatADeltaCommitNamesIsRecorded(t *testing.T) {
	l := startDelta(t)
	table := l.open(l.dev)
	for _, name := range []string{"/growing", "/_delta_log/00000000000000000000.crc"} {
		require.NoError(t, os.WriteFile(table.Path+name, []byte("half"), 0o666))
	}
	require.Empty(t, l.record("dev"))
	table.Insert("b")
	l.merge("dev")
	require.NoError(t, os.WriteFile(table.Path+"/growing", []byte("half and the rest"), 0o666))
	l.sees(l.main, "a", "b")
	require.NoFileExists(t, l.open(l.main).Path+"/growing")
}

func TestADeltaFileWithAnAbsolutePathIsReported(t *testing.T) {
	for name, add := range map[string]string{
		"data":   `{"add":{"path":%q}}`,
		"vector": `{"add":{"path":"own","deletionVector":{"storageType":"p","pathOrInlineDv":%q}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			l := startDelta(t)
			table, location := l.open(l.main), "file:"+t.TempDir()+"/other"
			require.NoError(t, os.WriteFile(table.Path+"/own", []byte("b"), 0o666))
			require.NoError(t, os.WriteFile(table.CommitPath(1), fmt.Appendf(nil, add, location), 0o666))
			warning := fmt.Sprintf("sales.t names files by an absolute path, such as %q", location)
			status := l.record("main")
			require.Len(t, status, 1)
			require.Contains(t, strings.Join(status[0].Warnings, ""), warning)
			require.Contains(t, l.lastMessage(), warning)

			table.Insert("c")
			require.Empty(t, l.record("main")[0].Warnings)
		})
	}
}

func TestAShallowCloneIsRefusedAtCreationThoughOnlyACheckpointNamesItsFiles(t *testing.T) {
	l := startDelta(t)
	suffix := strings.Repeat("0f", 16)
	clone := l.at(stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales").Location + "/u-" + suffix)
	clone.Insert("a")
	add := fmt.Appendf(nil, `{"add":{"path":%q}}`, l.open(l.main).Path+"/other")
	require.NoError(t, os.WriteFile(clone.CommitPath(1), add, 0o666))
	clone.Insert("b")
	clone.CleanLog()
	refusal := l.main.Throws(ms.InvalidObject, "create_table", clone.Definition("sales", "u"))
	require.Contains(t, refusal, "sales.u names files by an absolute path")
	require.FileExists(t, clone.CommitPath(2))
}

func TestADamagedDeltaDirectoryIsNeverRecorded(t *testing.T) {
	for reason, damage := range map[string]func(*stack.Delta) error{
		"was changed or removed": func(d *stack.Delta) error { return os.RemoveAll(d.Path) },
		"changed or removed. ": func(d *stack.Delta) error {
			_ = os.Remove(d.CommitPath(0))
			return os.WriteFile(d.CommitPath(0), []byte("{}"), 0o666)
		},
		"is damaged":      func(d *stack.Delta) error { return os.WriteFile(d.CommitPath(1), []byte("{"), 0o666) },
		"lacks version 1": func(d *stack.Delta) error { return os.WriteFile(d.CommitPath(2), nil, 0o666) },
		"which is missing": func(d *stack.Delta) error {
			return os.WriteFile(d.CommitPath(1), []byte(`{"add":{"path":"lost"}}`), 0o666)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			l := startDelta(t)
			require.NoError(t, damage(l.open(l.dev)))
			_, err := l.tryMerge("dev", client.MergeOptions{})
			require.ErrorContains(t, err, reason)
			l.discard("dev")
			l.sees(l.dev, "a")
			require.Empty(t, l.record("dev"))
		})
	}
}

func TestADamagedHintIsLeftOut(t *testing.T) {
	for _, hint := range []string{"", `{"version":7}`} {
		t.Run(hint, func(t *testing.T) {
			l := startDelta(t)
			require.NoError(t, os.WriteFile(l.open(l.main).Path+"/_delta_log/_last_checkpoint", []byte(hint), 0o666))
			l.open(l.main).Insert("b")
			tag := l.tag("v1")
			l.sees(tag, "a", "b")
			require.NoFileExists(t, l.open(tag).Path+"/_delta_log/_last_checkpoint")
		})
	}
}

func TestAnAppendThatWasKeptIsRecordedAfterItsCommitIsCleanedUp(t *testing.T) {
	l := startDelta(t)
	job := l.open(l.main)
	job.Insert("bad")
	l.record("main")
	l.revert("main")
	job.Insert("b")
	l.sees(l.main, "a", "b")
	job.CleanLog()
	status := l.record("main")
	require.Len(t, status, 1)
	require.NotNil(t, status[0].Commit)
	require.Equal(t, 1, len(slices.DeleteFunc(l.Files(), func(path string) bool {
		row, _ := os.ReadFile(path)
		return !strings.Contains(path, "/hive-files/") || string(row) != "b"
	})))
}

func TestADeltaTableNeverReturnsToAPathThatClientsHaveCached(t *testing.T) {
	l := startDelta(t)
	first := l.open(l.main).Path
	l.main.rename("t", "u")
	require.NoDirExists(t, first)
	l.main.rename("u", "t")
	require.NotEqual(t, first, l.open(l.main).Path)

	l.open(l.main).Insert("b")
	l.main.Do("drop_table", "sales", "t", true)
	l.revert("main")
	l.sees(l.main, "a", "b")
	require.Contains(t, l.main.Throws(ms.Meta, "truncate_table", "sales", "t"), "use DELETE")
}

func TestRandomDeltaHistoriesKeepTheirRows(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playDeltaHistory(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func playDeltaHistory(t *testing.T, random *rand.Rand) {
	starts := []func(*testing.T) *deltaLake{startDelta, startLinkedDelta, startLinkedDelta}
	l := starts[random.IntN(len(starts))](t)
	other, states, branches := l.Another(), map[string][]string{"main": {"a"}, "dev": {"a"}}, []string{"main", "dev"}
	for step := range 60 {
		name, row := branches[random.IntN(len(branches))], fmt.Sprint(step)
		e, past := l.on(name), slices.Sorted(maps.Keys(states))[random.IntN(len(states))]
		if random.IntN(2) == 0 {
			e.Thrift = other.Thrift(name)
		}
		switch action := random.IntN(10); {
		case action < 3:
			l.open(e).Insert(row)
			states[name] = append(slices.Clip(states[name]), row)
		case action == 3:
			l.open(e).Overwrite(row)
			states[name] = []string{row}
		case action == 4:
			l.open(e).Vacuum()
		case action == 5:
			l.Tag("v"+row, name)
			states["v"+row] = states[name]
		case action == 6:
			l.Branch("b"+row, name)
			branches, states["b"+row] = append(branches, "b"+row), states[name]
		case action == 7:
			l.sees(e, states[name]...)
		case past != name:
			_, err := l.API.Restore(t.Context(), client.RestoreRequest{Name: "sales.t", From: past, Branch: name})
			require.NoError(t, err)
			states[name] = states[past]
		}
	}
	for name, rows := range states {
		l.sees(l.on(name), rows...)
	}
}

func TestALogWithAGapIsRefusedForANewTable(t *testing.T) {
	l := startDelta(t)
	table := l.at(stack.Ask[ms.Database](l.main.Thrift, "get_database", "sales").Location + "/u-" + strings.Repeat("0f", 16))
	table.Insert("a")
	require.NoError(t, os.WriteFile(table.CommitPath(2), nil, 0o666))
	require.Contains(t, l.main.Throws(ms.InvalidObject, "create_table", table.Definition("sales", "u")), "lacks version 1")

	require.NoError(t, os.Remove(table.CommitPath(2)))
	l.main.Do("create_table", table.Definition("sales", "u"))
}
