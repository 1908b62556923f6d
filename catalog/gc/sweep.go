package gc

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// sweeperKey is held while files are deleted, which turns away those who would reuse files.
	sweeperKey = "gc-sweep"
	// Garbage comes in the order of its hashes, so only a large batch has several files of one folder.
	filesPerSync = 100_000
)

// sweep deletes the garbage that is due, and that a second look still finds unreachable. With isWhole, the
// scan has been of all folders, so that what it has not seen is garbage no longer.
func (r *run) sweep(ctx context.Context, isWhole bool) error {
	work := func(ctx context.Context, _ postgres.LockID) error {
		if err := inOrder(ctx, r.checkWarehouse, r.catchUp, r.saveFolders, r.forgetAbandoned); err != nil {
			return err
		}
		r.openFolders()
		r.edit(func(report *Report) { // what the scan counted was a forecast
			report.Deleted, report.Waiting = client.Amount{}, client.Amount{}
			clear(r.byTable)
		})
		return r.sweepAll(ctx, isWhole)
	}
	if r.due == 0 {
		return work(ctx, postgres.LockID{})
	}
	return r.config.Leases.Hold(ctx, sweeperKey, work)
}

// sweepAll forgets a file only once its removal is synced.
func (r *run) sweepAll(ctx context.Context, isWhole bool) error {
	removals := r.files.Removals()
	var removed [][]byte
	forget := func() error {
		err := removals.Sync(ctx)
		for keys := range slices.Chunk(removed, rowsPerStatement) {
			if err == nil && isWhole { // the names of erased files can tell of their rows
				err = r.db.RememberDeleted(ctx, keys, r.now)
			}
			if err == nil {
				err = r.db.DeleteGarbage(ctx, keys)
			}
		}
		removed = nil
		return err
	}
	keyOf := func(file postgres.SeenGarbage) []byte { return file.Key }
	sweepAllBut := func(isLeftOut func(postgres.SeenGarbage) bool) error {
		return paged(ctx, []byte{}, r.db.AllGarbage, keyOf, func(page []postgres.SeenGarbage) error {
			keys, err := r.sweepPage(ctx, removals, slices.DeleteFunc(slices.Clone(page), isLeftOut), isWhole)
			removed = append(removed, keys...)
			if err != nil || len(removed) < filesPerSync {
				return err
			}
			return forget()
		})
	}
	// Copies go first, or a server could put a file back from its spare one.
	err := sweepAllBut(func(file postgres.SeenGarbage) bool { return !r.isCopy(file) })
	if err == nil {
		err = sweepAllBut(r.isCopy)
	}
	return cmp.Or(err, forget())
}

func (r *run) isCopy(file postgres.SeenGarbage) bool {
	anyFile := func(string) bool { return true }
	return slices.ContainsFunc(r.upkeeps, func(u format.Upkeep) bool { return u.IsCopyOf(string(file.Path), anyFile) })
}

// sweepPage returns the keys of the files that it has removed. It forgets at once those that are garbage no longer,
// or their grace would count from too early should they become so again.
func (r *run) sweepPage(
	ctx context.Context, removals *files.Removals, page []postgres.SeenGarbage, isWhole bool,
) (removed [][]byte, _ error) {
	var stale [][]byte
	group, inner := parallel.New(ctx, r.pace.deletes)
	for _, file := range page {
		switch location := string(file.Path); {
		case file.SeenBy != r.id && !isWhole:
		case file.SeenBy != r.id || r.isKept(location):
			stale = append(stale, file.Key)
		case r.due == 0 || !r.isDue(file.Garbage):
			r.count(file.Garbage, false)
		default:
			removed = append(removed, file.Key)
			group.Go(func() error {
				err := removals.Remove(inner, location)
				if err == nil {
					r.count(file.Garbage, true)
				}
				return err
			})
		}
	}
	if err := cmp.Or(group.Wait(), r.db.DeleteGarbage(ctx, stale)); err != nil {
		return nil, err
	}
	return removed, nil
}

// removeLeftovers removes what is left of tables that are gone, once a scan has found no file of theirs.
func (r *run) removeLeftovers(ctx context.Context) error {
	for _, folder := range r.emptied {
		if r.retained[folder.TableID] || folder.NotedAt.After(r.now.Add(-r.grace)) || r.isKept(folder.Path) {
			continue
		}
		if format.Role(folder.Claim) != format.NamedFolder {
			if err := r.files.RemoveEmptyFolders(ctx, folder.Path); err != nil {
				return err
			}
		}
		if err := r.db.DeleteFolder(ctx, folder.Key); err != nil {
			return err
		}
	}
	if err := r.forgetReferencedFolders(ctx); err != nil || r.sharesWarehouse {
		return err
	}
	return r.removeUnused(ctx)
}

// deletedFilesStay is how long after a file's deletion a commit that names it is noticed.
const deletedFilesStay = 30 * 24 * time.Hour

// reportLateWrites finds the writes that took longer than the grace period. An engine tells a catalog nothing of its
// files until it commits, so they were deleted as those of a failed write.
func (r *run) reportLateWrites(ctx context.Context) error {
	keyOf := func(file postgres.DeletedFile) []byte { return file.Key }
	return paged(ctx, []byte{}, r.db.DeletedFiles, keyOf, func(page []postgres.DeletedFile) error {
		var old [][]byte
		for _, file := range page {
			isLost, err := r.isLost(ctx, string(file.Path))
			switch {
			case err != nil:
				return err
			case isLost:
				r.usage.reported.Add(string(file.Path))
				r.noteDamage("A write to %s outlasted the grace period: it has committed %s, which was deleted on %s. "+
					"Revert that commit, and write its rows again.",
					file.Name, file.Path, file.At.UTC().Format(time.DateOnly))
			case r.now.Sub(file.At) > deletedFilesStay:
				old = append(old, file.Key)
			}
		}
		if r.isDry || len(old) == 0 {
			return nil
		}
		return r.db.ForgetDeleted(ctx, old)
	})
}

// isLost reports whether a deleted file is named by a retained version, and has not been written again.
func (r *run) isLost(ctx context.Context, location string) (bool, error) {
	isInReach := r.files.Check(location) == nil
	if !r.live.Has(location) || !isInReach {
		return false, nil
	}
	exists, err := r.files.Exists(ctx, location)
	return !exists, err
}
