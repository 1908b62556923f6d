// Package manifest reads, compares and rewrites Iceberg manifests and manifest lists.
//
// It copies entries as raw Avro under their own schema, so that statistics, partition values and
// fields it does not know come through untouched. It may import the metadata model and storage.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/lru"
)

const (
	maxFileBytes  = 512 << 20
	parallelFiles = 8
	// keptListRows is a bound because a long history has thousands of lists, each with up to thousands of rows.
	keptListRows = 100_000
)

// ErrUnreadable means that a manifest or list is gone, damaged, or of a kind that is not supported.
// Unlike a failure of the store, trying again does not help.
var ErrUnreadable = format.ErrUnreadable

// Workspace serves one operation on one table. It keeps what it has read, and holds what it is given
// to write in memory until Flush. Its methods must be called one at a time.
type Workspace struct {
	storage    *files.Store
	lists      *lru.Cache[string, List]
	entries    map[Key][]*Entry
	statistics *statisticsCache
	unwritten  map[string][]byte
	usesCache  bool
}

// NewWorkspace returns an empty workspace.
func NewWorkspace(storage *files.Store) *Workspace {
	return &Workspace{
		storage: storage, lists: lru.New[string](keptListRows, func(list List) int { return 1 + len(list) }),
		entries: map[Key][]*Entry{}, statistics: newStatisticsCache(), unwritten: map[string][]byte{},
	}
}

func (w *Workspace) read(ctx context.Context, location string) ([]byte, error) {
	if data, ok := w.unwritten[location]; ok {
		return data, nil
	}
	data, err := w.storage.Read(ctx, location, maxFileBytes)
	return data, asUnreadable(ctx, err)
}

// checkAllowed fails as read does for a file that the workspace may not read.
func (w *Workspace) checkAllowed(ctx context.Context, location string) error {
	return asUnreadable(ctx, w.storage.CheckRead(ctx, location))
}

func asUnreadable(ctx context.Context, err error) error {
	if err != nil && !errors.Is(err, files.ErrUnavailable) && ctx.Err() == nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return err
}

// open reads a manifest, and has use decode it under its own layout, after edit has changed that.
func (w *Workspace) open(ctx context.Context, location string, edit func(layout), use func(source) error) error {
	data, err := w.read(ctx, location)
	if err != nil {
		return err
	}
	in, err := openFile(data, parseLayout, edit)
	if err == nil {
		defer in.Close()
		err = use(in)
	}
	return damaged(location, err)
}

func damaged(location string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w %s: %w", ErrUnreadable, location, err)
}

// List returns the manifests of a snapshot. A nil snapshot has none.
func (w *Workspace) List(ctx context.Context, snapshot *metadata.Snapshot) (List, error) {
	switch {
	case snapshot == nil:
		return nil, nil
	case snapshot.KeyID != "":
		return nil, fmt.Errorf("%w: snapshot %d is encrypted", ErrUnreadable, snapshot.ID)
	case snapshot.ManifestList == "":
		return w.listEmbedded(ctx, snapshot)
	}
	if list, ok := w.lists.Get(snapshot.ManifestList); ok {
		return list, nil
	}
	list, err := w.readList(ctx, snapshot.ManifestList)
	if err != nil {
		return nil, err
	}
	if err := w.completeRows(ctx, list); err != nil {
		return nil, err
	}
	w.remember(snapshot.ManifestList, list)
	return list, nil
}

func (w *Workspace) readList(ctx context.Context, location string) (List, error) {
	data, err := w.read(ctx, location)
	if err != nil {
		return nil, err
	}
	list, err := decodeList(data)
	return list, damaged(location, err)
}

func (w *Workspace) remember(location string, list List) { w.lists.Set(location, list) }

