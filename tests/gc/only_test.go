package gc

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestTheBaseOfAPartialMergeStaysWhileABranchNeedsIt(t *testing.T) {
	l := start(t)
	dev := l.fork("dev").Append(`{"id":2}`)
	l.main.Append(`{"id":3}`)
	published := l.Head("dev").ID
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{orders}})
	require.NoError(t, err)
	dev.Append(`{"id":4}`)
	l.main.Delete(2)
	l.Tag("kept", "dev")
	l.age()
	l.Rows(published, orders).Has(1, 2)
	l.Branch("trial", "main")
	l.merge("dev", "trial")
	l.Rows("trial", orders).Has(1, 3, 4)

	l.delete(client.Branch, "trial")
	l.delete(client.Branch, "dev")
	l.Tag("base", published+"~1")
	l.age()
	request := client.MergeRequest{Source: "kept", Target: "main"}
	_, err = l.API.Merge(t.Context(), request)
	require.ErrorContains(t, err, "it was merged on its own earlier")
	request.Take = map[string]client.Side{orders: client.Source}
	_, err = l.API.Merge(t.Context(), request)
	require.NoError(t, err)
	l.main.Has(1, 2, 4)
}

func TestWhatAPartialMergeGaveOneOfSeveralBasesStays(t *testing.T) {
	l := start(t)
	dev := l.fork("dev").Append(`{"id":2}`)
	l.main.Append(`{"id":3}`)
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{orders}})
	require.NoError(t, err)
	dev.Append(`{"id":4}`)
	earlier := l.Head("main").ID
	l.merge("dev", "main")
	l.merge(earlier, "dev")
	dev.Append(`{"id":5}`)
	l.main.Delete(2)
	l.age()
	l.merge("dev", "main")
	l.main.Has(1, 3, 4, 5)
	l.age()
}
