package compact

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/newsnapshot"
)

// Rewind returns the table as a commit's writer saw it, if nothing but Tarn's upkeep has added snapshots since.
// Otherwise it returns the table itself.
func Rewind(table *metadata.Table, commit *metadata.TableCommit) *metadata.Table {
	if table == nil { // the commit creates it
		return nil
	}
	added, head := commit.AddedSnapshots(), table.CurrentSnapshot()
	if len(added) == 0 || added[0].ParentID == nil || head == nil || !head.IsUpkeep() || head.ID == *added[0].ParentID {
		return table
	}
	start, line := *added[0].ParentID, table.Ancestry(metadata.MainBranch)
	end := slices.IndexFunc(line, func(s *metadata.Snapshot) bool { return s.ID == start || !s.IsUpkeep() })
	if end < 0 || line[end].ID != start || slices.ContainsFunc(added, isRewrite) {
		return table
	}
	earlier, later := table.Clone(), map[int64]bool{}
	for _, snapshot := range line[:end] {
		later[snapshot.ID] = true
	}
	main := earlier.Refs[metadata.MainBranch]
	main.SnapshotID = start
	earlier.Refs[metadata.MainBranch] = main
	earlier.SnapshotLog = slices.DeleteFunc(earlier.SnapshotLog, func(entry metadata.SnapshotLogEntry) bool {
		return later[entry.SnapshotID]
	})
	earlier.RemoveSnapshots(later)
	first := line[end-1]
	earlier.LastSequenceNumber = max(first.SequenceNumber-1, 0)
	earlier.NextRowID = *cmp.Or(first.FirstRowID, &table.NextRowID)
	if len(earlier.Refs) != len(table.Refs) || earlier.Validate() != nil { // someone else has built on them
		return table
	}
	return earlier
}

func isRewrite(s *metadata.Snapshot) bool { return s.Operation() == opReplace }

// isTarnsRewrite is also true of the copy that a merge has made of a compaction, which does not say whose that was.
func isTarnsRewrite(s *metadata.Snapshot) bool {
	return isRewrite(s) && (s.Summary[metadata.ActionKey] != "" || s.Summary[metadata.OriginKey] != "")
}

// ErrNoRebase means that a commit which was applied to a rewound table must be applied to the table itself.
var ErrNoRebase = errors.New("the commit cannot be moved past a compaction")

// Fit takes what a writer's commit has made of seen, which is head or what Rewind returned. It returns next itself if
// no compaction is in the way. Otherwise it returns head with the writer's snapshots on top, after an undo of the
// compactions whose inputs they need, and has stored the new manifests.
func (c *Compactor) Fit(
	ctx context.Context, guard *fileaccess.Guard, name catalog.Name, head *metafile.File, seen, next *metadata.Table,
) (*metadata.Table, error) {
	isStale := seen.CurrentSnapshot() != head.Table.CurrentSnapshot()
	if !isStale && !slices.ContainsFunc(head.Table.Snapshots, isTarnsRewrite) {
		return next, nil
	}
	known := seen.SnapshotsByID()
	changes := slices.DeleteFunc(slices.Clone(next.Snapshots), func(s *metadata.Snapshot) bool {
		return known[s.ID] != nil || s.Operation() == "append"
	})
	if !isStale && len(changes) == 0 {
		return next, nil
	}
	written := writtenSince(seen, next)
	if isStale && (len(written) == 0 || len(next.Snapshots) != len(seen.Snapshots)+len(written)) {
		return nil, ErrNoRebase
	}
	r := &rebase{Compactor: c, name: name, head: head.Table, next: next, isStale: isStale, guard: guard}
	head.AllowIn(guard)
	(&metafile.File{Table: next}).AllowIn(guard)
	r.workspace = manifest.NewWorkspace(c.Metadata.Storage().Guarded(r.checkCopy))
	r.workspace.UseCache(true)
	result, err := r.fit(ctx, written, changes)
	if isStale && (errors.Is(err, manifest.ErrUnreadable) || catalog.KindOf(err) == catalog.Forbidden) {
		return nil, ErrNoRebase
	}
	if errors.Is(err, manifest.ErrUnreadable) {
		return nil, catalog.Invalidf("Cannot commit to %s, for want of knowing which files it changes: %w", name, err)
	}
	if err != nil || result == next {
		return result, err
	}
	result.Succeed(head.Table, "", time.Now())
	return result, cmp.Or(result.Validate(), r.workspace.Flush(ctx))
}

// writtenSince returns the new snapshots that lead from one version's current snapshot to another's, oldest first.
func writtenSince(seen, next *metadata.Table) (written []*metadata.Snapshot) {
	known := seen.SnapshotsByID()
	for _, snapshot := range next.Ancestry(metadata.MainBranch) {
		if known[snapshot.ID] != nil {
			if known[snapshot.ID] != seen.CurrentSnapshot() {
				return nil
			}
			slices.Reverse(written)
			return written
		}
		written = append(written, snapshot)
	}
	return nil
}

// rebase is one Fit.
type rebase struct {
	*Compactor
	name       catalog.Name
	head, next *metadata.Table
	isStale    bool
	guard      *fileaccess.Guard
	workspace  *manifest.Workspace
	// isCopying is set once the commit is known to need new manifests.
	isCopying bool
}

