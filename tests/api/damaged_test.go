package api

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestADamagedDataFileFailsOnlyItsRequest(t *testing.T) {
	s, _ := start(t)
	stack.AppendRows(t, createWith(t, s, "t", `{"id": 1, "name": "id", "type": "int", "required": false}`), `[{"id": 1}, {"id": 2}]`)
	files := s.Files()
	path := files[slices.IndexFunc(files, func(path string) bool { return strings.HasSuffix(path, ".parquet") })]
	intact, err := os.ReadFile(path)
	require.NoError(t, err)

	crashed := false
	for offset := 4; offset < 64 && !crashed; offset++ { // the headers of the first pages
		damaged := slices.Clone(intact)
		damaged[offset] ^= 0x10
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		if _, err := s.API.Rows(t.Context(), "", "db.t", 10); err != nil {
			require.ErrorContains(t, err, "cannot read the rows")
			crashed = strings.Contains(err.Error(), "crashed, probably on the damaged file file://"+path)
			t.Log(offset, err)
		}
	}
	require.True(t, crashed, "no damage made the reader crash")

	require.NoError(t, os.WriteFile(path, intact, 0o600))
	rows, err := s.API.Rows(t.Context(), "", "db.t", 10)
	require.NoError(t, err)
	require.Len(t, rows.Rows, 2)
}
