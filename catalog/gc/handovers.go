package gc

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

func (r *run) isAdopted(id string) bool { return r.isOwned[catalog.SharedID(id)] }

func (r *run) loadHandovers(ctx context.Context) error {
	all, err := r.db.Ownerships(ctx)
	r.isOwned = make(map[string]bool, len(all))
	for _, handover := range all {
		r.isOwned[handover.TableID] = handover.IsOwned
	}
	if err != nil {
		return err
	}
	return r.voidUndone(ctx, slices.DeleteFunc(all, func(handover postgres.Ownership) bool { return !handover.IsOwned }))
}

// learnHandover believes only what the commit shows: in a catalog of the first release, anyone could set its metadata.
func (r *run) learnHandover(ctx context.Context, commit *versioning.Commit) error {
	id, isOwned := commit.Meta[format.UnregisterMeta], false
	isShown, err := r.showsUnregistration(ctx, commit)
	if err == nil && !isShown {
		id, isOwned = commit.Meta[format.AdoptMeta], true
		isShown, err = r.showsAdoption(ctx, commit)
	}
	if !isShown {
		return err
	}
	return r.db.PutOwnership(ctx, postgres.Ownership{TableID: catalog.SharedID(id), At: commit.Time, IsOwned: isOwned})
}

func (r *run) entryAt(ctx context.Context, commit versioning.CommitID, id string) (*catalog.Entry, error) {
	reader, err := r.config.Catalog.ReadCommit(ctx, commit)
	if err != nil {
		return nil, err
	}
	return reader.ByID(ctx, id)
}

// showsUnregistration takes the commit's word for a state that has expired, since that keeps files.
func (r *run) showsUnregistration(ctx context.Context, commit *versioning.Commit) (bool, error) {
	id := commit.Meta[format.UnregisterMeta]
	if id == "" || len(commit.Parents) != 1 || !strings.HasPrefix(commit.Message, "Unregister table ") {
		return false, nil
	}
	isTableID := uuid.Validate(catalog.SharedID(id)) == nil
	if !isTableID {
		return false, nil
	}
	for at, hasTable := range map[versioning.CommitID]bool{commit.Parents[0]: true, commit.ID: false} {
		entry, err := r.entryAt(ctx, at, id)
		if errors.Is(err, versioning.ErrExpired) {
			continue
		}
		if err != nil || hasTable != (entry != nil) {
			return false, err
		}
	}
	return true, nil
}

func (r *run) showsAdoption(ctx context.Context, commit *versioning.Commit) (bool, error) {
	id := commit.Meta[format.AdoptMeta]
	if id == "" || len(commit.Parents) != 1 {
		return false, nil
	}
	for at, isBorrowed := range map[versioning.CommitID]bool{commit.Parents[0]: true, commit.ID: false} {
		entry, err := r.entryAt(ctx, at, id)
		if errors.Is(err, versioning.ErrExpired) { // then an earlier collection has seen it
			return false, nil
		}
		if entry == nil || entry.IsForeign != isBorrowed {
			return false, err
		}
	}
	return true, nil
}

// forgetForgedHandovers removes those that came from a commit's metadata alone. One stays if it may have taken the
// place of a real one.
func (r *run) forgetForgedHandovers(ctx context.Context) error {
	all, err := r.db.Ownerships(ctx)
	given := slices.DeleteFunc(all, func(handover postgres.Ownership) bool { return handover.IsOwned })
	if len(given) == 0 {
		return err
	}
	ids, err := r.db.CommitsContaining(ctx, format.UnregisterMeta, format.AdoptMeta)
	if err != nil {
		return err
	}
	forgedAt, hasReal := map[string][]time.Time{}, map[string]bool{}
	for _, id := range ids {
		commit, err := r.store.Commit(ctx, versioning.CommitID(id))
		if err != nil {
			return err
		}
		isShown, err := r.showsUnregistration(ctx, commit)
		if err != nil {
			return err
		}
		table := catalog.SharedID(commit.Meta[format.UnregisterMeta])
		if isShown {
			hasReal[table] = true
		} else {
			forgedAt[table] = append(forgedAt[table], commit.Time)
		}
		hasReal[catalog.SharedID(commit.Meta[format.AdoptMeta])] = true
	}
	for _, handover := range given {
		if hasReal[handover.TableID] || !slices.ContainsFunc(forgedAt[handover.TableID], handover.At.Equal) {
			continue
		}
		if err := r.db.DeleteOwnership(ctx, handover); err != nil {
			return err
		}
	}
	return nil
}

// voidUndone ends the adoptions that a revert, a reset or a new registration has undone. The last version of the
// table in main's log decides.
func (r *run) voidUndone(ctx context.Context, adoptions []postgres.Ownership) error {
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
			if adoptions = slices.Delete(adoptions, i, i+1); entry == nil || entry.IsForeign {
				r.isOwned[adoption.TableID] = false
				err = r.db.PutOwnership(ctx, postgres.Ownership{TableID: adoption.TableID, At: adoption.At.Add(time.Microsecond)})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
