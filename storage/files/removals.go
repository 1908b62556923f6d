package files

import (
	"context"
	"path/filepath"
	"sync"
)

// Removals removes many files at the price of one sync for each local folder, where Store.Remove pays one for each
// file. Until Sync returns, a power cut can bring them back. It is safe for concurrent use.
type Removals struct {
	store *Store
	mu    sync.Mutex
	// unsynced holds, for each folder, a place in it.
	unsynced map[string]place
}

// Removals starts a batch.
func (s *Store) Removals() *Removals { return &Removals{store: s, unsynced: map[string]place{}} }

// Remove is Store.Remove without the sync.
func (r *Removals) Remove(ctx context.Context, location string) error {
	b, at, err := r.store.route(ctx, location)
	if err == nil && at.scheme == localScheme {
		err = r.store.disk.unlinkFile(at, func(file place, _ entry) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.unsynced[filepath.Dir(file.path())] = file
			return nil
		})
	} else if err == nil {
		err = b.remove(ctx, at)
	}
	return describe("remove", location, err)
}

// Sync makes the removals so far last.
func (r *Removals) Sync(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for folder, at := range r.unsynced {
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := r.store.disk.entryAt(at)
		if err == nil {
			err = file.folder.Sync()
			_ = file.folder.Close()
		}
		if unlessNotFound(err) != nil {
			return describe("sync", folder, err)
		}
		delete(r.unsynced, folder)
	}
	return nil
}
