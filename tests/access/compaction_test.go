package access

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestACompactionPacksNoManifestOfADroppedTable(t *testing.T) {
	l := startTwoTeams(t)
	l.nameTheirManifest()
	l.ann.Rows("dev", "sales.notes").Append(`{"id":2,"part":"b"}`)
	l.admin.REST("dev").Drop("hr.salaries")

	done, err := l.admin.API.Compact(t.Context(), client.CompactRequest{Table: "sales.notes", Branch: "dev"})

	require.NoError(t, err)
	require.Empty(t, done.Commits)
}

func TestACommitPastACompactionCopiesNoManifestOfAnotherTeamsTable(t *testing.T) {
	l := startTwoTeams(t)
	l.nameTheirManifest()
	l.ann.Rows("dev", "sales.notes").Append(`{"id":2,"part":"b"}`).Append(`{"id":3,"part":"c"}`)
	notes := l.ann.REST("dev").Load("sales.notes")
	l.admin.REST("dev").Drop("hr.salaries")
	done, err := l.admin.API.Compact(t.Context(), client.CompactRequest{Table: "sales.notes", Branch: "dev"})
	require.NoError(t, err)
	require.Len(t, done.Commits, 1)

	// It removes every file, and each would be listed as a deleted one, with its bounds.
	commit := notes.NextAppend()
	empty := *commit.Snapshot
	empty.Parent = nil
	require.NoError(t, notes.WriteList(&empty))
	l.ann.REST("dev").Do(http.MethodPost, stack.TablePath("sales.notes"), commit).
		Fails(http.StatusConflict, "CommitFailedException", "main")
}

func TestTheUndoThatALoadMakesCopiesNoManifestOfADroppedTable(t *testing.T) {
	l := startTwoTeams(t)
	l.nameTheirManifest()
	l.admin.REST("dev").Drop("hr.salaries")
	ann := l.ann.REST("dev")
	notes := ann.Load("sales.notes")
	commit := notes.NextAppend()
	ann.Do(http.MethodPost, stack.TablePath("sales.notes")+"/metrics", stack.Object{
		"report-type": "scan-report", "snapshot-id": commit.Snapshot.Parent, "projected-field-ids": []int{2147483646, 2147483645},
	}).OK()

	// It passes for a compaction that has removed every file, and an undo would list each again, with its bounds.
	commit.Snapshot.Summary["operation"] = "replace"
	commit.Snapshot.Summary["tarn.action"] = "compact"
	empty := *commit.Snapshot
	empty.Parent = nil
	require.NoError(t, notes.WriteList(&empty))
	ann.Do(http.MethodPost, stack.TablePath("sales.notes"), commit).OK()
	head := l.admin.Head("dev")

	ann.Load("sales.notes")
	require.Equal(t, head.Message, l.admin.Head("dev").Message)
}
