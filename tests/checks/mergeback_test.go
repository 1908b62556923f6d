package checks

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMergingBackAfterAQuarantineLosesNoRow(t *testing.T) {
	l := start(t, keys+", severity: quarantine")
	l.etl.Append(`{"id":2,"key":"b"},{"id":3}`)
	l.Branch("copy", "etl")
	l.merge("etl")

	result, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "etl"})
	require.NoError(t, err)
	require.Regexp(t, "the rows that main moved to "+side+" leave it on etl too", result.Notes)
	l.etl.Has(1, 2)
	l.Rows("etl", side).Has(3)

	l.Branch("tidy", "main")
	l.REST("tidy").Drop(side)
	_, err = l.API.Merge(t.Context(), client.MergeRequest{Source: "tidy", Target: "copy"})
	require.ErrorContains(t, err, "tidy quarantined rows that copy has")
	l.Rows("copy", orders).Has(1, 2, 3)

	l.Branch("disowned", "main")
	l.REST("disowned").Update(side, stack.SetProperties("tarn.quarantine-of", "another")).OK()
	partial := client.MergeRequest{Source: "disowned", Target: "copy", Only: []string{orders}}
	_, err = l.API.Merge(t.Context(), partial)
	require.ErrorContains(t, err, "Add --only "+side+".")
	partial.Only = append(partial.Only, side)
	_, err = l.API.Merge(t.Context(), partial)
	require.NoError(t, err)
	l.Rows("copy", orders).Has(1, 2)
	l.Rows("copy", side).Has(3)
}
