package gc

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/lru"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	cachedVersions = 50_000
	resumePoll     = 50 * time.Millisecond
	// oldOverwritesEnd is when files from before an erasure no longer tell of a write that ran across it.
	oldOverwritesEnd = 24 * time.Hour
)

// erasures is what this server knows of erased rows. Every change of that is followed by a new epoch of the store,
// so it asks the database only after one, and about the versions of tables that have had an erasure.
type erasures struct {
	*Service
	loading  sync.Mutex
	known    atomic.Pointer[knownErasures]
	versions *lru.Cache[versionKey, catalog.Rewritten]
}

type knownErasures struct {
	catalog.ErasureStatus
	epoch int64
}

type versionKey struct {
	lastErasure int64
	location    string
}

// Erasures returns the erasures of rows as the catalog consults them. Call it once.
func (s *Service) Erasures() catalog.Erasures {
	one := func(catalog.Rewritten) int { return 1 }
	return &erasures{Service: s, versions: lru.New[versionKey](cachedVersions, one)}
}

func (e *erasures) Status(ctx context.Context, epoch int64) (*catalog.ErasureStatus, error) {
	epoch = max(epoch, e.store.Epoch())
	if known := e.known.Load(); known != nil && known.epoch >= epoch {
		return &known.ErasureStatus, nil
	}
	return e.load(ctx, epoch, false)
}

// load runs one at a time, so that no older answer replaces a newer.
func (e *erasures) load(ctx context.Context, epoch int64, isForced bool) (*catalog.ErasureStatus, error) {
	e.loading.Lock()
	defer e.loading.Unlock()
	known := &knownErasures{epoch: max(epoch, e.store.Epoch())}
	if earlier := e.known.Load(); earlier != nil {
		if earlier.epoch >= epoch && !isForced {
			return &earlier.ErasureStatus, nil
		}
		known.epoch = max(known.epoch, earlier.epoch)
	}
	tables, err := e.db.RewrittenTables(ctx)
	if err != nil {
		return nil, err
	}
	known.ErasedAt, known.Paused = map[string]time.Time{}, map[string]bool{}
	for _, table := range tables {
		if table.Erasure == 0 {
			known.Paused[table.TableID] = true
		} else {
			known.ErasedAt[table.TableID], known.Last = table.At, max(known.Last, table.Erasure)
		}
	}
	e.known.Store(known)
	return &known.ErasureStatus, nil
}

func (e *erasures) AwaitResume(ctx context.Context, ids []string) error {
	for {
		status, err := e.load(ctx, 0, true)
		if err != nil || !slices.ContainsFunc(ids, func(id string) bool { return status.Paused[id] }) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(resumePoll):
		}
		if err := e.db.EndPauses(ctx, ""); err != nil { // that of a server which has died
			return err
		}
	}
}

func (e *erasures) Rewritten(ctx context.Context, entry *catalog.Entry) (catalog.Rewritten, error) {
	version := catalog.Rewritten{First: entry.MetadataLocation, Present: entry.MetadataLocation}
	status, err := e.Status(ctx, 0)
	if err == nil && status.Paused[sharedID(entry)] { // its switch may have come, and no new epoch yet
		status, err = e.load(ctx, 0, true)
	}
	if err != nil || status.ErasedAt[sharedID(entry)].IsZero() {
		return version, err
	}
	if entry.MetadataLocation == "" {
		storage, err := e.config.Formats.Of(entry).StorageOf(entry)
		if storage == nil {
			return version, err
		}
		return e.Rewritten(ctx, storage)
	}
	cacheKey := versionKey{status.Last, entry.MetadataLocation}
	if known, isKnown := e.versions.Get(cacheKey); isKnown {
		return known, nil
	}
	key := fileset.KeyOf(entry.MetadataLocation)
	switch row, err := e.db.RewrittenVersion(ctx, key[:]); {
	case errors.Is(err, postgres.ErrNotFound):
	case err != nil:
		return version, err
	default:
		version.First, version.Present = row.First, row.Location
		if row.LostRowsAt != nil {
			version.LostRowsAt = row.LostRowsAt.UTC()
		}
	}
	e.versions.Set(cacheKey, version)
	return version, nil
}

func (e *erasures) CheckFresh(ctx context.Context, change catalog.Change) error {
	if change.To.Kind == catalog.View {
		return e.checkRefresh(ctx, change)
	}
	table, upkeep := change.To, e.upkeepOf(change.To)
	if upkeep == nil || table.Kind != catalog.Table {
		return nil
	}
	if change.From != nil && change.From.MetadataLocation == table.MetadataLocation {
		return nil
	}
	isStale, err := upkeep.BuildsOnErased(ctx, change, func(locations []string) (bool, error) {
		if len(locations) == 0 {
			return false, nil
		}
		return e.db.IsAnyReplaced(ctx, keyedFiles(locations).Keys)
	})
	if isStale {
		return catalog.Errorf(catalog.Conflict, "rows were erased from %s while this write ran, and %w: "+
			"load the table again, and repeat the statement", table.Name, catalog.ErrBuildsOnErased)
	}
	if err != nil || change.From == nil || change.From.Format != table.Format {
		return err
	}
	return e.checkOverwrite(ctx, change)
}

