package manifest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUpgradeKeepsDataFileLast(t *testing.T) {
	l := newLayout(1, false, nil)

	l.upgrade(3, false)

	var names []any
	for _, field := range fieldsOf(l) {
		names = append(names, field["name"])
	}
	require.Equal(t, []any{"status", "snapshot_id", "sequence_number", "file_sequence_number", "data_file"}, names)
}
