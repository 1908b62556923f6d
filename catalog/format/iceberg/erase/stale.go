package erase

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Snapshots keep their ids, so the requirements of a writer that loaded the table before an erasure still hold. Only
// the files that its snapshot names give it away.

// BuildsOnErased reports whether the snapshots that next adds to base, which may be nil, name a file that an erasure
// has replaced, or delete rows from one.
func BuildsOnErased(
	ctx context.Context, storage *files.Store, base, next *metadata.Table, isAnyErased func([]string) (bool, error),
) (bool, error) {
	reader := rows.NewEraser(ctx, storage)
	defer reader.Close()
	c := staleCheck{manifest.NewWorkspace(storage), reader, isAnyErased}
	var known map[int64]*metadata.Snapshot
	if base != nil {
		known = base.SnapshotsByID()
	}
	for _, snapshot := range next.Snapshots {
		if old := known[snapshot.ID]; old != nil && listKey(old) == listKey(snapshot) {
			continue
		}
		isStale, err := c.isStale(ctx, snapshot)
		if isStale || err != nil && !isUnreadable(err) {
			return isStale, err
		}
	}
	return false, nil
}

// isUnreadable is true of the errors for which no commit is refused.
func isUnreadable(err error) bool {
	return errors.Is(err, manifest.ErrUnreadable) || catalog.KindOf(err).IsRefusal()
}

type staleCheck struct {
	workspace   *manifest.Workspace
	reader      *rows.Eraser
	isAnyErased func([]string) (bool, error)
}

// isStale asks about files before it reads them, since those that were replaced are gone.
func (c staleCheck) isStale(ctx context.Context, snapshot *metadata.Snapshot) (bool, error) {
	paths := append([]string{snapshot.ManifestList}, snapshot.Manifests...)
	if isStale, err := c.isAnyErased(paths); isStale || err != nil {
		return isStale, err
	}
	list, err := c.workspace.List(ctx, snapshot)
	if err != nil {
		return false, err
	}
	paths = nil
	for _, m := range list {
		paths = append(paths, m.Path)
	}
	if isStale, err := c.isAnyErased(paths); isStale || err != nil {
		return isStale, err
	}
	own := slices.DeleteFunc(slices.Clone(list), func(m *manifest.Manifest) bool { return m.SnapshotID != snapshot.ID })
	entries, err := c.workspace.Entries(ctx, own)
	if err != nil {
		return false, err
	}
	paths, err = c.filesOf(ctx, own, entries)
	if err != nil {
		return false, err
	}
	if isStale, err := c.isAnyErased(paths); isStale || err != nil {
		return isStale, err
	}
	return c.hasLostDeletes(ctx, snapshot.ID, list, entries)
}

func (c staleCheck) filesOf(ctx context.Context, list manifest.List, live []*manifest.Entry) (paths []string, _ error) {
	for _, entry := range live {
		paths = append(paths, entry.Path)
	}
	for _, m := range list {
		removed, err := c.workspace.Removed(ctx, m)
		if err != nil {
			return nil, err
		}
		for _, id := range removed {
			paths = append(paths, id.Path)
		}
	}
	return paths, nil
}

// hasLostDeletes finds the writer that has loaded the table again, and kept the deletes that it had written.
func (c staleCheck) hasLostDeletes(
	ctx context.Context, snapshotID int64, list manifest.List, own []*manifest.Entry,
) (bool, error) {
	var referenced []string
	addsVectors := false
	for _, entry := range own {
		if entry.Content != manifest.PositionDeletes || entry.SnapshotID != snapshotID {
			continue
		}
		paths, err := referencesOf(ctx, c.reader, entry)
		if err != nil {
			return false, err
		}
		referenced, addsVectors = append(referenced, paths...), addsVectors || entry.IsVector
	}
	if isStale, err := c.isAnyErased(referenced); isStale || err != nil || !addsVectors {
		return isStale, err
	}
	// A vector moves with the others in its Puffin file, so a writer can fail to remove the one that it replaces.
	deletes, err := c.workspace.Entries(ctx, list.Deletes())
	vectors := map[string]int{}
	for _, entry := range deletes {
		if entry.IsVector {
			vectors[entry.Referenced]++
		}
	}
	return slices.ContainsFunc(referenced, func(path string) bool { return vectors[path] > 1 }), err
}
