package iceberg

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/undelete"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
)

const parallelManifests = 4

// StorageOf returns nil, as no Iceberg view is materialized.
func (*Format) StorageOf(*catalog.Entry) (*catalog.Entry, error) { return nil, nil }

// Facts have an Upkeep, which expires and erases snapshots.
func (f *Format) Facts() format.Facts {
	return format.Facts{
		Title: "Iceberg", Upkeep: upkeep{f.service}, Compactor: f.service.compactor,
		MetadataFolder: "/metadata", MergesRows: true,
	}
}

type upkeep struct{ *Service }

// IsWrittenByEngines reports whether a file, by its name within a table's location, is where engines put them.
func (upkeep) IsWrittenByEngines(name string) bool {
	folder, _, isInFolder := strings.Cut(name, "/")
	return isInFolder && (folder == "data" || folder == "metadata" || folder == emptyFolder || folder == writeFolders)
}

func (upkeep) IsMetadataFile(name string) bool { return isMetadataFile(name) }

func (u upkeep) MetadataLog(ctx context.Context, location string) (log []string, _ error) {
	file, err := u.metadata.Parse(ctx, location, false)
	if err != nil {
		return nil, err
	}
	for _, entry := range file.Table.MetadataLog {
		if !strings.Contains(entry.MetadataFile, guardedFolder+"/") {
			log = append(log, entry.MetadataFile)
		}
	}
	return log, nil
}

// flinkManifest is named by its job, operator, task, attempt, checkpoint and count. Flink deletes it after its commit.
var flinkManifest = regexp.MustCompile(`/[0-9a-f]{32}-[^/]+-\d{5}-\d+-\d+-\d{5,}\.avro$`)

func (u upkeep) PendingFiles(ctx context.Context, location string) ([]string, error) {
	if !flinkManifest.MatchString(location) {
		return nil, nil
	}
	paths := []string{location}
	listed := &manifest.Manifest{Path: location, AddedFiles: -1}
	err := manifest.EachPath(ctx, u.config.Files, listed, func(path string) { paths = append(paths, path) })
	if errors.Is(err, manifest.ErrUnreadable) { // it has just been committed, or no job can resume from it
		return nil, nil
	}
	return paths, err
}

func (upkeep) IsUniqueFolder(path string) bool { return metafile.IsUniqueFolder(path) }
func (u upkeep) CopiesFolder() string          { return u.GuardedCopies() }

func (u upkeep) IsCopyOf(location string, isLive func(string) bool) bool {
	if original := u.withoutVariant(location); original != location && isLive(original) {
		return true
	}
	original, isBackup := undelete.OriginalOf(location)
	return isBackup && isLive(original) // an engine may be deleting that one now
}

// WalkFiles visits the metadata file, and all that it names but for what is in files that were read before.
func (f *Format) WalkFiles(ctx context.Context, walk format.Walk) ([]format.Fault, error) {
	w, entry := &walker{Service: f.service, Walk: walk}, walk.Entry
	w.visitWithCopy(entry.MetadataLocation, format.Root)
	// Whose the files are is part of a version too.
	if !w.IsUnread(fmt.Sprint(entry.MetadataLocation, " ", entry.ID, " ", entry.IsForeign)) {
		return nil, nil
	}
	var file *metafile.File
	err := w.metadata.PutBack(ctx, entry)
	if err == nil {
		file, err = w.parse(ctx)
	}
	if err != nil {
		return []format.Fault{{Location: entry.MetadataLocation, Err: err}}, nil //nolint:nilerr // it is the fault
	}
	if entry.IsViewStorage || walk.SkipsHistory && file.Table != nil {
		file.Table = file.Table.WithReferencedSnapshotsOnly()
	}
	for i, path := range file.Folders() {
		role := format.NamedFolder
		if i == 0 && (metafile.IsUniqueFolder(path) || w.config.Directories.IsTableFolder(path)) {
			role = format.TableFolder
		}
		w.Visit(path, role)
	}
	if foreseen, ok := walk.Expired.(expired); ok {
		file.Table = foreseen.next
	}
	if file.Table != nil {
		w.walkTable(ctx, file.Table)
	}
	return w.faults, nil
}

type walker struct {
	*Service
	format.Walk
	mu     sync.Mutex
	faults []format.Fault
}

// parse may leave out the snapshots that another walk visits.
func (w *walker) parse(ctx context.Context) (*metafile.File, error) {
	entry := w.Entry
	isView := entry.Kind == catalog.View
	if w.Seen == nil || isView || entry.IsViewStorage || w.SkipsHistory || w.Expired != nil {
		return w.metadata.Parse(ctx, entry.MetadataLocation, isView)
	}
	return w.metadata.ParseWith(ctx, entry.MetadataLocation, func(file *metafile.File, data []byte) (err error) {
		key := metadata.HistoryKey(data)
		seen, _ := w.Seen.Get(key)
		file.Table, seen, err = metadata.ParseUnseen(data, seen)
		if err == nil && len(file.Table.Snapshots) > 1 {
			w.Seen.Set(key, seen)
		}
		return err
	})
}

func (w *walker) visitWithCopy(location string, role format.Role) {
	w.Visit(location, role)
	w.Visit(w.guardedCopyOf(location), format.Copy)
}

func (w *walker) note(location string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.faults = append(w.faults, format.Fault{Location: location, Err: err})
	}
}

func (w *walker) walkTable(ctx context.Context, table *metadata.Table) {
	for _, entry := range table.MetadataLog {
		if w.IsUnread("logged " + entry.MetadataFile) {
			w.Visit(entry.MetadataFile, format.Logged)
		}
	}
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		w.Visit(file.Path, format.Content)
	}
	group, _ := parallel.New(ctx, parallelManifests)
	for _, snapshot := range table.Snapshots {
		list, err := w.listOf(ctx, snapshot)
		w.note(snapshot.ManifestList, err)
		for _, m := range list {
			if !w.IsUnread(m.Path) {
				continue
			}
			w.visitWithCopy(m.Path, format.Index)
			if m.KeyMetadata != nil && len(*m.KeyMetadata) > 0 {
				w.note(m.Path, format.ErrEncrypted)
				continue
			}
			if w.IsSerial {
				w.walkManifest(ctx, m)
				continue
			}
			group.Go(func() error {
				w.walkManifest(ctx, m)
				return nil
			})
		}
	}
	w.note(table.Location, group.Wait())
}

func (w *walker) walkManifest(ctx context.Context, m *manifest.Manifest) {
	w.Manifests.Add(1)
	w.note(m.Path, manifest.EachPath(ctx, w.config.Files, m, func(path string) { w.Visit(path, format.Content) }))
}

func (w *walker) listOf(ctx context.Context, snapshot *metadata.Snapshot) (list manifest.List, err error) {
	for _, path := range snapshot.Manifests {
		list = append(list, &manifest.Manifest{Path: path, AddedFiles: -1})
	}
	if snapshot.ManifestList == "" || !w.IsUnread(snapshot.ManifestList) {
		return list, nil
	}
	w.visitWithCopy(snapshot.ManifestList, format.Index)
	if snapshot.KeyID != "" {
		return nil, format.ErrEncrypted
	}
	return manifest.ReadList(ctx, w.config.Files, snapshot.ManifestList)
}
