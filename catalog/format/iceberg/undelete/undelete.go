// Package undelete puts back the files that an engine deletes after it has dropped an Iceberg table over
// Thrift. Trino and Iceberg's Java catalog delete the manifests and metadata files whatever gc.enabled says,
// and nothing in their call tells them from an engine that deletes none. So each such file gets a backup
// before the drop is answered. It may import storage, jobs and parallel.
package undelete

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	tick = 50 * time.Millisecond
	// reloadEvery is how soon a server learns of another's drops.
	reloadEvery = time.Second
	// deletingTime is how long after a drop each reader of the table first looks whether files have gone.
	deletingTime = time.Minute
	// watchTime is how long the copies are kept.
	watchTime = time.Hour
)

// Watcher is safe for concurrent use.
type Watcher struct {
	files  *files.Store
	db     Store
	checks *jobs.Group[string]

	reloading sync.Mutex
	// byTable is nil until the first reload. Its map is never changed.
	byTable atomic.Pointer[map[string][]*drop]
}

// New returns a watcher over the drops of all servers.
func New(fs *files.Store, db Store, runner *jobs.Runner) *Watcher {
	return &Watcher{files: fs, db: db, checks: jobs.NewGroup[string](runner, jobs.NoLimit)}
}

// Jobs returns the watcher's periodic work. Another server, or the next start, goes on with what it leaves.
func (w *Watcher) Jobs() []jobs.Job {
	const warning = "cannot look at the dropped tables"
	reload := func(ctx context.Context) error {
		_ = w.reload(ctx) // requests report a database that is away
		return nil
	}
	return []jobs.Job{
		{Run: reload, Every: reloadEvery, Warning: warning},
		{Run: w.startDueChecks, Every: tick, Warning: warning},
	}
}

// Protect copies a table's last metadata file, and the others that an engine would delete before it.
// All is durable when it returns.
func (w *Watcher) Protect(ctx context.Context, tableID, metadata string, others []string) error {
	record := postgres.Drop{ID: rand.Text(), TableID: tableID, Metadata: metadata}
	// A crash before the record leaves copies that nothing names, which a collection removes.
	err := parallel.Each(ctx, parallelFiles, append(others, metadata), func(ctx context.Context, path string) error {
		return w.copyIfPresent(ctx, path, backupOf(path, record.ID))
	})
	if err != nil {
		return err
	}
	record.DroppedAt = time.Now()
	if err := w.db.PutDrop(ctx, record, others); err != nil {
		return err
	}
	return w.reload(ctx)
}

// BeforeRead puts back what has just been deleted of a table. It costs nothing unless the table was just dropped.
func (w *Watcher) BeforeRead(ctx context.Context, tableID string) error {
	if w.byTable.Load() == nil {
		if err := w.reload(ctx); err != nil {
			return err
		}
	}
	for _, d := range (*w.byTable.Load())[tableID] {
		if err := w.restoreIfDamaged(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// Release ends the watch over a table now, so that files which are deleted on purpose stay deleted.
func (w *Watcher) Release(ctx context.Context, tableID string) error {
	if err := w.reload(ctx); err != nil {
		return err
	}
	for _, d := range (*w.byTable.Load())[tableID] {
		if err := w.finish(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) reload(ctx context.Context) error {
	w.reloading.Lock()
	defer w.reloading.Unlock()
	records, err := w.db.Drops(ctx)
	if err != nil {
		return err
	}
	known := map[string]*drop{}
	for _, d := range w.all() {
		known[d.ID] = d
	}
	byTable := map[string][]*drop{}
	for _, record := range records {
		d := cmp.Or(known[record.ID], &drop{Drop: record})
		byTable[d.TableID] = append(byTable[d.TableID], d)
	}
	w.byTable.Store(&byTable)
	return nil
}

func (w *Watcher) all() []*drop {
	if byTable := w.byTable.Load(); byTable != nil {
		return slices.Concat(slices.Collect(maps.Values(*byTable))...)
	}
	return nil
}

func (w *Watcher) startDueChecks(context.Context) error {
	for _, d := range w.all() {
		if !w.checks.HasRoom(d.ID) || d.nextCheck.Load() > time.Now().UnixMilli() {
			continue
		}
		w.checks.Go(d.ID, func(ctx context.Context) error {
			check := w.restore
			if time.Since(d.DroppedAt) > watchTime {
				check = w.finish
			}
			err := jobs.Recover(ctx, func(ctx context.Context) error { return check(ctx, d) })
			d.schedule(err)
			return err
		}, "cannot look after the files of a dropped table yet", "metadata", d.Metadata)
	}
	return nil
}

// Store is what the package needs of the database.
type Store interface {
	PutDrop(ctx context.Context, drop postgres.Drop, files []string) error
	Drops(ctx context.Context) ([]postgres.Drop, error)
	FilesOfDrop(ctx context.Context, id string) ([]string, error)
	ForgetDrop(ctx context.Context, id string) error
}

const (
	parallelFiles = 32
	longestPause  = 10 * time.Minute
	backupInfix   = ".spare-"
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

// backupOf is beside the file, and so in the same kind of store. Its name is a stored format.
func backupOf(location, dropID string) string { return location + backupInfix + dropID }

// OriginalOf returns the file of which another is a backup.
func OriginalOf(location string) (original string, isBackup bool) {
	original, _, isBackup = strings.Cut(location, backupInfix)
	return original, isBackup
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
		hasBackup, err := w.files.Exists(ctx, backupOf(location, d.ID))
		if !hasBackup { // it was missing before the drop, or has been collected with its copy
			return err
		}
		isDamaged.Store(true)
		d.wasDamaged.Store(true)
		return w.copyIfPresent(ctx, backupOf(location, d.ID), location)
	}
	// Readers take the metadata file as the sign that all is well. So it comes back last, and only
	// in a pass that began after the engine was through with the manifests.
	hadMetadata, err := w.files.Exists(ctx, d.Metadata)
	if err == nil {
		err = parallel.Each(ctx, parallelFiles, others, putBack)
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
	err = parallel.Each(ctx, parallelFiles, append(others, d.Metadata), func(ctx context.Context, path string) error {
		return w.files.Remove(ctx, backupOf(path, d.ID))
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
