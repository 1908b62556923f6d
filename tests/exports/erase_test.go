package exports

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestRegisteredExportsLoseErasedRowsAndStayReadable(t *testing.T) {
	l := start(t)
	erase := func(where string) {
		_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: "sales.orders", Where: &where, Confirm: true})
		require.NoError(t, err)
	}
	l.create("orders", true)
	l.insert("orders", "1/eu", "2/eu", "3/us")
	byHand := l.export()
	l.insert("orders", "4/eu")
	erase("id = 1")
	l.sees("orders", "2/eu", "3/us")
	require.Len(t, l.exports(), 1)
	require.Equal(t, byHand.Commit, l.exports()[0].Commit)

	l.export(follow)
	erase("region = 'us'")
	l.sees("orders", "2/eu", "4/eu")
	for _, path := range l.exported() {
		require.NotContains(t, path, "region=us")
	}
	l.insert("orders", "5/eu")
	l.caughtUp()
	l.sees("orders", "2/eu", "4/eu", "5/eu")
}
