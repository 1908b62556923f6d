package gc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const tablesPerCommit = 25

// sibling is another branch, with where it parted from the one whose snapshots expire.
type sibling struct {
	head    *catalog.Reader
	bases   []*catalog.Reader
	isOlder bool
}

// expireSnapshots leaves alone the source of an open merge request, whose statuses a commit would reset.
func (r *run) expireSnapshots(ctx context.Context) error {
	found, err := r.findRoots(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	requests, err := allPages(ctx, 0, func(ctx context.Context, before int64, limit int) ([]postgres.MergeRequest, error) {
		return r.db.MergeRequests(ctx, postgres.MergeRequestQuery{State: review.Open, Before: before, Limit: limit})
	}, func(request postgres.MergeRequest) int64 { return request.ID })
	branches := slices.DeleteFunc(found.refs, func(ref versioning.Ref) bool { return ref.Kind != versioning.Branch })
	existing := len(branches)
	for _, head := range found.deleted {
		if r.store.CheckUnexpired(ctx, head) == nil {
			branches = append(branches, versioning.Ref{Head: head})
		}
	}
	for i := 0; i < existing && err == nil; i++ {
		if !slices.ContainsFunc(requests, func(request postgres.MergeRequest) bool { return strings.EqualFold(request.Source, branches[i].Name) }) {
			if err = r.expireOn(ctx, branches, i); catalog.KindOf(err) == catalog.UnknownRevision {
				err = nil // it was deleted meanwhile
			}
		}
	}
	return err
}

func (r *run) siblingOf(ctx context.Context, branch *catalog.Reader, other versioning.Ref) (s sibling, err error) {
	if s.head, err = r.config.Catalog.ReadCommit(ctx, other.Head); err != nil {
		return s, err
	}
	bases, err := r.store.MergeBases(ctx, branch.Commit, s.head.Commit)
	for i := 0; i < len(bases) && err == nil; i++ {
		if err = r.store.CheckUnexpired(ctx, bases[i].ID); err == nil {
			var base *catalog.Reader
			base, err = r.config.Catalog.ReadCommit(ctx, bases[i].ID)
			s.bases = append(s.bases, base)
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
		if main, err := r.siblingOf(ctx, head, branches[0]); err != nil {
			return err
		} else if len(main.bases) > 0 {
			start = main.bases[0]
		}
	}
	changes, err := catalog.Diff(ctx, start, head)
	changes = slices.DeleteFunc(changes, func(c catalog.Change) bool {
		return c.From != nil || c.To.Kind != catalog.Table || c.To.Format != catalog.Iceberg || c.To.IsForeign
	})
	if len(changes) == 0 {
		return err
	}
	var siblings []sibling
	for i, other := range branches {
		if i != own && (i < maxPartners || own < maxPartners) {
			s, err := r.siblingOf(ctx, head, other)
			if err != nil {
				return err
			}
			s.isOlder = i < own
			siblings = append(siblings, s)
		}
	}
	var due []string
	for _, change := range changes {
		next, count, err := r.withoutExpired(ctx, change.To, branches[own].Name, siblings)
		switch {
		case err != nil:
			return err
		case next != nil && r.isDry:
			if r.edit(func(report *Report) { report.ExpiredSnapshots += count }); r.policy.of(branches[own].Name) == 0 {
				r.trimmed[change.To.MetadataLocation] = next
			}
		case next != nil:
			due = append(due, change.To.ID)
		}
	}
	for ids := range slices.Chunk(due, tablesPerCommit) {
		if err := r.commitExpiry(ctx, branches[own].Name, ids, siblings); err != nil {
			return err
		}
	}
	return nil
}

// withoutExpired returns nil if nothing expires. A table that cannot be read is for the marking to report.
func (r *run) withoutExpired(ctx context.Context, entry *catalog.Entry, branch string, siblings []sibling) (next *metadata.Table, count int, err error) {
	table, err := r.tableOf(ctx, entry)
	if table == nil {
		return nil, 0, err
	}
	keep := r.policy.of(branch)
	if table.WithoutExpired(r.store.Now(), keep, func(*metadata.Snapshot) bool { return false }) == table {
		return nil, 0, nil
	}
	isNeeded, err := r.neededForMerges(ctx, entry, siblings)
	if err != nil {
		return nil, 0, err
	} else if next = table.WithoutExpired(r.store.Now(), keep, isNeeded); tablemerge.OnlyMovesMarkers(table, next) {
		return nil, 0, nil
	}
	return next, len(table.Snapshots) - len(next.Snapshots), nil
}

// tableOf returns nil for a table that is absent, or that cannot be read for a reason that will not pass.
func (r *run) tableOf(ctx context.Context, entry *catalog.Entry) (*metadata.Table, error) {
	if entry == nil || entry.Kind != catalog.Table || entry.Format != catalog.Iceberg {
		return nil, nil
	}
	if err := r.walker.Files.PutBack(ctx, entry); err != nil {
		return nil, err
	}
	file, err := r.walker.Files.Parse(ctx, entry.MetadataLocation, false)
	if err == nil {
		err = r.checkUnerased(ctx, entry)
	}
	if err != nil && (catalog.KindOf(err).IsRefusal() || r.isOwnFault(ctx, entry, err)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return file.Table, nil
}

// neededForMerges keeps every snapshot since a merge base, where the other side has changed the table too.
func (r *run) neededForMerges(ctx context.Context, entry *catalog.Entry, siblings []sibling) (func(*metadata.Snapshot) bool, error) {
	var bases []map[int64]bool
	for _, s := range siblings {
		theirs, err := s.head.ByID(ctx, entry.ID)
		for i := 0; i < len(s.bases) && err == nil && theirs != nil; i++ {
			var then *catalog.Entry
			if then, err = s.bases[i].ByID(ctx, entry.ID); then == nil || !s.isOlder && then.MetadataLocation == theirs.MetadataLocation {
				continue
			}
			var known map[int64]bool
			known, err = r.spareSnapshots(ctx, then, theirs, s.isOlder)
			if known != nil {
				bases = append(bases, known)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return func(s *metadata.Snapshot) bool {
		return slices.ContainsFunc(bases, func(known map[int64]bool) bool { return !known[s.ID] })
	}, nil
}

// spareSnapshots returns those that a merge with a sibling can do without, or nil if it needs none at all.
func (r *run) spareSnapshots(ctx context.Context, then, theirs *catalog.Entry, isOlder bool) (map[int64]bool, error) {
	base, err := r.tableOf(ctx, then)
	if base == nil {
		return nil, err
	}
	spare := map[int64]bool{}
	if isOlder {
		return spare, nil
	}
	other, err := r.tableOf(ctx, theirs)
	if err != nil || other != nil && tablemerge.SameState(base, other) {
		return nil, err
	}
	for _, snapshot := range base.Snapshots {
		spare[snapshot.ID] = true
	}
	return spare, nil
}

// commitExpiry changes no row, and so bypasses protection and the checks.
func (r *run) commitExpiry(ctx context.Context, branch string, ids []string, siblings []sibling) error {
	rev, _ := versioning.ParseRevision(branch) // it is a ref's name
	total := 0
	_, err := r.config.Catalog.Amend(ctx, r.caller, rev, func(ctx context.Context, w *catalog.Writer) error {
		var names []string
		total = 0
		for _, id := range ids {
			entry, err := w.ByID(ctx, id)
			if err != nil {
				return err
			} else if entry == nil || entry.IsForeign {
				continue
			}
			next, count, err := r.withoutExpired(ctx, entry, branch, siblings)
			if next != nil {
				err = r.putExpired(ctx, w, entry, next)
			}
			switch {
			case errors.Is(err, manifest.ErrUnreadable):
				r.note("Snapshots of %s on %s stay, because its streaming writers' markers cannot be kept: %v.", entry.Name, branch, err)
			case r.isOwnFault(ctx, entry, err):
				r.note("Snapshots of %s on %s stay: %v.", entry.Name, branch, err)
			case err != nil:
				return err
			case next != nil:
				names, total = append(names, entry.Name.String()), total+count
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

// putExpired gives an entry a version with fewer snapshots, in which streaming writers still find their markers.
func (r *run) putExpired(ctx context.Context, w *catalog.Writer, entry *catalog.Entry, next *metadata.Table) error {
	table, err := r.tableOf(ctx, entry)
	if table == nil {
		return err
	}
	workspace := manifest.NewWorkspace(r.files)
	if err := tablemerge.KeepMarkers(ctx, workspace, table, next, time.Now()); err != nil {
		return err
	}
	if err := workspace.Flush(ctx); err != nil {
		return err
	}
	next.Succeed(table, entry.MetadataLocation, time.Now())
	return r.put(ctx, w, entry, next)
}

// put gives an entry a new metadata file.
func (r *run) put(ctx context.Context, w *catalog.Writer, entry *catalog.Entry, table *metadata.Table) error {
	if err := table.Validate(); err != nil {
		return err
	}
	file, err := r.walker.Files.NextTable(table, entry.MetadataLocation)
	if err == nil {
		err = r.walker.Files.Write(ctx, file)
	}
	if err != nil {
		return err
	}
	entry.MetadataLocation = file.Location
	return w.Put(ctx, *entry)
}
