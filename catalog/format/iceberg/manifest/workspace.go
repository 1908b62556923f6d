// Package manifest reads, compares and rewrites Iceberg manifests and manifest lists.
//
// It copies entries as raw Avro under their own schema, so that statistics, partition values and
// fields it does not know come through untouched. It may import the metadata model and storage.
package manifest

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	maxFileBytes  = 512 << 20
	parallelFiles = 8
)

// ErrUnreadable means that a manifest or list is gone, damaged, or of a kind that is not supported.
// Unlike a failure of the store, trying again does not help.
var ErrUnreadable = format.ErrUnreadable

// Workspace serves one operation on one table. It keeps what it has read, and holds what it is given
// to write in memory until Flush. Its methods must be called one at a time.
type Workspace struct {
	storage   *files.Store
	lists     map[string]List
	entries   map[Key][]*Entry
	unwritten map[string][]byte
}

// NewWorkspace returns an empty workspace.
func NewWorkspace(storage *files.Store) *Workspace {
	return &Workspace{storage, map[string]List{}, map[Key][]*Entry{}, map[string][]byte{}}
}

func (w *Workspace) read(ctx context.Context, location string) ([]byte, error) {
	if data, ok := w.unwritten[location]; ok {
		return data, nil
	}
	data, err := w.storage.Read(ctx, location, maxFileBytes)
	if err != nil && !errors.Is(err, files.ErrUnavailable) && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return data, err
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
	if err != nil {
		return damaged(location, err)
	}
	return nil
}

func damaged(location string, err error) error {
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
	if list, ok := w.lists[snapshot.ManifestList]; ok {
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
	if err != nil {
		return nil, damaged(location, err)
	}
	return list, nil
}

// remember keeps only a few lists: a long replay reads thousands, each with thousands of rows.
func (w *Workspace) remember(location string, list List) {
	const keptLists = 16
	if len(w.lists) >= keptLists {
		clear(w.lists)
	}
	w.lists[location] = list
}

// Entries returns the live files of some manifests, in order.
func (w *Workspace) Entries(ctx context.Context, list List) ([]*Entry, error) {
	read := make([][]*Entry, len(list))
	group, ctx := parallel.New(ctx, parallelFiles)
	for i, m := range list {
		if _, isKnown := w.entries[m.Key()]; isKnown || m.IsEmpty() {
			continue
		}
		group.Go(func() error {
			return w.open(ctx, m.Path, only(m.entryFields()...), func(in source) (err error) {
				read[i], err = decodeEntries(m, in)
				return err
			})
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
