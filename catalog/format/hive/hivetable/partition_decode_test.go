package hivetable

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// One library writes what is stored, and another reads it.
func TestAPartitionIsReadAsEncodingJSONReadsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored := encode(rapid.Make[Partition]().Draw(t, "partition"))
		var want Partition
		require.NoError(t, json.Unmarshal([]byte(stored), &want))
		got, err := DecodePartition(stored)
		require.NoError(t, err)
		require.Equal(t, want, *got)
	})
}
