package manifest

import (
	"context"

	"github.com/tarn-catalog/tarn/storage/lru"
)

// After many merges between two branches, the target's manifests are copies that the source does not share, and
// every merge compares them all. Manifests never change, so the process keeps what it has decoded of them.

const cacheBytes = 64 << 20

var (
	cachedEntries    = lru.New[rowKey](cacheBytes, weighEntries)
	cachedStatistics = newStatisticsCache()
)

// UseCache lets the workspace take entries and statistics from manifests that the process has read before. Its
// storage is still asked whether they may be read. But it may then not notice that one is gone or damaged, unless it
// copies from it. So work that looks for such manifests must leave this off.
func (w *Workspace) UseCache(use bool) {
	switch {
	case use:
		w.statistics = cachedStatistics
	case w.usesCache:
		w.statistics = newStatisticsCache()
		clear(w.entries)
	}
	w.usesCache = use
}

// rowKey has all of a list's row that decoding goes by, since any writer can list a manifest with other values.
type rowKey struct {
	Key
	length, snapshotID                         int64
	specID, content, addedFiles, existingFiles int32
}

func weighEntries(entries []Entry) int {
	const keyBytes, entryBytes = 400, 240
	weight := keyBytes
	for i := range entries {
		e := &entries[i]
		weight += entryBytes + len(e.Path) + len(e.Partition.values) + len(e.Referenced) + 2*len(e.lowPath)
	}
	return weight
}

// readEntries gives each workspace its own copies, which belong to the row m.
func (w *Workspace) readEntries(ctx context.Context, m *Manifest) (entries []*Entry, err error) {
	key := rowKey{m.Key(), m.Length, m.SnapshotID, m.SpecID, m.Content, m.AddedFiles, m.ExistingFiles}
	_, isUnwritten := w.unwritten[m.Path]
	isShared := w.usesCache && !isUnwritten
	if isShared {
		if known, ok := cachedEntries.Get(key); ok {
			return copiesFor(m, known), w.checkAllowed(ctx, m.Path)
		}
	}
	err = w.open(ctx, m.Path, only(m.entryFields()...), func(in source) (err error) {
		entries, err = decodeEntries(m, in)
		return err
	})
	if isShared && err == nil {
		kept := make([]Entry, len(entries))
		for i, entry := range entries {
			kept[i] = *entry
			kept[i].Manifest = nil
		}
		cachedEntries.Set(key, kept)
	}
	return entries, err
}

func copiesFor(m *Manifest, known []Entry) []*Entry {
	copies, entries := make([]Entry, len(known)), make([]*Entry, len(known))
	for i := range known {
		copies[i], entries[i] = known[i], &copies[i]
		copies[i].Manifest = m
	}
	return entries
}

// entryKey is an entry's place in a manifest.
type entryKey struct {
	path     string
	length   int64
	position int
}

func placeOf(entry *Entry) entryKey {
	return entryKey{entry.Manifest.Path, entry.Manifest.Length, entry.position}
}

// statisticsCache holds the columns that have been asked for, by their ids. Its maps are never changed.
type statisticsCache = lru.Cache[entryKey, map[int]Statistics]

func newStatisticsCache() *statisticsCache {
	return lru.New[entryKey](cacheBytes, func(columns map[int]Statistics) int {
		const keyBytes, columnBytes = 900, 120
		weight := keyBytes
		for _, column := range columns {
			weight += columnBytes + len(column.Lower) + len(column.Upper)
		}
		return weight
	})
}
