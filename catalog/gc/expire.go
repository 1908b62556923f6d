package gc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const tablesPerCommit = 25

// expireSnapshots leaves alone the source of an open merge request, whose statuses a commit would reset.
func (r *run) expireSnapshots(ctx context.Context) error {
	found, err := r.findRoots(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	open := func(ctx context.Context, before int64, limit int) ([]postgres.MergeRequest, error) {
		return r.db.MergeRequests(ctx, postgres.MergeRequestQuery{State: review.Open, Before: before, Limit: limit})
	}
	requests, err := allPages(ctx, 0, open, func(request postgres.MergeRequest) int64 { return request.ID })
	branches := slices.DeleteFunc(found.refs, func(ref versioning.Ref) bool { return ref.Kind != versioning.Branch })
	existing := len(branches)
	for _, head := range found.deleted {
		if r.store.CheckUnexpired(ctx, head) == nil {
			branches = append(branches, versioning.Ref{Head: head})
		}
	}
	for i := 0; i < existing && err == nil; i++ {
		isFromIt := func(m postgres.MergeRequest) bool { return strings.EqualFold(m.Source, branches[i].Name) }
		if !slices.ContainsFunc(requests, isFromIt) {
			err = unlessDeleted(r.expireOn(ctx, branches, i))
		}
	}
	return err
}

// unlessDeleted passes over a branch that was deleted meanwhile.
func unlessDeleted(err error) error {
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return nil
	}
	return err
}

func (r *run) siblingOf(ctx context.Context, own *catalog.Reader, other versioning.Ref) (s format.Sibling, err error) {
	s.Head, err = r.config.Catalog.ReadCommit(ctx, other.Head)
	if err != nil {
		return s, err
	}
	bases, err := r.config.Catalog.NewAncestry().NeededToMerge(ctx, own.Commit, s.Head.Commit)
	for i := 0; i < len(bases) && err == nil; i++ {
		err = r.store.CheckUnexpired(ctx, bases[i].ID)
		if err == nil {
			var base *catalog.Reader
			base, err = r.config.Catalog.ReadCommit(ctx, bases[i].ID)
			s.Bases = append(s.Bases, base)
		} else if catalog.KindOf(err).IsRefusal() {
			err = nil
		}
	}
	return s, err
}

// startOfOwnWork returns a commit since which a branch has made all changes whose snapshots it has to expire. That
// spares a look at the tables that it only has from main.
func (r *run) startOfOwnWork(
	ctx context.Context, branch versioning.Ref, head *catalog.Reader, main versioning.Ref,
) (*catalog.Reader, error) {
	sibling, err := r.siblingOf(ctx, head, main)
	if err != nil || len(sibling.Bases) == 0 {
		return &catalog.Reader{}, err
	}
	// If main has merged the branch lately, the base has the branch's work too. The ref log then tells of that.
	base, isBaseOwn := sibling.Bases[0], false
	var starts []versioning.CommitID
	for move, err := range r.store.RefLog(ctx, versioning.RefLogQuery{Name: branch.Name}) {
		if err != nil {
			return nil, err
		}
		if move.Action != "commit" && move.Action != "merge" {
			break
		}
		isBaseOwn = isBaseOwn || move.To == base.Commit.ID
		starts = append(starts, move.From)
	}
	if !isBaseOwn {
		return base, nil
	}
	for _, start := range slices.Backward(starts) {
		if r.store.CheckUnexpired(ctx, start) == nil {
			return r.config.Catalog.ReadCommit(ctx, start)
		}
	}
	return base, nil
}

// expireOn takes the branches oldest first.
func (r *run) expireOn(ctx context.Context, branches []versioning.Ref, own int) error {
	head, err := r.config.Catalog.ReadCommit(ctx, branches[own].Head)
	start := &catalog.Reader{}
	if err == nil && own > 0 {
		start, err = r.startOfOwnWork(ctx, branches[own], head, branches[0])
	}
	if err != nil {
		return err
	}
	changes, err := catalog.Diff(ctx, start, head)
	changes = slices.DeleteFunc(changes, func(c catalog.Change) bool {
		return c.To == nil || c.To.Kind != catalog.Table || r.upkeepOf(c.To) == nil || c.To.IsForeign
	})
	if len(changes) == 0 {
		return err
	}
	branch := branches[own].Name
	on := format.ExpiringBranch{CreatedAt: branches[own].CreatedAt, Keep: r.policy.of(branch)}
	for i, other := range branches {
		if i != own && (i < maxPartners || own < maxPartners) {
			s, err := r.siblingOf(ctx, head, other)
			if err != nil {
				return err
			}
			s.IsOlder = i < own
			on.Siblings = append(on.Siblings, s)
		}
	}
	var due []string
	for _, change := range changes {
		next, err := r.upkeepOf(change.To).Expire(ctx, change.To, r.store.Now(), on)
		switch {
		case err != nil:
			return err
		case next != nil && r.isDry:
			r.edit(func(report *Report) { report.ExpiredSnapshots += next.Snapshots() })
			if on.Keep == 0 {
				r.trimmed[change.To.MetadataLocation] = next
			}
		case next != nil:
			due = append(due, change.To.ID)
		}
	}
	for ids := range slices.Chunk(due, tablesPerCommit) {
		if err := r.commitExpiry(ctx, branch, ids, on); err != nil {
			return err
		}
	}
	return nil
}

// commitExpiry changes no row, and so bypasses protection and the checks.
func (r *run) commitExpiry(ctx context.Context, branch string, ids []string, on format.ExpiringBranch) error {
	rev, _ := versioning.ParseRevision(branch) // it is a ref's name
	total := 0
	_, err := r.config.Catalog.Amend(ctx, r.caller, rev, func(ctx context.Context, w *catalog.Writer) error {
		var names []string
		total = 0
		for _, id := range ids {
			entry, err := w.ByID(ctx, id)
			if err != nil {
				return err
			}
			if entry == nil || entry.IsForeign || r.upkeepOf(entry) == nil {
				continue
			}
			next, err := r.upkeepOf(entry).Expire(ctx, entry, r.store.Now(), on)
			count := 0
			if next != nil {
				count = next.Snapshots()
				err = putExpired(ctx, w, *entry, next)
			}
			switch {
			case errors.As(err, new(format.MarkersError)):
				r.note("Snapshots of %s on %s stay, because its streaming writers' markers cannot be kept: %v.",
					entry.Name, branch, err)
			case format.IsTableFault(ctx, r.files, entry, err):
				r.note("Snapshots of %s on %s stay: %v.", entry.Name, branch, err)
			case err != nil:
				return err
			case next != nil:
				names = append(names, entry.Name.String())
				total += count
			}
		}
		w.Describe(fmt.Sprintf("Expire snapshots of %.200s", strings.Join(names, ", ")), nil)
		return nil
	})
	if err == nil {
		r.edit(func(report *Report) { report.ExpiredSnapshots += total })
	} else if kind := catalog.KindOf(err); kind.IsRefusal() && kind != catalog.UnknownRevision {
		r.note("Snapshots on %s could not be expired: %v.", branch, err)
		return nil
	}
	return err
}

func putExpired(ctx context.Context, w *catalog.Writer, entry catalog.Entry, next format.Expired) error {
	location, err := next.Write(ctx)
	if err != nil || location == entry.MetadataLocation {
		return err
	}
	entry.MetadataLocation = location
	return w.Put(ctx, entry)
}
