package erase

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Unless it is told to validate, Iceberg's Java library passes over a file that it is to replace and no longer finds.
// Its snapshot then names nothing that was erased, and repeats the rows of the file's substitute.

// datedFiles is how many of a snapshot's new files are looked up in the store.
const datedFiles = 16

// safeWriterKeys are in the summaries of writers that validate, replace whole partitions, or would retry for ever.
var safeWriterKeys = []string{
	"engine-name", "spark.app.id", "trino_query_id", "flink.job-id", "kafka.connect.commit-id", "replace-partitions",
	metadata.ActionKey,
}

// OverwritesWithOlderFiles reports whether next adds to base an overwrite by a program that may not validate, with a
// data file that was written before a time.
func OverwritesWithOlderFiles(
	ctx context.Context, storage *files.Store, base, next *metadata.Table, before time.Time,
) (bool, error) {
	known := base.SnapshotsByID()
	for _, snapshot := range next.Snapshots {
		hasKey := func(key string) bool { return snapshot.Summary[key] != "" }
		isNewOverwrite := known[snapshot.ID] == nil && snapshot.Operation() == "overwrite"
		if !isNewOverwrite || slices.ContainsFunc(safeWriterKeys, hasKey) {
			continue
		}
		paths, err := copiedOnWrite(ctx, manifest.NewWorkspace(storage), snapshot)
		for i := 0; i < min(len(paths), datedFiles) && err == nil; i++ {
			var file files.Info
			file, err = storage.Stat(ctx, paths[i])
			if err == nil && file.Modified.Before(before) {
				return true, nil
			}
		}
		if err != nil && !isUnreadable(err) && !errors.Is(err, files.ErrNotFound) {
			return false, err
		}
	}
	return false, nil
}

// copiedOnWrite returns the data files that a snapshot adds, and none if it replaces rows by delete files.
func copiedOnWrite(ctx context.Context, w *manifest.Workspace, snapshot *metadata.Snapshot) (paths []string, _ error) {
	list, err := w.List(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(list), func(m *manifest.Manifest) bool { return m.SnapshotID != snapshot.ID })
	entries, err := w.Entries(ctx, own)
	for _, entry := range entries {
		switch {
		case entry.SnapshotID != snapshot.ID:
		case entry.Content != manifest.Data:
			return nil, nil
		default:
			paths = append(paths, entry.Path)
		}
	}
	return paths, err
}
