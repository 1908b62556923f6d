package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Existing catalogs hold these bytes.
func TestStoredFormatOfWhatIsSetAside(t *testing.T) {
	record := SetAside{Entry: "eid1", How: TookTarget, Branch: "dev", Lost: SetAsideCommit{1}, Kept: SetAsideCommit{2}}
	zeros := strings.Repeat("0", 38)
	stored := "\x01" + `{"entry":"eid1","how":"target","branch":"dev","lost":"01` + zeros + `","kept":"02` + zeros + `"}`
	require.Equal(t, stored, encode(record))
	require.Equal(t, "a20546997dbc6b361757ff1329900200949b33ea3b1c2dc56384b795a2acdd980", record.key())
	read, err := decode[SetAside](stored)
	require.NoError(t, err)
	require.Equal(t, record, *read)
}
