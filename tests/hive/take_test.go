package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func keepOnDev(t *testing.T, l *lake) {
	keep := client.MergeOptions{Take: map[string]client.Side{"sales.t": client.Target}}
	result, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "dev", MergeOptions: keep})
	require.NoError(t, err)
	require.Regexp(t, `discards the version of main, with .* data file`, result.Notes)
}

func TestATakeOfAHiveTableIsNotMergedBack(t *testing.T) {
	l, dev := forked(t)
	l.main.insert("t", "1", "x")
	dev.insert("t", "1", "y")
	keepOnDev(t, l)
	l.requireConflict("dev", "set aside changes to it")

	// Other partitions go on merging, which does not bring the row back.
	l.main.insert("t", "3", "z")
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "dev"})
	require.NoError(t, err)
	l.requireConflict("dev", "set aside changes to it")
	l.main.sees("t", "a", "b", "x", "z")
}

func TestATakeOfADeltaTableIsNotMergedBack(t *testing.T) {
	l := startDelta(t)
	l.open(l.main).Insert("x")
	l.open(l.dev).Insert("y")
	keepOnDev(t, l.lake)
	l.requireConflict("dev", "set aside changes to it")
	l.sees(l.main, "a", "x")
}
