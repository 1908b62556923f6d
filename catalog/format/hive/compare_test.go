package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

func TestAComparisonSaysWhatItCannotCount(t *testing.T) {
	for store, isShared := range map[string]bool{"": true, "file:///lake/hive-files/1": false} {
		definition := hivetable.Definition{Store: store}
		entry := &catalog.Entry{ID: "1", Kind: catalog.Table, Format: "hive", Definition: definition.Encode()}
		version := format.Version{Reader: &catalog.Reader{}, Entry: entry}
		for _, sides := range [][2]format.Version{{{}, version}, {version, {}}} {
			comparison, err := new(Format).Compare(t.Context(), sides[0], sides[1], nil)
			require.NoError(t, err)
			require.True(t, comparison.RowsUnknown)
			require.Equal(t, isShared, comparison.FilesUnknown)
		}
	}
}
