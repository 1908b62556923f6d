package operations

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestADiffThatWasCutShortProvesOnlyWhatItShows(t *testing.T) {
	one, two := client.Row{"id": []byte("1")}, client.Row{"id": []byte("2")}
	sought := soughtRows{}
	sought.add(&client.BlamedRow{Row: one})
	sought.add(&client.BlamedRow{Row: one})
	for _, c := range []struct {
		shown  []client.Row
		total  int64
		copies int
		isSure bool
	}{
		{[]client.Row{one, two}, 2, 1, true},
		{[]client.Row{one, two}, 3, 1, false},
		{[]client.Row{one, one, one}, 9, 2, true},
	} {
		diff := client.RowDiff{RowCounts: client.RowCounts{Added: c.total, Removed: 5}}
		diff.Rows = []client.RowChange{{Change: client.Removed, Before: two}}
		for _, row := range c.shown {
			diff.Rows = append(diff.Rows, client.RowChange{Change: client.Added, After: row})
		}
		added, isSure := sought.countAdded(diff)
		require.Equal(t, rowCounts{rowText(one): c.copies}, added)
		require.Equal(t, c.isSure, isSure)
	}
}
