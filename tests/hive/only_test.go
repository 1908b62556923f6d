package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestOnlyOfAHiveTable(t *testing.T) {
	l, dev := forked(t)
	dev.create("rest")
	dev.overwrite("t", "1", "x")
	dev.overwrite("t", "2", "y")
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main", Only: []string{"sales.t"}})
	require.NoError(t, err)
	l.main.sees("t", "x", "y")

	// Since the branches parted, both have changed both partitions.
	l.main.overwrite("t", "1", "m")
	dev.overwrite("t", "2", "d")
	require.Len(t, l.merge("dev").Changes, 2)
	l.main.sees("t", "d", "m")
}
