package present

import (
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/operations"
)

// Change says how an entry differs.
func Change(change operations.Change) client.Change {
	entry := change.Entry()
	described := client.Change{Entry: Entry(entry.Kind, entry.Name)}
	described.Change, described.OldName = change.Describe()
	if change.IsOnlyRenamed {
		described.Change = client.Renamed
	}
	return described
}

// Difference is Change with its details.
func Difference(d operations.Difference) client.Difference {
	return client.Difference{
		Change: Change(d.Change), Columns: d.Columns, Properties: d.Properties, Settings: d.Settings,
		Data: d.Data, Problem: d.Problem,
	}
}
