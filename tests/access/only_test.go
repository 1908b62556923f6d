package access

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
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
