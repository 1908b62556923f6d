package checks

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestOnlyIsCheckedAndBringsTheQuarantineAlong(t *testing.T) {
	l := start(t, keys+", severity: quarantine")
	l.etl.Append(`{"id":2,"key":"b"},{"id":3}`)
	for _, way := range [][2]string{{"etl", "main"}, {"main", "etl"}} {
		_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: way[0], Target: way[1], Only: []string{orders}})
		require.NoError(t, err)
		l.Rows(way[1], orders).Has(1, 2)
		l.Rows(way[1], side).Has(3)
	}
}
