package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// rewrittenList is the new list of a snapshot.
type rewrittenList struct {
	// path is empty, and manifests set, if the snapshot names its manifests itself.
	path      string
	manifests []string
	// live, added and removed are how the files of the snapshot with that id have grown.
	snapshotID           int64
	live, added, removed manifest.Totals
}

// Engines can be told to sum up each partition that a snapshot has changed, under its value.
func isPartitionSummary(key, _ string) bool {
	return strings.HasPrefix(key, "partitions.") || key == "partition-summaries-included"
}

func (e *Eraser) rewriteSnapshot(
	ctx context.Context, table *metadata.Table, old *metadata.Snapshot,
) (_ *metadata.Snapshot, err error) {
	list, isDone := e.output.lists[listKey(old)]
	if !isDone {
		list, err = e.rewriteList(ctx, table, old)
		if err != nil {
			return nil, err
		}
		e.output.lists[listKey(old)] = list
		if err := e.replaceWrittenList(ctx, old); err != nil {
			return nil, err
		}
	}
	snapshot := *old
	snapshot.Summary = maps.Clone(old.Summary)
	maps.DeleteFunc(snapshot.Summary, isPartitionSummary)
	if list == nil {
		return &snapshot, nil
	}
	snapshot.ManifestList, snapshot.Manifests = list.path, list.manifests
	addTo(snapshot.Summary, list.live, "total-data-files", "total-records", "total")
	if list.snapshotID == old.ID {
		addTo(snapshot.Summary, list.added, "added-data-files", "added-records", "added")
		addTo(snapshot.Summary, list.removed, "deleted-data-files", "deleted-records", "removed")
	}
	return &snapshot, nil
}

// replaceWrittenList gives up the list and manifests that a snapshot's writer sent, if Tarn has moved it past a
// compaction. No version names them, but they have the bounds of its rows.
func (e *Eraser) replaceWrittenList(ctx context.Context, snapshot *metadata.Snapshot) error {
	location := snapshot.Summary[metadata.WrittenListKey]
	if location == "" || location == snapshot.ManifestList {
		return nil
	}
	list, err := manifest.ReadList(ctx, e.storage, location)
	if errors.Is(err, manifest.ErrUnreadable) { // its writer or a collection has deleted it
		return nil
	}
	e.output.isReplaced[location] = true
	for _, row := range list {
		if row.SnapshotID == snapshot.ID && e.manifests[row.Key()] == nil {
			e.output.isReplaced[row.Path] = true
		}
	}
	return err
}

// rewriteList returns nil for a list that stays as it is.
func (e *Eraser) rewriteList(
	ctx context.Context, table *metadata.Table, snapshot *metadata.Snapshot,
) (*rewrittenList, error) {
	workspace := manifest.NewWorkspace(e.storage)
	old, err := workspace.List(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	written := &rewrittenList{snapshotID: snapshot.ID}
	var list manifest.List
	hasChanged := false
	for _, row := range old {
		if substituted := e.output.manifests[e.manifests[row.Key()]]; substituted != nil {
			written.count(substituted, row.SnapshotID == snapshot.ID)
			row, hasChanged = substituted.RowFor(row), true
		}
		if row != nil {
			list = append(list, row)
		}
	}
	if !hasChanged {
		return nil, nil
	}
	if snapshot.ManifestList == "" {
		written.manifests = []string{}
		for _, row := range list {
			written.manifests = append(written.manifests, row.Path)
		}
		return written, nil
	}
	e.output.isReplaced[snapshot.ManifestList] = true
	written.path = newMetadataPath(table, fmt.Sprintf("snap-%d-1-", snapshot.ID), ".avro")
	if err := workspace.PutList(written.path, list, snapshot); err != nil {
		return nil, err
	}
	return written, workspace.Flush(ctx)
}

func (l *rewrittenList) count(m *manifest.Substituted, isOwn bool) {
	l.live = l.live.Plus(m.Growth[manifest.Existing], 1).Plus(m.Growth[manifest.Added], 1)
	if isOwn {
		l.added, l.removed = l.added.Plus(m.Growth[manifest.Added], 1), l.removed.Plus(m.Growth[manifest.Deleted], 1)
	}
}

// addTo corrects those counts that a summary has. The keys for deletes and bytes start with prefix.
func addTo(summary map[string]string, growth manifest.Totals, dataFilesKey, rowsKey, prefix string) {
	for key, more := range map[string]int64{
		dataFilesKey: growth.DataFiles, rowsKey: growth.Rows, prefix + "-files-size": growth.Bytes,
		prefix + "-delete-files": growth.DeleteFiles, prefix + "-position-deletes": growth.PositionDeletes,
		prefix + "-equality-deletes": growth.EqualityDeletes,
	} {
		if count, err := strconv.ParseInt(summary[key], 10, 64); err == nil {
			summary[key] = strconv.FormatInt(max(0, count+more), 10)
		}
	}
}
