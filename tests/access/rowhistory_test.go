package access

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestARowDiffTakesTheRightToReadBothSides(t *testing.T) {
	l := start(t)
	l.admin.Rows("main", "hr."+hidden).Create("id long").Append(`{"id":1}`)
	l.admin.Branch("dev", "main")
	l.admin.REST("dev").Rename("hr."+hidden, "sales.moved")
	ann, bob := l.as("ann", "read * sales"), l.as("bob", "read main hr", "read dev sales")

	l.forbidden(get(ann, "blame?where=true&table=hr."+hidden), "lacks the right read")
	for _, sides := range []string{"from=main&to=dev", "from=dev&to=main", "from=main&to=dev&merge_base=true"} {
		l.forbidden(get(ann, "diff/rows?table=hr."+hidden+"&"+sides), "lacks the right read")
		l.forbidden(get(bob, "diff/rows?table=hr."+hidden+"&"+sides), "lacks the right read")
		renamed := get(ann, "diff/rows?table=sales.moved&"+sides)
		l.forbidden(renamed, "a namespace that you may not read")
		require.NotContains(t, string(renamed.Body), hidden)
	}
}

func TestBlameKeepsToTheHistoryThatTheCallerMayRead(t *testing.T) {
	l := start(t)
	l.admin.Rows("main", "hr."+hidden).Create("id long").Append(`{"id":1}`)
	l.admin.REST("main").Rename("hr."+hidden, "sales.moved")
	renamed := l.admin.Head("main").ID
	l.admin.Branch("dev", "main")
	l.admin.Rows("dev", "sales.moved").Append(`{"id":2}`)
	written := l.admin.Head("dev").ID
	post(l.admin, "merge", object{"source": "dev", "target": "main", "message": "Publish"}).OK()
	blame := func(caller *stack.Client) []client.BlamedRow {
		found, err := caller.API.Blame(t.Context(), client.BlameQuery{Table: "sales.moved", Where: "id > 0"})
		require.NoError(t, err)
		return found.Rows
	}

	rows := blame(l.as("ann", "read main sales"))
	require.Equal(t, []any{renamed, true, catalog.HiddenMessage}, []any{rows[0].Commit, rows[0].OrEarlier, rows[0].Message})
	require.Equal(t, []any{l.admin.Head("main").ID, false, "Publish"}, []any{rows[1].Commit, rows[1].OrEarlier, rows[1].Message})
	require.Equal(t, written, blame(l.as("bob", "read * sales"))[1].Commit)
}
