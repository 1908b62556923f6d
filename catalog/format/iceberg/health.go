package iceberg

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/lru"
)

const (
	// maxFilesSized keeps the description of a huge table from taking minutes.
	maxFilesSized = 1_000_000
	cachedCounts  = 100_000
)

// smallFileCounts is by manifest, since one commit leaves most of those as they are.
var smallFileCounts = lru.New[sizedManifest](cachedCounts, func(int64) int { return 1 })

type sizedManifest struct {
	path           string
	length, target int64
}

// Health tells as its Problem why manifests cannot be read, since the rest of a description is wanted most then.
func (u upkeep) Health(ctx context.Context, entry *catalog.Entry, guard *fileaccess.Guard) (client.Health, error) {
	file, err := u.metadata.Of(ctx, entry)
	if err != nil {
		return client.Health{}, err
	}
	table := file.Table
	health := client.Health{
		Snapshots: len(table.Snapshots), TargetFileSize: datafile.TargetFileBytes(table),
		LastCompaction: lastCompaction(table),
	}
	file.AllowIn(guard)
	err = countFiles(ctx, guard.ForReading(), table, &health)
	if errors.Is(err, manifest.ErrUnreadable) || errors.Is(err, files.ErrUnavailable) {
		health.Problem = err.Error()
		return health, nil
	}
	return health, err
}

func lastCompaction(table *metadata.Table) (last *time.Time) {
	for _, snapshot := range table.Snapshots {
		at := time.UnixMilli(snapshot.TimestampMS).UTC()
		if snapshot.Summary[metadata.ActionKey] == metadata.ActionCompact && (last == nil || at.After(*last)) {
			last = &at
		}
	}
	return last
}

func countFiles(ctx context.Context, storage *files.Store, table *metadata.Table, health *client.Health) error {
	list, err := manifest.NewWorkspace(storage).List(ctx, table.CurrentSnapshot())
	if err != nil {
		return err
	}
	var data, deletes int64
	for _, m := range list {
		if live := int64(m.AddedFiles) + int64(m.ExistingFiles); m.HoldsDeletes() {
			deletes += live
		} else {
			data += live
		}
	}
	health.Manifests, health.DataFiles, health.DeleteFiles = new(int64(len(list))), &data, &deletes
	if data > maxFilesSized {
		health.Problem = fmt.Sprintf("small files are counted only among up to %d data files", maxFilesSized)
		return nil
	}
	small, err := countSmallFiles(ctx, storage, list.Without(list.Deletes()), health.TargetFileSize)
	if err == nil {
		health.SmallFiles = &small
	}
	return err
}

func countSmallFiles(ctx context.Context, storage *files.Store, list manifest.List, target int64) (int64, error) {
	var total int64
	var unread manifest.List
	for _, m := range list {
		count, isKnown := smallFileCounts.Get(sizedManifest{m.Path, m.Length, target})
		if isKnown && storage.CheckRead(ctx, m.Path) == nil {
			total += count
		} else {
			unread = append(unread, m)
		}
	}
	counts := map[*manifest.Manifest]int64{}
	err := manifest.EachEntry(ctx, storage, unread, func(entry *manifest.Entry) {
		if datafile.IsSmall(entry, target) {
			counts[entry.Manifest]++
		}
	})
	if err != nil {
		return 0, err
	}
	for _, m := range unread {
		smallFileCounts.Set(sizedManifest{m.Path, m.Length, target}, counts[m])
		total += counts[m]
	}
	return total, nil
}
