package ui

import (
	"cmp"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const plottedSnapshots = "500"

type tableData struct {
	client.Table
	Tab  string
	Tabs []string

	Sample     part[client.Rows]
	Partitions part[client.PartitionPage]
	Snapshots  part[client.SnapshotList]
	Plot       *plot
	Commits    part[client.LogPage]
	Snippets   []snippet
}

// isServedByMetastore reports whether engines get a table's definition over Thrift, for lack of a metadata file.
func isServedByMetastore(t client.Table) bool { return t.MetadataLocation == "" }

// table reads only what the chosen tab shows, and all of it at one commit.
func table(v *visit) (page, error) {
	described, err := get[client.Table](v, "table", "rev", v.rev(), "table", v.field("table"))
	if err != nil {
		return page{}, err
	}
	data := tableData{Table: described, Tab: cmp.Or(v.field("tab"), "schema")}
	data.Tabs = []string{"schema", "rows", "partitions", "history", "connect"}
	if described.Kind == client.KindView {
		data.Tabs = []string{"schema", "history", "connect"}
	} else if isServedByMetastore(described) { // only an engine reads its rows
		data.Tabs = []string{"schema", "partitions", "history", "connect"}
	}
	shown := page{template: "table", Title: described.Name, Section: "tables", Data: &data}
	which := []string{"rev", described.Commit, "table", described.Name}
	switch data.Tab {
	case "schema":
	case "rows":
		data.Sample = partOf(get[client.Rows](v, "table/rows", append(which, "limit", pageSize)...))
	case "partitions":
		data.Partitions = partOf(getPage[client.PartitionPage](v, "table/partitions", which...))
		shown.next = data.Partitions.Value.NextPageToken
	case "history":
		plotted := append(which, "limit", plottedSnapshots)
		data.Snapshots = partOf(get[client.SnapshotList](v, "table/snapshots", plotted...))
		data.Plot = plotRows(data.Snapshots.Value.Snapshots)
		data.Commits = partOf(getPage[client.LogPage](v, "log", which...))
		shown.next = data.Commits.Value.NextPageToken
	case "connect":
		data.Snippets = v.snippets(described)
	default:
		return notFound(v)
	}
	return shown, nil
}
