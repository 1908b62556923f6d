package present

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

func TestACountThatIsNotKnownIsNull(t *testing.T) {
	hive := func(store string) *catalog.Entry {
		definition, err := json.Marshal(hivetable.Definition{Store: store})
		require.NoError(t, err)
		return &catalog.Entry{Kind: catalog.Table, Format: catalog.Hive, Definition: definition}
	}
	iceberg := &catalog.Entry{Kind: catalog.Table}
	emptyFile := client.Difference{Data: &client.DataChange{Added: client.FileCounts{DataFiles: 1}}}
	for name, c := range map[string]struct {
		change                catalog.Change
		difference            client.Difference
		rowsKnown, filesKnown bool
	}{
		"Iceberg, with an empty file": {catalog.Change{To: iceberg}, emptyFile, true, true},
		"Iceberg, unreadable":         {catalog.Change{To: iceberg}, client.Difference{Problem: "gone"}, false, false},
		"isolated":                    {catalog.Change{From: hive("a"), To: hive("a")}, emptyFile, false, true},
		"shared, added":               {catalog.Change{To: hive("")}, client.Difference{}, false, false},
		"shared, removed":             {catalog.Change{From: hive("")}, client.Difference{}, false, false},
	} {
		row := map[string]any{}
		for i, value := range DiffRow(c.change, c.difference) {
			row[DiffColumns[i].Name] = value
		}
		for column, known := range map[string]bool{"rows": c.rowsKnown, "files": c.filesKnown, "bytes": c.filesKnown, "deletes": c.filesKnown} {
			require.Equal(t, known, row[column+"_added"] != nil, "%s: %s", name, column)
			require.Equal(t, known, row[column+"_removed"] != nil, "%s: %s", name, column)
		}
	}
}
