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

// isAnothers reports whether a table's files belong to another catalog.
func (r *run) isAnothers(entry *catalog.Entry) bool {
	return entry.IsForeign && !r.isOwned[sharedID(entry)]
}

// wasGivenAway reports whether a table was unregistered, or its adoption undone.
func (r *run) wasGivenAway(id string) bool {
	isOwned, hasChanged := r.isOwned[id]
	return hasChanged && !isOwned
}

func (r *run) loadOwnership(ctx context.Context) error {
	all, err := r.db.Ownerships(ctx)
	r.isOwned = make(map[string]bool, len(all))
	for _, change := range all {
		r.isOwned[change.TableID] = change.IsOwned
	}
	if err != nil {
		return err
	}
	return r.endUndoneAdoptions(ctx, slices.DeleteFunc(all, func(o postgres.Ownership) bool { return !o.IsOwned }))
}

// learnOwnership believes only what the commit shows: in the first release, anyone could set its metadata.
func (r *run) learnOwnership(ctx context.Context, commit *versioning.Commit) error {
	id, isOwned := commit.Meta[format.UnregisterMeta], false
	isShown, err := r.showsUnregistration(ctx, commit)
	if err == nil && !isShown {
		id, isOwned = commit.Meta[format.AdoptMeta], true
		isShown, err = r.showsAdoption(ctx, commit)
	}
	if !isShown {
		return err
	}
	id = catalog.SharedID(id)
	return r.db.PutOwnership(ctx, postgres.Ownership{TableID: id, At: commit.Time, IsOwned: isOwned})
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
	if uuid.Validate(catalog.SharedID(id)) != nil {
		return false, nil //nolint:nilerr // no table has such an id
	}
	before, err := r.entryAt(ctx, commit.Parents[0], id)
	if before == nil && !errors.Is(err, versioning.ErrExpired) {
		return false, err
	}
	after, err := r.entryAt(ctx, commit.ID, id)
	return after == nil && unlessExpired(err) == nil, unlessExpired(err)
}

func (r *run) showsAdoption(ctx context.Context, commit *versioning.Commit) (bool, error) {
	id := commit.Meta[format.AdoptMeta]
	if id == "" || len(commit.Parents) != 1 {
		return false, nil
	}
	before, err := r.entryAt(ctx, commit.Parents[0], id)
	if before == nil || !before.IsForeign {
		return false, unlessExpired(err) // then an earlier collection has seen it
	}
	after, err := r.entryAt(ctx, commit.ID, id)
	return after != nil && !after.IsForeign, unlessExpired(err)
}

func unlessExpired(err error) error {
	if errors.Is(err, versioning.ErrExpired) {
		return nil
	}
	return err
}

// forgetForgedOwnership removes those that came from a commit's metadata alone. One stays if it may have taken the
// place of a real one.
func (r *run) forgetForgedOwnership(ctx context.Context) error {
	all, err := r.db.Ownerships(ctx)
	given := slices.DeleteFunc(all, func(o postgres.Ownership) bool { return o.IsOwned })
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
	for _, change := range given {
		if hasReal[change.TableID] || !slices.ContainsFunc(forgedAt[change.TableID], change.At.Equal) {
			continue
		}
		if err := r.db.DeleteOwnership(ctx, change); err != nil {
			return err
		}
	}
	return nil
}

// endUndoneAdoptions ends the adoptions that a revert, a reset or a new registration has undone. The last
// version of the table in main's log decides.
func (r *run) endUndoneAdoptions(ctx context.Context, adoptions []postgres.Ownership) error {
	main, err := r.store.Resolve(ctx, versioning.Revision{})
	if err != nil {
		return err
	}
	for commit, err := range r.store.Log(ctx, main.Commit) {
		if err == nil && commit != main.Commit && !r.unexpired[commit.ID] {
			err = r.store.CheckUnexpired(ctx, commit.ID)
		}
		if err != nil || len(adoptions) == 0 {
			return unlessExpired(err) // an earlier collection has seen the rest
		}
		reader, err := r.config.Catalog.ReadCommit(ctx, commit.ID)
		for i := len(adoptions) - 1; i >= 0 && err == nil; i-- {
			var entry *catalog.Entry
			adoption := adoptions[i]
			entry, err = reader.ByID(ctx, adoption.TableID)
			if err != nil || entry == nil && commit.Time.After(adoption.At) {
				continue
			}
			adoptions = slices.Delete(adoptions, i, i+1)
			if entry == nil || entry.IsForeign {
				r.isOwned[adoption.TableID] = false
				justAfter := adoption.At.Add(time.Microsecond)
				err = r.db.PutOwnership(ctx, postgres.Ownership{TableID: adoption.TableID, At: justAfter})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