// Entries returns the live files of some manifests, in order.
func (w *Workspace) Entries(ctx context.Context, list List) ([]*Entry, error) {
	read := make([][]*Entry, len(list))
	group, ctx := parallel.New(ctx, parallelFiles)
	for i, m := range list {
		if _, isKnown := w.entries[m.Key()]; isKnown || m.IsEmpty() {
			continue
		}
		group.Go(func() (err error) {
			read[i], err = w.readEntries(ctx, m)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var all []*Entry
	for i, m := range list {
		if _, isKnown := w.entries[m.Key()]; !isKnown && !m.IsEmpty() {
			w.entries[m.Key()] = read[i]
		}
		all = append(all, w.entries[m.Key()]...)
	}
	return all, nil
}

// WithDeletes returns the manifests of a table's current snapshot, and an index of its delete files.
func (w *Workspace) WithDeletes(ctx context.Context, table *metadata.Table) (List, *Index, error) {
	list, err := w.List(ctx, table.CurrentSnapshot())
	if err != nil {
		return nil, nil, err
	}
	deletes, err := w.Entries(ctx, list.Deletes())
	return list, IndexOf(table, func(*Entry) bool { return true }, deletes), err
}

// Unwritten returns the locations of the files that the workspace holds.
func (w *Workspace) Unwritten() []string { return slices.Collect(maps.Keys(w.unwritten)) }

// Flush writes the files that the workspace holds.
func (w *Workspace) Flush(ctx context.Context) error {
	group, ctx := parallel.New(ctx, parallelFiles)
	for location, data := range w.unwritten {
		group.Go(func() error { return w.storage.Write(ctx, location, data) })
	}
	err := group.Wait()
	w.Discard()
	return err
}

// Discard forgets the files that the workspace holds, and keeps what it has read.
func (w *Workspace) Discard() { clear(w.unwritten) }

// ReadList reads a manifest list, and keeps nothing.
func ReadList(ctx context.Context, storage *files.Store, location string) (List, error) {
	return NewWorkspace(storage).readList(ctx, location)
}

// EachEntry visits the live files of some manifests, and keeps only a few of those in memory.
func EachEntry(ctx context.Context, storage *files.Store, list List, visit func(*Entry)) error {
	const manifestsInMemory = 16
	for some := range slices.Chunk(list, manifestsInMemory) {
		entries, err := NewWorkspace(storage).Entries(ctx, some)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			visit(entry)
		}
	}
	return nil
}

// EachPath calls visit with the path of each live file of a manifest, and keeps nothing.
func EachPath(ctx context.Context, storage *files.Store, m *Manifest, visit func(path string)) error {
	var count int32
	err := NewWorkspace(storage).eachPath(ctx, m.Path, func(path string, status Status) {
		if status != Deleted {
			count++
			visit(path)
		}
	})
	if err == nil && m.AddedFiles >= 0 && m.ExistingFiles >= 0 && count < m.AddedFiles+m.ExistingFiles {
		return damaged(m.Path, errors.New("it has fewer live files than its manifest list says"))
	}
	return err
}

func (w *Workspace) eachPath(ctx context.Context, location string, visit func(path string, status Status)) error {
	return w.open(ctx, location, only("file_path"), func(in source) error {
		return in.each(func(_ int, raw, file record) error {
			path, _ := file["file_path"].(string)
			if path == "" {
				return errors.New("an entry has no path")
			}
			visit(path, Status(integer(raw["status"], 0)))
			return nil
		})
	})
}

// PathsIn returns the manifests in a list, or the files in a manifest, whether they are live or not.
func PathsIn(ctx context.Context, storage *files.Store, location string) (paths []string, _ error) {
	w := NewWorkspace(storage)
	list, err := w.readList(ctx, location)
	for _, m := range list {
		paths = append(paths, m.Path)
	}
	if !errors.Is(err, ErrUnreadable) {
		return paths, err
	}
	err = w.eachPath(ctx, location, func(path string, _ Status) { paths = append(paths, path) })
	return paths, err
}

// Format 1 lets a snapshot name its manifests without a list, and lets a list leave out their counts.

// listEmbedded makes the list that such a snapshot lacks.
func (w *Workspace) listEmbedded(ctx context.Context, snapshot *metadata.Snapshot) (List, error) {
	list := make(List, len(snapshot.Manifests))
	for i, path := range snapshot.Manifests {
		list[i] = &Manifest{Path: path, SpecID: unknownSpec, SnapshotID: snapshot.ID, AddedFiles: -1}
	}
	return list, w.completeRows(ctx, list)
}

const unknownSpec = -1

func (m *Manifest) lacksCounts() bool {
	return min(m.AddedFiles, m.ExistingFiles, m.DeletedFiles) < 0 || min(m.AddedRows, m.ExistingRows, m.DeletedRows) < 0
}

// completeRows reads the manifests whose rows in a list lack something.
func (w *Workspace) completeRows(ctx context.Context, list List) error {
	if !slices.ContainsFunc(list, (*Manifest).lacksCounts) {
		return nil
	}
	incomplete := slices.DeleteFunc(slices.Clone(list), func(m *Manifest) bool { return !m.lacksCounts() })
	return parallel.Each(ctx, parallelFiles, incomplete, func(ctx context.Context, m *Manifest) error {
		return w.open(ctx, m.Path, only("record_count"), m.completeFrom)
	})
}

func (m *Manifest) completeFrom(in source) error {
	if m.SpecID == unknownSpec {
		// The oldest manifests do not say, because tables had only the spec 0.
		id, _ := strconv.ParseInt(string(in.Metadata()["partition-spec-id"]), 10, 32)
		m.SpecID = int32(id)
	}
	m.Length = int64(in.size)
	m.AddedFiles, m.ExistingFiles, m.DeletedFiles = 0, 0, 0
	m.AddedRows, m.ExistingRows, m.DeletedRows = 0, 0, 0
	return in.each(func(_ int, raw, file record) error {
		entry := &Entry{Rows: integer(file["record_count"], 0), Sequence: m.MinSequence}
		m.count(entry, Status(integer(raw["status"], 0)))
		return nil
	})
}
