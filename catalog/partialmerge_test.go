package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Existing catalogs hold these bytes.
func TestStoredFormatOfPartialMerges(t *testing.T) {
	zeros := strings.Repeat("0", 38)
	record := PartialMerge{Entry: "eid1", Source: SetAsideCommit{1}}
	stored := "\x01" + `{"entry":"eid1","source":"01` + zeros + `"}`
	require.Equal(t, stored, encode(record))
	require.Equal(t, "m20546997dbc6b361757ff13299002009"+"01"+zeros, record.key())
	read, err := decode[PartialMerge](stored)
	require.NoError(t, err)
	require.Equal(t, record, *read)

	undo := SetAside{Entry: "eid1", How: UndidMerge, Branch: "main", Lost: SetAsideCommit{1}, Kept: SetAsideCommit{2}, Merge: SetAsideCommit{3}}
	stored = "\x01" + `{"entry":"eid1","how":"undo","branch":"main","lost":"01` + zeros + `","kept":"02` + zeros + `","merge":"03` + zeros + `"}`
	require.Equal(t, stored, encode(undo))
	readUndo, err := decode[SetAside](stored)
	require.NoError(t, err)
	require.Equal(t, undo, *readUndo)
}