// checkOverwrite refuses the overwrite that may repeat the rows of a rewritten file.
func (e *erasures) checkOverwrite(ctx context.Context, change catalog.Change) error {
	status, err := e.Status(ctx, 0)
	if err != nil {
		return err
	}
	age := e.store.Now().Sub(status.ErasedAt[sharedID(change.To)])
	if age > oldOverwritesEnd {
		return nil
	}
	erasedAt := time.Now().Add(-age).Truncate(time.Second) // as object stores date files
	isOlder, err := e.upkeepOf(change.To).OverwritesWithOlderFiles(ctx, change, erasedAt)
	if isOlder {
		return catalog.Errorf(catalog.Conflict, "rows were erased from %s after this overwrite had written its files, "+
			"so it could repeat rows if %w: load the table again, and write the files again",
			change.To.Name, catalog.ErrBuildsOnErased)
	}
	return err
}

// checkRefresh refuses the refresh of a materialized view that began before the view was emptied. It has read the
// erased rows, or adds to rows that the view no longer has.
func (e *erasures) checkRefresh(ctx context.Context, change catalog.Change) (err error) {
	var storages catalog.Change
	storages.To, err = e.config.Formats.Of(change.To).StorageOf(change.To)
	if storages.To != nil && change.From != nil {
		storages.From, err = e.config.Formats.Of(change.From).StorageOf(change.From)
	}
	if storages.To == nil || err != nil {
		return err
	}
	if storages.From != nil && storages.From.MetadataLocation == storages.To.MetadataLocation {
		return nil
	}
	if err := e.CheckFresh(ctx, storages); err != nil {
		return err
	}
	refresh, err := e.upkeepOf(storages.To).LastRefresh(ctx, storages.To)
	if err != nil || refresh.StartedAt.IsZero() {
		return err
	}
	status, err := e.Status(ctx, 0)
	if err == nil && refresh.StartedAt.Before(status.ErasedAt[sharedID(change.To)]) {
		return catalog.Errorf(catalog.Conflict, "rows were erased from a table of %s while this refresh ran, and %w: "+
			"refresh it again", change.To.Name, catalog.ErrBuildsOnErased)
	}
	return err
}

func keyed(locations []string) (all postgres.KeyedLocations) {
	for _, location := range locations {
		key := fileset.KeyOf(location)
		all.Keys, all.Locations = append(all.Keys, key[:]), append(all.Locations, []byte(location))
	}
	return all
}

// keyedFiles gives all spellings of a file one key, and lists it once. An engine may spell it otherwise than a listing.
func keyedFiles(locations []string) (all postgres.KeyedLocations) {
	var seen fileset.Keys
	for _, location := range locations {
		canonical, _ := files.Canonical(location)
		if key := fileset.KeyOf(cmp.Or(canonical, location)); seen.Add(key) {
			all.Keys, all.Locations = append(all.Keys, key[:]), append(all.Locations, []byte(location))
		}
	}
	return all
}

// ErasureStore is described in package postgres.
type ErasureStore interface {
	RewrittenTables(ctx context.Context) ([]postgres.ErasedTable, error)
	RewrittenVersion(ctx context.Context, key []byte) (postgres.RewrittenVersion, error)
	PauseTables(ctx context.Context, ids []string, token string, most time.Duration) error
	EndPauses(ctx context.Context, token string) error
	SwitchVersions(ctx context.Context, sw postgres.Switch) error
	AddErasedGarbage(ctx context.Context, tableID string, files postgres.KeyedLocations, at time.Time) error
	ReplacedFiles(ctx context.Context, tableID string, after []byte, limit int) ([]postgres.ReplacedFile, error)
	IsAnyReplaced(ctx context.Context, keys [][]byte) (bool, error)
	ForgetReplacedPaths(ctx context.Context, keys [][]byte) error
	ForgetReplacedFiles(ctx context.Context, keys [][]byte) error
	UnfinishedErasures(ctx context.Context) ([]postgres.Erasure, error)
	FinishErasures(ctx context.Context, tableID string, names []string, before time.Time) error
	ReceiptsContaining(ctx context.Context, text []byte) ([]postgres.Receipt, error)
	UpdateReceipt(ctx context.Context, receipt postgres.Receipt) error
}
