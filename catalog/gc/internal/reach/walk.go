package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

const parallelManifests = 4

// ErrEncrypted means that a file names others, and takes a key to read.
var ErrEncrypted = errors.New("it is encrypted")

// Role is what a file is to its table.
type Role int

// The roles. The walk itself reads an Index.
const (
	Index Role = iota
	Content
	// Logged is an earlier metadata file, which no reader needs.
	Logged
)

// Fault is an Index that could not be read, so that what it names is unknown.
type Fault struct {
	Location string
	Err      error
}

// Walker is safe for concurrent use.
type Walker struct {
	Files *metafile.Store
	// Manifests counts those that were read.
	Manifests atomic.Int64
	read      Keys
	// after is a walker whose lists and manifests this one passes over too.
	after *Walker
}

// Next returns a walker for what this one has not read. What that reads stays unread here.
func (w *Walker) Next() *Walker { return &Walker{Files: w.Files, after: w} }

func (w *Walker) isUnread(text string) bool {
	key := KeyOf(text)
	return (w.after == nil || !w.after.read.Has(key)) && w.read.Add(key)
}

// Metadata reads an Iceberg entry's metadata, or returns nil if the walker has already.
func (w *Walker) Metadata(ctx context.Context, entry *catalog.Entry) (*metafile.File, error) {
	// Whose the files are is part of a version too.
	if !w.isUnread(fmt.Sprint(entry.MetadataLocation, " ", entry.ID, " ", entry.IsForeign)) {
		return nil, nil
	}
	if err := w.Files.PutBack(ctx, entry); err != nil {
		return nil, err
	}
	file, err := w.Files.Parse(ctx, entry.MetadataLocation, entry.Kind == catalog.View)
	if err == nil && entry.IsViewStorage {
		file.Table = file.Table.WithReferencedSnapshotsOnly()
	}
	return file, err
}

// Table calls visit, from several goroutines, with the files that a table names, but for those of lists and
// manifests that the walker has read before. It goes on after a fault.
func (w *Walker) Table(ctx context.Context, table *metadata.Table, visit func(location string, role Role)) (faults []Fault) {
	for _, entry := range table.MetadataLog {
		visit(entry.MetadataFile, Logged)
	}
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		visit(file.Path, Content)
	}
	var mu sync.Mutex
	group, _ := parallel.New(ctx, parallelManifests)
	note := func(location string, err error) {
		if mu.Lock(); err != nil {
			faults = append(faults, Fault{location, err})
		}
		mu.Unlock()
	}
	for _, snapshot := range table.Snapshots {
		list, err := w.listOf(ctx, snapshot, visit)
		note(snapshot.ManifestList, err)
		for _, m := range list {
			if !w.isUnread(m.Path) {
				continue
			}
			if visit(m.Path, Index); m.KeyMetadata != nil && len(*m.KeyMetadata) > 0 {
				note(m.Path, ErrEncrypted)
				continue
			}
			group.Go(func() error {
				cmp.Or(w.after, w).Manifests.Add(1)
				note(m.Path, manifest.EachPath(ctx, w.Files.Storage(), m, func(path string) { visit(path, Content) }))
				return nil
			})
		}
	}
	note(table.Location, group.Wait())
	return faults
}

func (w *Walker) listOf(ctx context.Context, snapshot *metadata.Snapshot, visit func(string, Role)) (list manifest.List, err error) {
	for _, path := range snapshot.Manifests {
		list = append(list, &manifest.Manifest{Path: path, AddedFiles: -1})
	}
	if snapshot.ManifestList == "" || !w.isUnread(snapshot.ManifestList) {
		return list, nil
	}
	if visit(snapshot.ManifestList, Index); snapshot.KeyID != "" {
		return nil, ErrEncrypted
	}
	return manifest.ReadList(ctx, w.Files.Storage(), snapshot.ManifestList)
}

// Hive calls stored with the recorded files of a Hive table, and shared with the folders whose files are not
// recorded, but for those that the History has covered otherwise. It returns the table's store, if any.
func Hive(ctx context.Context, v Version, stored, shared func(location string)) (store string, err error) {
	table, err := hivetable.Of(v.Reader, v.Entry)
	if err != nil || table.IsView() {
		return "", err
	} else if !table.IsIsolated() {
		shared(hivetable.DataLocation(&table.Table))
	}
	var base *catalog.Reader
	if v.earlier != nil {
		if earlier, err := hivetable.Of(v.base, v.earlier); err == nil && earlier.Store == table.Store && !earlier.IsView() {
			base = v.base
		}
	}
	for change, err := range catalog.DiffParts(ctx, base, v.Reader, v.Entry.ID, hivetable.FileSpace) {
		var file hivetable.File
		if err == nil {
			file, err = hivetable.DecodeFile(change.Key, change.To)
		}
		if err != nil {
			return "", err
		} else if file.Stored != "" {
			stored(table.Store + "/" + file.Stored)
		}
	}
	for change, err := range catalog.DiffParts(ctx, base, v.Reader, v.Entry.ID, hivetable.PartitionSpace) {
		var partition *hivetable.Partition
		if err == nil {
			partition, err = hivetable.DecodePartition(change.To)
		}
		if err != nil {
			return "", err
		} else if partition != nil && partition.Location != "" {
			shared(partition.Location)
		}
	}
	return table.Store, nil
}
