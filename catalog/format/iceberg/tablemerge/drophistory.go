package tablemerge

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// DropHistory returns a table with the same rows and one snapshot, besides those for markers, in which nothing
// tells of other rows: no statistics, no delete file, and no manifest entry of a removed file, with its column
// bounds. A table whose data files still hold deleted rows is a Conflict.
func DropHistory(
	ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, now time.Time,
) (*metadata.Table, error) {
	m := &tableMerge{input: input{Now: now}, workspace: workspace, result: table.Clone()}
	if current := table.CurrentSnapshot(); current != nil {
		list, err := workspace.List(ctx, current)
		if err != nil {
			return nil, err
		}
		deletes, err := workspace.Entries(ctx, list.Deletes())
		if err != nil {
			return nil, err
		}
		index := manifest.IndexOf(table, func(*manifest.Entry) bool { return true }, deletes)
		draft, hiding := m.newDraft(m.nextSequence(), table.NextRowID), ""
		draft.NarrowsBounds = true
		for _, own := range list.Without(list.Deletes()) {
			err := draft.Rewrite(ctx, own, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
				if len(index.Applying(entry)) > 0 {
					hiding = entry.Path
				}
				return entry, manifest.Existing
			})
			if err != nil {
				return nil, err
			}
			if hiding != "" {
				return nil, conflictf("delete files only hide rows that %s still holds", hiding)
			}
		}
		if err := draft.finish(opReplace, record{}, nil, deletes); err != nil {
			return nil, err
		}
	}
	earlier := map[int64]bool{}
	for _, snapshot := range table.Snapshots {
		earlier[snapshot.ID] = true
	}
	m.result.RemoveSnapshots(earlier)
	m.result.Statistics, m.result.PartitionStatistics = nil, nil
	return m.result, KeepMarkers(ctx, workspace, table, m.result, now)
}
