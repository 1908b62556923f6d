package gc

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	// sweeperKey is held while files are deleted, which turns away those who would revive files.
	sweeperKey      = "gc-sweep"
	parallelDeletes = 16
)

// sweep deletes the garbage that is due, and that a second look still finds unreachable. With isWhole, the
// survey has been of all folders, so that what it has not seen is garbage no longer.
func (r *run) sweep(ctx context.Context, isWhole bool) error {
	work := func(ctx context.Context, _ postgres.LockID) error {
		if err := r.catchUp(ctx); err != nil {
			return err
		} else if err := r.saveFolders(ctx); err != nil {
			return err
		} else if err := r.forgetAbandoned(ctx); err != nil {
			return err
		}
		r.openFolders()
		r.recount()
		return paged([]byte{}, func(after []byte) ([]postgres.SeenGarbage, error) {
			return r.db.AllGarbage(ctx, after, rowsPerStatement)
		},
			func(file postgres.SeenGarbage) []byte { return file.Key },
			func(page []postgres.SeenGarbage) error { return r.sweepPage(ctx, page, isWhole) })
	}
	if r.due == 0 {
		return work(ctx, postgres.LockID{})
	}
	return r.leases.Hold(ctx, sweeperKey, work)
}

func (r *run) sweepPage(ctx context.Context, page []postgres.SeenGarbage, isWhole bool) error {
	var settled [][]byte
	group, inner := parallel.New(ctx, parallelDeletes)
	for _, file := range page {
		switch location := string(file.Path); {
		case file.SeenBy != r.id && !isWhole:
		case file.SeenBy != r.id || r.isKept(location):
			settled = append(settled, file.Key)
		case r.due == 0 || !r.isDue(file.Garbage):
			r.count(file.Garbage, false)
		default:
			settled = append(settled, file.Key)
			group.Go(func() error {
				err := r.files.Remove(inner, location)
				if err == nil {
					r.count(file.Garbage, true)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.db.DeleteGarbage(ctx, settled)
}

// tidy removes what is left of tables that are gone, once a survey has found no file of theirs.
func (r *run) tidy(ctx context.Context) error {
	for _, folder := range r.emptied {
		if r.retained[folder.TableID] || folder.NotedAt.After(r.now.Add(-r.grace)) || r.isKept(folder.Path) {
			continue
		}
		if folder.Claim != claimNamed {
			if err := r.files.RemoveEmptyFolders(ctx, folder.Path); err != nil {
				return err
			}
		}
		if err := r.db.DeleteFolder(ctx, folder.Key); err != nil {
			return err
		}
	}
	return r.removeUnused(ctx)
}
