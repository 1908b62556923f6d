package gc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/iceberg"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

func (r *run) isAdopted(id string) bool { return r.isOwned[iceberg.Family(id)] }

func (r *run) loadHandovers(ctx context.Context) error {
	all, err := r.db.Handovers(ctx)
	r.isOwned = make(map[string]bool, len(all))
	for _, handover := range all {
		r.isOwned[handover.TableID] = handover.IsOwned
	}
	if err != nil {
		return err
	}
	return r.voidUndone(ctx, slices.DeleteFunc(all, func(handover postgres.Handover) bool { return !handover.IsOwned }))
}

// learnHandover believes an adoption only if the commit shows it, since anyone can set its metadata.
func (r *run) learnHandover(ctx context.Context, commit *versioning.Commit) error {
	if id := commit.Meta[iceberg.UnregisterMeta]; id != "" {
		return r.db.PutHandover(ctx, postgres.Handover{TableID: iceberg.Family(id), At: commit.Time})
	}
	id := commit.Meta[iceberg.AdoptMeta]
	if id == "" || len(commit.Parents) != 1 {
		return nil
	}
	for at, isBorrowed := range map[versioning.CommitID]bool{commit.Parents[0]: true, commit.ID: false} {
		var entry *catalog.Entry
		reader, err := r.config.Catalog.ReadCommit(ctx, at)
		if err == nil {
			entry, err = reader.ByID(ctx, id)
		}
		if errors.Is(err, versioning.ErrExpired) { // then an earlier collection has seen it
			return nil
		} else if entry == nil || entry.Borrowed != isBorrowed {
			return err
		}
	}
	return r.db.PutHandover(ctx, postgres.Handover{TableID: iceberg.Family(id), At: commit.Time, IsOwned: true})
}

// voidUndone ends the adoptions that a revert, a reset or a new registration has undone. The last version of the
// table in main's log decides.
func (r *run) voidUndone(ctx context.Context, adoptions []postgres.Handover) error {
	main, err := r.store.Resolve(ctx, versioning.Revision{})
	if err != nil {
		return err
	}
	for commit, err := range r.store.Log(ctx, main.Commit) {
		if err == nil && commit != main.Commit && !r.unexpired[commit.ID] {
			err = r.store.CheckUnexpired(ctx, commit.ID)
		}
		if errors.Is(err, versioning.ErrExpired) { // an earlier collection has seen the rest
			return nil
		} else if err != nil || len(adoptions) == 0 {
			return err
		}
		reader, err := r.config.Catalog.ReadCommit(ctx, commit.ID)
		for i := len(adoptions) - 1; i >= 0 && err == nil; i-- {
			var entry *catalog.Entry
			adoption := adoptions[i]
			if entry, err = reader.ByID(ctx, adoption.TableID); err != nil || entry == nil && commit.Time.After(adoption.At) {
				continue
			}
			if adoptions = slices.Delete(adoptions, i, i+1); entry == nil || entry.Borrowed {
				r.isOwned[adoption.TableID] = false
				err = r.db.PutHandover(ctx, postgres.Handover{TableID: adoption.TableID, At: adoption.At.Add(time.Microsecond)})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
