package iceberg

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/linkplan"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// exportedFromProperty names the original of an exported copy, which has no metadata log to do so.
const exportedFromProperty = "tarn.export.original"

// CopyIcebergMetadata copies a table's metadata for another catalog. A drop there deletes every file that the metadata
// names but the data, and Tarn is not told. So it names only copies, which no other destination shares.
func (f *Format) CopyIcebergMetadata(
	ctx context.Context, storage *files.Store, entry *catalog.Entry, destination string,
) (*metastore.Table, error) {
	s := f.service
	file, err := s.metadata.Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	variant := "export-" + hashOf(destination)
	copyOf := func(location string) string { return s.variantOf(location, variant) }

	table := withWritePaths(file.Table, unwrittenFolder).WithReferencedSnapshotsOnly()
	table.Properties[exportedFromProperty] = file.Location
	table.MetadataLog, table.Statistics, table.PartitionStatistics = nil, nil, nil
	// With gaps in the log, a query as of an earlier time would get a wrong snapshot.
	table.SnapshotLog = slices.DeleteFunc(table.SnapshotLog[max(0, len(table.SnapshotLog)-1):],
		func(logged metadata.SnapshotLogEntry) bool { return table.Snapshot(logged.SnapshotID) == nil })
	workspace := manifest.NewWorkspace(storage)
	for i, snapshot := range table.Snapshots {
		table.Snapshots[i], err = workspace.CopySnapshot(ctx, snapshot, table.FormatVersion, copyOf)
		if err != nil {
			return nil, err
		}
	}
	copied := &metafile.File{Location: copyOf(file.Location), Table: table, JSON: table.Marshal()}
	definition := &metastore.Table{Type: metastore.ExternalTable, Parameters: map[string]string{
		"table_type": "ICEBERG", metastore.MetadataParameter: files.Standard(copied.Location),
	}}
	definition.Storage.Columns = table.CurrentSchema().HiveColumns(nil)
	definition.Storage.Location = files.Standard(table.Location)
	if comment := table.Properties["comment"]; comment != "" {
		definition.Parameters["comment"] = comment
	}
	return definition, s.metadata.WriteShared(ctx, copied)
}

// PlanLinks plans the current snapshot.
func (f *Format) PlanLinks(
	ctx context.Context, storage *files.Store, table format.Version, unpartitioned bool,
) (*format.LinkPlan, error) {
	file, err := f.service.metadata.Of(ctx, table.Entry)
	if err != nil {
		return nil, err
	}
	return linkplan.New(ctx, storage, file, unpartitioned)
}

// LeftOutAs leaves no table out.
func (*Format) LeftOutAs(*catalog.Entry, bool) (string, error) { return "", nil }
