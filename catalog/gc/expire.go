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

// expireOn takes the branches oldest first. Only the oldest that shares a table expires its snapshots: a younger
// one's are either its merge base's, which keeps their files, or yet to be merged.
func (r *run) expireOn(ctx context.Context, branches []versioning.Ref, own int) error {
	head, err := r.config.Catalog.ReadCommit(ctx, branches[own].Head)
	if err != nil {
		return err
	}
	start := &catalog.Reader{}
	if own > 0 { // spares a look at all the tables that it has from main
		main, err := r.siblingOf(ctx, head, branches[0])
		if err != nil {
			return err
		}
		if len(main.Bases) > 0 {
			start = main.Bases[0]
		}
	}
	changes, err := catalog.Diff(ctx, start, head)
	changes = slices.DeleteFunc(changes, func(c catalog.Change) bool {
		return c.From != nil || c.To.Kind != catalog.Table || r.upkeepOf(c.To) == nil || c.To.IsForeign
	})
	if len(changes) == 0 {
		return err
	}
	var siblings []format.Sibling
	for i, other := range branches {
		if i != own && (i < maxPartners || own < maxPartners) {
			s, err := r.siblingOf(ctx, head, other)
			if err != nil {
				return err
			}
			s.IsOlder = i < own
			siblings = append(siblings, s)
		}
	}
	var due []string
	branch := branches[own].Name
	for _, change := range changes {
		next, err := r.upkeepOf(change.To).Expire(ctx, change.To, r.store.Now(), r.policy.of(branch), siblings)
		switch {
		case err != nil:
			return err
		case next != nil && r.isDry:
			r.edit(func(report *Report) { report.ExpiredSnapshots += next.Snapshots() })
			if r.policy.of(branch) == 0 {
				r.trimmed[change.To.MetadataLocation] = next
			}
		case next != nil:
			due = append(due, change.To.ID)
		}
	}
	for ids := range slices.Chunk(due, tablesPerCommit) {
		if err := r.commitExpiry(ctx, branch, ids, siblings); err != nil {
			return err
		}
	}
	return nil
}

// commitExpiry changes no row, and so bypasses protection and the checks.
func (r *run) commitExpiry(ctx context.Context, branch string, ids []string, siblings []format.Sibling) error {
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
			next, err := r.upkeepOf(entry).Expire(ctx, entry, r.store.Now(), r.policy.of(branch), siblings)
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
