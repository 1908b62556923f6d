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
	// required are whole even if they are marked as expired, which only a collection that died can have left so.
	required []versioning.CommitID
	// others count unless they have expired.
	others []versioning.CommitID
	// deleted are the last heads of branches that can still be restored, and merged.
	deleted []versioning.CommitID
}

// createdAt puts main first, whatever the servers' clocks said.
func createdAt(ref versioning.Ref) time.Time {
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
	slices.SortStableFunc(refs, func(a, b versioning.Ref) int { return createdAt(a).Compare(createdAt(b)) })
	return refs, err
}

func (s *Service) allExports(ctx context.Context) ([]postgres.Export, error) {
	return allPages(ctx, math.MaxInt64, func(ctx context.Context, below int64, limit int) ([]postgres.Export, error) {
		return s.db.Exports(ctx, "", below, limit)
	}, func(e postgres.Export) int64 { return e.ID })
}

// findRoots looks no further back in the refs' logs than horizon.
func (r *run) findRoots(ctx context.Context, horizon time.Duration) (found roots, err error) {
	found.refs, err = r.allRefs(ctx)
	if err != nil {
		return found, err
	}
	var branches []versioning.CommitID
	for _, ref := range found.refs {
		found.required = append(found.required, ref.Head)
		if ref.Kind == versioning.Branch {
			branches = append(branches, ref.Head)
		}
	}
	keys, err := r.loggedRefs(ctx)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = r.addHistory(ctx, &found, keys[i], min(horizon, r.policy.of(keys[i])))
	}
	if err == nil {
		err = found.addBases(ctx, r.config.Catalog, append(branches, found.deleted...))
	}
	if err != nil {
		return found, err
	}
	exports, err := r.allExports(ctx)
	for _, export := range exports {
		r.guarded.AddFolder(export.Destination + "/" + export.Directory)
		if id := versioning.CommitID(export.Commit); export.Complete {
			found.required = append(found.required, id)
		} else {
			found.others = append(found.others, id)
		}
	}
	return found, err
}

// addHistory adds every commit at which a ref has stood in the last while.
func (r *run) addHistory(ctx context.Context, found *roots, ref string, keep time.Duration) error {
	for move, err := range r.store.RefLog(ctx, versioning.RefLogQuery{Name: ref}) {
		if err != nil || keep == 0 || !move.Position.Time.After(r.now.Add(-keep)) {
			return err
		}
		if move.To.IsZero() && move.Kind == versioning.Branch {
			found.deleted = append(found.deleted, move.From)
		}
		ends := slices.DeleteFunc([]versioning.CommitID{move.To, move.From}, versioning.CommitID.IsZero)
		found.others = append(found.others, ends...)
		if move.Action != "commit" && move.Action != "merge" {
			continue
		}
		last, err := r.store.Commit(ctx, move.To)
		if err != nil {
			return err
		}
		for commit, err := range r.store.Log(ctx, last) { // one move can hold a batch
			if err != nil {
				return err
			}
			if commit.ID == move.From {
				break
			}
			if commit != last {
				found.others = append(found.others, commit.ID)
			}
		}
	}
	return nil
}

// addBases takes the heads of branches, oldest first.
func (found *roots) addBases(ctx context.Context, c *catalog.Catalog, heads []versioning.CommitID) error {
	var partners []*versioning.Commit
	seen, bases := map[versioning.CommitID]bool{}, map[versioning.CommitID]bool{}
	for _, id := range heads {
		if seen[id] {
			continue
		}
		head, err := c.Commit(ctx, id)
		for i := 0; i < len(partners) && err == nil; i++ {
			var best []*versioning.Commit
			best, err = c.NewAncestry().NeededToMerge(ctx, partners[i], head)
			for _, base := range best {
				if !bases[base.ID] {
					bases[base.ID] = true
					found.others = append(found.others, base.ID)
				}
			}
		}
		if err != nil {
			return err
		}
		seen[id] = true
		if len(partners) < maxPartners {
			partners = append(partners, head)
		}
	}
	return nil
}

// readState reads what there is, in an order that makes whatever comes meanwhile look new and not unused.
func (r *run) readState(ctx context.Context) error {
	if err := inOrder(ctx, r.loadDirectories, r.forgetForgedOwnership); err != nil {
		return err
	}
	if _, err := r.newCommits(ctx); err != nil {
		return err
	}
	return r.loadFolders(ctx)
}

// newCommits adds to unexpired, and returns what it added. It learns on the way whose the tables are.
func (r *run) newCommits(ctx context.Context) (ids []versioning.CommitID, err error) {
	for stored, err := range r.store.Commits(ctx) {
		if err != nil {
			return nil, err
		}
		if !stored.At.IsZero() || r.unexpired[stored.ID] {
			continue
		}
		commit, err := r.store.Commit(ctx, stored.ID)
		if err == nil {
			err = r.learnOwnership(ctx, commit)
		}
		if err != nil {
			return nil, err
		}
		if commit.Meta[catalog.ProposalMeta] != "" && r.now.Sub(commit.Time) < r.grace {
			r.proposals = append(r.proposals, commit.ID) // a check may be reading it
		}
		r.unexpired[commit.ID] = true
		ids = append(ids, commit.ID)
	}
	return ids, r.loadOwnership(ctx)
}
