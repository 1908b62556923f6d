package undelete

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	parallelFiles = 32
	longestPause  = 10 * time.Minute
	spareInfix    = ".spare-"
)

// drop is what one server knows of a drop.
type drop struct {
	postgres.Drop
	restoring sync.Mutex
	// wasDamaged means that the last check found files missing, so the engine may be deleting still.
	wasDamaged atomic.Bool
	// isQuiet means that a check after deletingTime found none missing.
	isQuiet atomic.Bool
	// nextCheck is in Unix milliseconds.
	nextCheck atomic.Int64
}

// schedule checks less and less often, unless the engine is at work.
func (d *drop) schedule(lastErr error) {
	pause := min(time.Since(d.DroppedAt)/2, longestPause)
	if lastErr != nil {
		pause = min(pause, deletingTime)
	} else if d.wasDamaged.Load() {
		pause = 0
	}
	d.nextCheck.Store(time.Now().Add(pause).UnixMilli())
}

// spareOf is beside the file, and so in the same kind of store. Its name is a stored format.
func spareOf(location, dropID string) string { return location + spareInfix + dropID }

// OriginalOf returns the file of which another is a spare copy.
func OriginalOf(location string) (original string, isSpare bool) {
	original, _, isSpare = strings.Cut(location, spareInfix)
	return original, isSpare
}

// restoreIfDamaged goes by the metadata file, which an engine deletes after all manifests.
func (w *Watcher) restoreIfDamaged(ctx context.Context, d *drop) error {
	if d.isQuiet.Load() {
		return nil
	}
	isPresent, err := w.files.Exists(ctx, d.Metadata)
	if err != nil || isPresent && !d.wasDamaged.Load() {
		return err
	}
	return w.restore(ctx, d)
}

func (w *Watcher) restore(ctx context.Context, d *drop) error {
	d.restoring.Lock()
	defer d.restoring.Unlock()
	others, err := w.db.FilesOfDrop(ctx, d.ID)
	if errors.Is(err, postgres.ErrNotFound) {
		d.isQuiet.Store(true)
		return nil
	}
	if err != nil {
		return err
	}
	isLate := time.Since(d.DroppedAt) > deletingTime
	var isDamaged atomic.Bool
	putBack := func(ctx context.Context, location string) error {
		isPresent, err := w.files.Exists(ctx, location)
		if isPresent || err != nil {
			return err
		}
		hasSpare, err := w.files.Exists(ctx, spareOf(location, d.ID))
		if !hasSpare { // it was missing before the drop, or has been collected with its copy
			return err
		}
		isDamaged.Store(true)
		d.wasDamaged.Store(true)
		return w.copyIfPresent(ctx, spareOf(location, d.ID), location)
	}
	// Readers take the metadata file as the sign that all is well. So it comes back last, and only
	// in a pass that began after the engine was through with the manifests.
	hadMetadata, err := w.files.Exists(ctx, d.Metadata)
	if err == nil {
		err = forEach(ctx, others, putBack)
	}
	if err == nil && !hadMetadata {
		err = putBack(ctx, d.Metadata)
	}
	if err != nil {
		return err
	}
	d.wasDamaged.Store(isDamaged.Load())
	d.isQuiet.Store(isLate && !isDamaged.Load())
	return nil
}

// finish checks a last time, and removes the copies.
func (w *Watcher) finish(ctx context.Context, d *drop) error {
	if err := w.restore(ctx, d); err != nil {
		return err
	}
	others, err := w.db.FilesOfDrop(ctx, d.ID)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	err = forEach(ctx, append(others, d.Metadata), func(ctx context.Context, location string) error {
		return w.files.Remove(ctx, spareOf(location, d.ID))
	})
	if err != nil {
		return err
	}
	return w.db.ForgetDrop(ctx, d.ID)
}

// copyIfPresent takes it as done if another server has made the copy.
func (w *Watcher) copyIfPresent(ctx context.Context, from, to string) error {
	info, err := w.files.Stat(ctx, from)
	if err == nil {
		_, err = w.files.Link(ctx, from, to, info.Size)
	}
	if errors.Is(err, files.ErrNotFound) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func forEach(ctx context.Context, locations []string, fn func(context.Context, string) error) error {
	group, ctx := parallel.New(ctx, parallelFiles)
	for _, location := range locations {
		group.Go(func() error { return fn(ctx, location) })
	}
	return group.Wait()
}
