package gc

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// maxPartners bounds the pairs of branches: each keeps its merge bases with the oldest so many.
const maxPartners = 100

// roots are the commits that are retained at one moment.
type roots struct {
	refs []versioning.Ref
	// pinned are whole even if they are marked as expired, which only a collection that died can have left so.
	pinned []versioning.CommitID
	// others count unless they have expired.
	others []versioning.CommitID
	// deleted are the last heads of branches that can still be restored, and merged.
	deleted []versioning.CommitID
}

// birthOf puts main first, whatever the servers' clocks said.
func birthOf(ref versioning.Ref) time.Time {
	if ref.Name == versioning.DefaultBranch {
		return time.Time{}
	}
	return ref.CreatedAt
}

// allRefs returns them oldest first.
func (s *Service) allRefs(ctx context.Context) ([]versioning.Ref, error) {
	refs, err := allPages(ctx, "", func(ctx context.Context, after string, limit int) ([]versioning.Ref, error) {
		return s.store.Refs(ctx, "", after, limit)
	}, func(ref versioning.Ref) string { return ref.Name })
	slices.SortStableFunc(refs, func(a, b versioning.Ref) int {
		return birthOf(a).Compare(birthOf(b))
	})
	return refs, err
}

func (s *Service) allExports(ctx context.Context) ([]postgres.Export, error) {
	return allPages(ctx, math.MaxInt64, func(ctx context.Context, below int64, limit int) ([]postgres.Export, error) {
		return s.db.Exports(ctx, "", below, limit)
	}, func(e postgres.Export) int64 { return e.ID })
}

// findRoots looks no further back in the refs' logs than horizon.
func (r *run) findRoots(ctx context.Context, horizon time.Duration) (found roots, err error) {
	if found.refs, err = r.allRefs(ctx); err != nil {
		return found, err
	}
	var branches []versioning.CommitID
	for _, ref := range found.refs {
		if found.pinned = append(found.pinned, ref.Head); ref.Kind == versioning.Branch {
			branches = append(branches, ref.Head)
		}
	}
	keys, err := r.loggedRefs(ctx)
	for i := 0; i < len(keys) && err == nil; i++ {
		var deleted []versioning.CommitID
		deleted, err = found.addHistory(ctx, r.store, keys[i], r.now, min(horizon, r.policy.of(keys[i])))
		found.deleted = append(found.deleted, deleted...)
	}
	if err == nil {
		err = found.addBases(ctx, r.store, append(branches, found.deleted...))
	}
	if err != nil {
		return found, err
	}
	exports, err := r.allExports(ctx)
	for _, export := range exports {
		r.guarded.AddFolder(export.Destination + "/" + export.Directory)
		if id := versioning.CommitID(export.Commit); export.Complete {
			found.pinned = append(found.pinned, id)
		} else {
			found.others = append(found.others, id)
		}
	}
	return found, err
}

// addHistory adds every commit at which a ref has stood in the last while. It returns those at which it was deleted.
func (found *roots) addHistory(ctx context.Context, store *versioning.Store, ref string, now time.Time, keep time.Duration) (deleted []versioning.CommitID, err error) {
	for move, err := range store.RefLog(ctx, versioning.RefLogQuery{Name: ref}) {
		if err != nil || keep == 0 || !move.Position.Time.After(now.Add(-keep)) {
			return deleted, err
		}
		if move.To.IsZero() && move.Kind == versioning.Branch {
			deleted = append(deleted, move.From)
		}
		found.others = append(found.others, slices.DeleteFunc([]versioning.CommitID{move.To, move.From}, versioning.CommitID.IsZero)...)
		if move.Action != "commit" && move.Action != "merge" {
			continue
		}
		last, err := store.Commit(ctx, move.To)
		if err != nil {
			return nil, err
		}
		for commit, err := range store.Log(ctx, last) { // one move can hold a batch
			if err != nil {
				return nil, err
			} else if commit.ID == move.From {
				break
			}
			if commit != last {
				found.others = append(found.others, commit.ID)
			}
		}
	}
	return deleted, nil
}

// addBases takes the heads of branches, oldest first.
func (found *roots) addBases(ctx context.Context, store *versioning.Store, heads []versioning.CommitID) error {
	var partners []*versioning.Commit
	seen, bases := map[versioning.CommitID]bool{}, map[versioning.CommitID]bool{}
	for _, id := range heads {
		if seen[id] {
			continue
		}
		head, err := store.Commit(ctx, id)
		for i := 0; i < len(partners) && err == nil; i++ {
			var best []*versioning.Commit
			best, err = store.MergeBases(ctx, partners[i], head)
			for _, base := range best {
				if !bases[base.ID] {
					bases[base.ID], found.others = true, append(found.others, base.ID)
				}
			}
		}
		if err != nil {
			return err
		} else if seen[id] = true; len(partners) < maxPartners {
			partners = append(partners, head)
		}
	}
	return nil
}

// takeStock reads what there is, in an order that makes whatever comes meanwhile look new and not unused.
func (r *run) takeStock(ctx context.Context) (err error) {
	if r.dirs, err = r.allDirectories(ctx); err != nil {
		return err
	}
	if err := r.forgetForgedHandovers(ctx); err != nil {
		return err
	}
	r.unexpired = map[versioning.CommitID]bool{}
	if _, err = r.newCommits(ctx); err != nil {
		return err
	}
	return r.loadFolders(ctx)
}

// newCommits adds to unexpired, and returns what it added. It learns on the way whose the tables are.
func (r *run) newCommits(ctx context.Context) (ids []versioning.CommitID, err error) {
	for stored, err := range r.store.Commits(ctx) {
		if err != nil {
			return nil, err
		} else if !stored.At.IsZero() || r.unexpired[stored.ID] {
			continue
		}
		commit, err := r.store.Commit(ctx, stored.ID)
		if err == nil {
			err = r.learnHandover(ctx, commit)
		}
		if err != nil {
			return nil, err
		}
		if commit.Meta[catalog.ProposalMeta] != "" && r.now.Sub(commit.Time) < r.grace {
			r.proposals = append(r.proposals, commit.ID) // a check may be reading it
		}
		r.unexpired[commit.ID], ids = true, append(ids, commit.ID)
	}
	return ids, r.loadHandovers(ctx)
}
