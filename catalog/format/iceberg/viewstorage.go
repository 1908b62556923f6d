package iceberg

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// What Trino writes in the summary of a materialized view's snapshot.
const (
	// sourcesKey has SCHEMA.TABLE=SNAPSHOT for each table of the view's own Trino catalog, and UNKNOWN for any other.
	sourcesKey        = "dependsOnTables"
	tableFunctionsKey = "dependsOnTableFunctions"
	refreshStartKey   = "trino-query-start-time"
)

func (u upkeep) LastRefresh(ctx context.Context, storage *catalog.Entry) (refresh format.Refresh, _ error) {
	file, err := u.metadata.Parse(ctx, storage.MetadataLocation, false)
	if err != nil {
		return refresh, err
	}
	snapshot := file.Table.CurrentSnapshot()
	if snapshot == nil {
		return refresh, nil
	}
	refresh.StartedAt, _ = time.Parse(time.RFC3339Nano, snapshot.Summary[refreshStartKey]) // older releases have none
	refresh.HasUnnamedSources = snapshot.Summary[tableFunctionsKey] == "true"
	for source := range strings.SplitSeq(snapshot.Summary[sourcesKey], ",") {
		name, _, _ := strings.Cut(source, "=")
		name = strings.TrimSuffix(name, "$materialized_view_storage")
		if parts := strings.Split(name, "."); len(parts) == 2 {
			refresh.Sources = append(refresh.Sources, parts)
		} else {
			refresh.HasUnnamedSources = true
		}
	}
	return refresh, nil
}

// WriteUnrefreshed leaves no snapshot. Trino then runs the view's query for each read, and refreshes it in full.
func (u upkeep) WriteUnrefreshed(ctx context.Context, storage *catalog.Entry) (string, error) {
	file, err := u.metadata.Parse(ctx, storage.MetadataLocation, false)
	if errors.Is(err, files.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", catalog.Errorf(catalog.KindOf(err),
			"a retained version of the materialized view %s cannot be read: %w", storage.Name, err)
	}
	if len(file.Table.Snapshots) == 0 {
		return "", nil
	}
	table := file.Table.Clone()
	clear(table.Refs)
	table.Snapshots, table.SnapshotLog, table.MetadataLog = nil, nil, nil
	table.Statistics, table.PartitionStatistics = nil, nil
	if err := table.Validate(); err != nil {
		return "", err
	}
	location, err := u.metadata.SubstituteLocation(table, storage.MetadataLocation)
	if err != nil {
		return "", err
	}
	emptied := &metafile.File{Location: location, Table: table, JSON: table.Marshal()}
	return location, u.metadata.WriteUncached(ctx, emptied)
}
