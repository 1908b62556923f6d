package api

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
)

func TestACountThatIsNotKnownIsNull(t *testing.T) {
	emptyFile := &client.DataChange{Added: client.FileCounts{DataFiles: 1}}
	added := format.Change{Change: catalog.Change{To: &catalog.Entry{Kind: catalog.Table}}}
	for name, c := range map[string]struct {
		comparison            format.Comparison
		rowsKnown, filesKnown bool
	}{
		"Iceberg, with an empty file": {format.Comparison{Data: emptyFile}, true, true},
		"Iceberg, unreadable":         {format.Comparison{Problem: "gone"}, false, false},
		"isolated":                    {format.Comparison{Data: emptyFile, RowsUnknown: true}, false, true},
		"shared":                      {format.Comparison{RowsUnknown: true, FilesUnknown: true}, false, false},
	} {
		row := map[string]any{}
		for i, value := range diffRow(format.Difference{Change: added, Comparison: c.comparison}) {
			row[diffColumns[i].Name] = value
		}
		for _, column := range []string{"rows", "files", "bytes", "deletes"} {
			known := c.filesKnown
			if column == "rows" {
				known = c.rowsKnown
			}
			require.Equal(t, known, row[column+"_added"] != nil, "%s: %s", name, column)
			require.Equal(t, known, row[column+"_removed"] != nil, "%s: %s", name, column)
		}
	}
}
