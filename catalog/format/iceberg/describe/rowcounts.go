package describe

import (
	"context"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/words"
)

const (
	// maxCountedBytes is how much of one table's data files is read for a summary.
	maxCountedBytes = 1 << 30
	cachedRowCounts = 10_000
)

// CountRows reads data files only where manifests cannot tell, and remembers what it finds there.
func (d *Describer) CountRows(
	ctx context.Context, from, to format.Version, guard *fileaccess.Guard,
) (client.RowCounts, error) {
	before, err := d.sideOf(ctx, from.Entry, guard)
	if err != nil {
		return client.RowCounts{}, err
	}
	after, err := d.sideOf(ctx, to.Entry, guard)
	if err != nil {
		return client.RowCounts{}, err
	}
	return d.countRows(ctx, manifest.NewWorkspace(guard.ForReading()), before, after, guard)
}

func (d *Describer) countRows(
	ctx context.Context, workspace *manifest.Workspace, from, to side, guard *fileaccess.Guard,
) (client.RowCounts, error) {
	locations := [2]string{from.location, to.location}
	if counts, isKnown := d.rowCounts.Get(locations); isKnown {
		return counts, nil
	}
	shown := to.table
	if shown == nil {
		shown = from.table
	}
	versions := rowdelta.Change(from.table, shown)
	versions[1].Snapshot = to.snapshot
	delta, err := rowdelta.Between(ctx, workspace, versions, shown.CurrentSchema().Fields, nil)
	if err != nil {
		return client.RowCounts{}, err
	}
	if counts := delta.CountByFiles(); counts != nil {
		return *counts, nil
	}
	if size := rowdelta.Bytes(delta.Files); size > maxCountedBytes {
		return client.RowCounts{}, catalog.Errorf(catalog.TooLarge,
			"the files that differ have %s, and a summary reads %s at most",
			words.Size(size), words.Size(maxCountedBytes))
	}
	_, _, badKey := rowdelta.KeyOf(shown, nil)
	diff, err := d.CompareRows(ctx, format.RowQuery{
		From: format.Version{Entry: from.entry}, To: format.Version{Entry: to.entry},
		IgnoresKey: badKey != nil, Guard: guard,
	})
	// What was read of another table's files is not for every reader of this one.
	if err == nil && len(guard.OtherTables()) == 0 {
		d.rowCounts.Set(locations, diff.RowCounts)
	}
	return diff.RowCounts, err
}

// countBySnapshots returns nil unless only appends and compactions lie between two versions, in either direction.
func countBySnapshots(from, to side, files *client.DataChange) *client.RowCounts {
	growth := files.Added.FileRows - files.Removed.FileRows
	if rows, isKnown := appendedSince(from.snapshot, to.table, growth); isKnown {
		return &client.RowCounts{Added: rows}
	}
	if rows, isKnown := appendedSince(to.snapshot, from.table, -growth); isKnown {
		return &client.RowCounts{Removed: rows}
	}
	return nil
}

// appendedSince believes the snapshots only if the rows in data files have grown by as much as they say. A compaction
// that drops deleted rows may leave fewer, if nothing was appended.
func appendedSince(start *metadata.Snapshot, table *metadata.Table, growth int64) (rows int64, isKnown bool) {
	if start == nil || table == nil {
		return 0, false
	}
	for _, snapshot := range table.Ancestry(metadata.MainBranch) {
		switch operation := snapshot.Operation(); {
		case snapshot.ID == start.ID:
			return rows, rows == growth || rows == 0 && growth < 0 && -growth <= mostDeleted(start)
		case operation == "append":
			rows += summaryCount(snapshot, "added-records")
		case operation != "replace":
			return 0, false
		}
	}
	return 0, false
}

// mostDeleted takes each equality delete for one row.
func mostDeleted(snapshot *metadata.Snapshot) int64 {
	return summaryCount(snapshot, "total-position-deletes") + summaryCount(snapshot, "total-equality-deletes")
}

func summaryCount(snapshot *metadata.Snapshot, key string) int64 {
	count, _ := strconv.ParseInt(snapshot.Summary[key], 10, 64) // writers leave out a zero
	return count
}