// checkCopy lets a commit that stays as it is pass wherever the table's manifests lie, as it shows nothing of them.
func (r *rebase) checkCopy(ctx context.Context, location string) error {
	if !r.isCopying {
		return nil
	}
	return r.guard.CheckCopy(ctx, location)
}

// fit takes the new snapshots on the table's main, and all new ones that are no appends.
func (r *rebase) fit(ctx context.Context, written, changes []*metadata.Snapshot) (*metadata.Table, error) {
	for _, snapshot := range changes {
		if slices.Contains(written, snapshot) {
			continue
		}
		if result, err := r.fitOffMain(ctx, snapshot); result != nil || err != nil {
			return result, err
		}
	}
	result := r.headWithNewDefinition(written)
	deltas := make([]*manifest.Delta, len(written))
	for i, snapshot := range written {
		var err error
		deltas[i], err = r.workspace.Compare(ctx, r.next.Snapshot(*snapshot.ParentID), snapshot)
		if err == nil {
			err = r.checkOlderFiles(ctx, snapshot, deltas[i])
		}
		if err != nil {
			return nil, err
		}
	}
	undone, err := r.undoFor(ctx, result, written, deltas)
	r.isCopying = true
	switch {
	case err != nil:
		return nil, err
	case undone == nil && !r.isStale:
		return r.next, nil
	case slices.ContainsFunc(written, isRewrite):
		return nil, r.errOvertaken("the same commit rewrites files")
	case undone != nil:
		if _, err := undone.addSnapshot(ctx, r.Now()); err != nil {
			return nil, err
		}
	}
	for i, snapshot := range written {
		if err := r.replay(ctx, result, snapshot, deltas[i]); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// headWithNewDefinition returns next, with head's snapshots in place of the written ones.
func (r *rebase) headWithNewDefinition(written []*metadata.Snapshot) *metadata.Table {
	result, known := r.next.Clone(), r.next.SnapshotsByID()
	isWritten := func(s *metadata.Snapshot) bool { return slices.Contains(written, s) }
	result.Snapshots = slices.DeleteFunc(result.Snapshots, isWritten)
	for _, snapshot := range r.head.Snapshots {
		if r.isStale && known[snapshot.ID] == nil {
			result.Snapshots = append(result.Snapshots, snapshot)
		}
	}
	main := result.Refs[metadata.MainBranch]
	main.SnapshotID = r.head.Refs[metadata.MainBranch].SnapshotID
	result.Refs[metadata.MainBranch] = main
	result.SnapshotLog = slices.Clone(r.head.SnapshotLog)
	result.LastSequenceNumber = max(result.LastSequenceNumber, r.head.LastSequenceNumber)
	result.NextRowID = max(result.NextRowID, r.head.NextRowID)
	return result
}

// replay adds a snapshot with the id, the summary and the changes of one that was written on other files.
func (r *rebase) replay(
	ctx context.Context, result *metadata.Table, written *metadata.Snapshot, delta *manifest.Delta,
) error {
	draft := newsnapshot.Start(r.workspace, result, metadata.MainBranch, result.NextRowID, r.Now())
	draft.Snapshot.ID, draft.Snapshot.SchemaID = written.ID, written.SchemaID
	maps.Copy(draft.Snapshot.Summary, written.Summary)
	maps.DeleteFunc(draft.Snapshot.Summary, func(key, _ string) bool { return strings.HasPrefix(key, "total-") })
	draft.Snapshot.Summary[metadata.WrittenListKey] = written.ManifestList
	list, err := r.workspace.List(ctx, draft.Parent)
	if err != nil {
		return err
	}
	removed, err := r.locate(ctx, list, delta)
	if err != nil {
		return err
	}
	err = draft.Relist(ctx, delta.Added, manifest.Added, func(_, file *manifest.Entry) {
		file.Sequence, file.FirstRowID = draft.Snapshot.SequenceNumber, manifest.NoRowID
	})
	if err := cmp.Or(err, draft.KeepAllBut(ctx, list, removed)); err != nil {
		return err
	}
	return draft.Commit(cmp.Or(written.Operation(), "overwrite"), delta.Added, removed)
}

// locate returns a list's entries for the files that a change removes, and the deletion vectors that it replaces.
func (r *rebase) locate(ctx context.Context, list manifest.List, delta *manifest.Delta) ([]*manifest.Entry, error) {
	hasNewVector := vectorTargets(delta.Added)
	if len(delta.Removed)+len(hasNewVector) == 0 {
		return nil, nil
	}
	live, err := r.workspace.Entries(ctx, list)
	isRemoved := manifest.IDsOf(delta.Removed)
	return filter(live, func(e *manifest.Entry) bool {
		return isRemoved[e.FileID] || e.IsVector && hasNewVector[e.Referenced]
	}), err
}

func vectorTargets(entries []*manifest.Entry) map[string]bool {
	targets := map[string]bool{}
	for _, entry := range entries {
		if entry.IsVector {
			targets[entry.Referenced] = true
		}
	}
	return targets
}

func (r *rebase) errOvertaken(reason string) error {
	if r.isStale {
		return ErrNoRebase
	}
	return catalog.Invalidf("Cannot commit to %s: Tarn has compacted files that this statement changes, and %s. "+
		"Run the statement again", r.name, reason)
}
