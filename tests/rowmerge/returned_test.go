package rowmerge_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestPositionDeletesThatComeBackSpareAFileThatCameBackWithoutThem(t *testing.T) {
	server := stack.New(t)
	h := start(server.Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 2}, newTally())
	a := h.branches[0]
	revert := func(commits string) {
		_, err := server.API.Revert(t.Context(), client.RevertRequest{Commit: commits, Branch: a.name})
		require.NoError(t, err)
		a.version = a.load(a.rest)
	}
	remove := func(mode string, ids ...string) string {
		removed := slices.DeleteFunc(a.scan(), func(r row) bool { return !slices.Contains(ids, r["id"]) })
		h.change(a, "delete", mode, removed, nil)
		return a.head.ID
	}
	whole := a.head.ID
	remove(byPosition, "1", "5") // one delete file for both data files
	emptied := remove(copyOnWrite, "2", "3", "4")
	remove(byPosition, "6")
	revert(whole + ".." + emptied)
	want := []string{"1", "2", "3", "4", "5", "7", "8"}
	require.Equal(t, want, idsOf(a.scan()))

	a.version = a.compact("", false)
	revert(a.name)
	require.Equal(t, want, idsOf(a.scan()))
}
