package access

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestWhatOnlyLeavesOutNeedsNoRight(t *testing.T) {
	l := start(t)
	l.admin.Branch("dev", "main")
	change(l.admin.REST("dev"), "sales.orders").OK()
	change(l.admin.REST("dev"), "hr.pay").OK()
	l.protect("main")
	ann := l.as("ann", "read * sales", "merge main sales")
	for _, name := range []string{"hr", "hr.pay", "hr.absent"} {
		_, err := ann.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{name}})
		require.ErrorContains(t, err, "ann lacks the right read")
	}
	result, err := ann.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{"sales"}})
	require.NoError(t, err)
	require.Len(t, result.Changes, 1)
}

func TestADiffHidesWhatOnlyPublishedInAClosedNamespace(t *testing.T) {
	l := start(t)
	l.admin.Branch("dev", "main")
	change(l.admin.REST("dev"), "hr.pay").OK()
	_, err := l.admin.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{"hr"}})
	require.NoError(t, err)
	l.admin.REST("dev").Drop("hr.pay")
	query := client.DiffQuery{From: "main", To: "dev", MergeBase: true}
	require.Len(t, stack.Collect(t, l.admin.API.Diff(t.Context(), query)), 1)
	require.Empty(t, stack.Collect(t, l.as("ann", "read * sales").API.Diff(t.Context(), query)))
}
