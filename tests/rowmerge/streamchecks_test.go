package rowmerge_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/model"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func goodRow(id string) []row { return []row{newRow(id, "p")[0].with("x", "x")} }

// eachCheckedWay runs a test for each way to delete, with a check that x is set on the first branch.
func eachCheckedWay(t *testing.T, severity string, test func(h *history, mode string)) {
	server := stack.New(t)
	check := fmt.Sprintf(`checks: [{name: x, not-null: x, tables: db.t, branches: "a-*", severity: %s}]`, severity)
	_, err := server.API.ApplyChecks(t.Context(), client.ChecksFile{YAML: check})
	require.NoError(t, err)
	for _, mode := range []string{copyOnWrite, byPosition, byEquality} {
		for _, format := range []int{2, 3} {
			for _, target := range []string{"nothing", "an append", "an update"} {
				t.Run(fmt.Sprint(mode, " in format ", format, " after ", target), func(t *testing.T) {
					from := origin{Shape: shape{format, format == 2, keyByProperty, "merge-on-read"}, Branches: 2, Appends: 1}
					h := start(stack.Connect(t, server.URL), t, from, newTally())
					switch target {
					case "an append":
						h.change(h.branches[0], "append", "", nil, goodRow("10"))
					case "an update":
						h.update(h.branches[0], copyOnWrite, "2", "y")
					}
					test(h, mode)
				})
			}
		}
	}
}

// requireCheckedStream merges, and requires that a stream gets just the new rows that have an x. Then it merges back,
// and reverts.
func (h *history) requireCheckedStream(ids ...string) {
	target, source := h.branches[0], h.branches[1]
	result, err := h.server.API.Merge(h.Context(), client.MergeRequest{Source: source.name, Target: target.name})
	require.NoError(h, err)
	merged := target.load(target.rest)
	streamed, goesOn := merged.streamedSince(target.version)
	require.True(h, goesOn)
	require.Equal(h, ids, idsOf(streamed))
	require.Len(h, streamed, len(ids))
	require.Empty(h, where(streamed, "x", ""))
	base := h.facts[model.Bases(target.head, source.head)[0]].content
	want := threeWay(base, source.content(), target.content(), byKey, "").rows
	want = minus(want, where(want, "x", ""))
	require.Equal(h, texts(want), texts(merged.scan()))
	blame, err := h.server.API.Blame(h.Context(), client.BlameQuery{Table: "db.t", Where: "id > 10", Revision: target.name})
	require.NoError(h, err)
	require.Len(h, blame.Rows, len(ids))

	_, err = h.server.API.Merge(h.Context(), client.MergeRequest{Source: target.name, Target: source.name})
	require.NoError(h, err)
	require.Equal(h, texts(want), texts(source.load(source.rest).scan()))
	_, err = h.server.API.Revert(h.Context(), client.RevertRequest{Commit: result.Commit.ID, Branch: target.name})
	require.NoError(h, err)
	require.Equal(h, texts(target.scan()), texts(target.load(target.rest).scan()))
}

func TestAStreamGetsWhatAQuarantineLeaves(t *testing.T) {
	eachCheckedWay(t, "quarantine", func(h *history, mode string) {
		source := h.branches[1]
		if mode == byEquality { // which must not apply to a file that the merge adds
			h.update(source, mode, "1", "y")
		}
		h.change(source, "append", "", nil, slices.Concat(goodRow("11"), goodRow("12"), newRow("13", "p")))
		if mode != byEquality {
			h.update(source, mode, "1", "y")
			h.update(source, mode, "11", "y")
			h.update(source, mode, "13", "x")
		}
		h.change(source, "append", "", nil, slices.Concat(newRow("14", "p"), goodRow("15")))
		if mode == byEquality {
			h.requireCheckedStream("11", "12", "15")
		} else {
			h.requireCheckedStream("11", "12", "13", "15")
		}
	})
}

func TestAStreamGetsNoOffenderThatTheSourceHasCorrected(t *testing.T) {
	eachCheckedWay(t, "fail", func(h *history, mode string) {
		source := h.branches[1]
		h.change(source, "append", "", nil, slices.Concat(goodRow("11"), newRow("12", "p"), newRow("13", "p")))
		h.update(source, mode, "1", "y")
		h.update(source, mode, "12", "x")
		h.change(source, "delete", mode, where(source.scan(), "id", "13"), nil)
		h.change(source, "append", "", nil, goodRow("14"))
		if mode == byPosition { // the table's own tag keeps its snapshots
			tagged := source.metadata.CurrentSnapshot().SnapshotID
			source.version = source.update(stack.Object{"action": "set-snapshot-ref", "ref-name": "loaded", "type": "tag", "snapshot-id": tagged})
		}
		h.requireCheckedStream("11", "12", "14")
	})
}
