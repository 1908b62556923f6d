package compact

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/newsnapshot"
)

// undoer takes compactions back, partition by partition, for a writer that needs the files which they removed.
// An undo is like a compaction in every way, and can itself be undone.
type undoer struct {
	workspace *manifest.Workspace
	table     *metadata.Table
	list      manifest.List
	// head has the table's live files, and live what those have become.
	head []*manifest.Entry
	live map[listing]*manifest.Entry
}

func newUndoer(ctx context.Context, workspace *manifest.Workspace, table *metadata.Table) (*undoer, error) {
	list, err := workspace.List(ctx, table.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	head, err := workspace.Entries(ctx, list)
	return &undoer{workspace: workspace, table: table, list: list, head: head, live: byListing(head)}, err
}

func byListing(entries []*manifest.Entry) map[listing]*manifest.Entry {
	all := make(map[listing]*manifest.Entry, len(entries))
	for _, entry := range entries {
		all[listingOf(entry)] = entry
	}
	return all
}

// compaction is one of a table's snapshots, with what it did.
type compaction struct {
	*metadata.Snapshot
	*manifest.Delta
}

// readCompaction returns nil if the snapshot's parent has expired.
func readCompaction(
	ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, snapshot *metadata.Snapshot,
) (*compaction, error) {
	if snapshot.ParentID == nil || table.Snapshot(*snapshot.ParentID) == nil {
		return nil, nil
	}
	delta, err := workspace.Compare(ctx, table.Snapshot(*snapshot.ParentID), snapshot)
	return &compaction{snapshot, delta}, err
}

// undo takes a compaction back in the chosen partitions, but for those where that would change a row.
func (u *undoer) undo(ctx context.Context, c *compaction, isChosen func(manifest.Partition) bool) error {
	list, err := u.workspace.List(ctx, c.Snapshot)
	if err != nil {
		return err
	}
	entries, err := u.workspace.Entries(ctx, list)
	if err != nil {
		return err
	}
	since := u.changesSince(entries)
	removedDeletes := manifest.IndexOf(u.table, (*manifest.Entry).IsDelete, c.Removed)
	isAdded := manifest.SetOf(c.Added)
	var leaving, returning []*manifest.Entry
	for _, files := range manifest.ByPartition(slices.Concat(c.Added, c.Removed)) {
		added := filter(files, func(e *manifest.Entry) bool { return isAdded[e] })
		removed := filter(files, func(e *manifest.Entry) bool { return !isAdded[e] })
		// Of a partition that has lost only deletes, no writer can need anything.
		if !isChosen(files[0].Partition) || len(added) == 0 && !slices.ContainsFunc(removed, (*manifest.Entry).IsData) {
			continue
		}
		removed = append(removed, filter(removedDeletes.Reaching(files[0]), isEqualityDelete)...)
		if u.mayUndo(added, removed, since) {
			leaving, returning = append(leaving, added...), append(returning, removed...)
		}
	}
	for _, entry := range leaving {
		delete(u.live, listingOf(entry))
	}
	for _, entry := range returning {
		if u.live[listingOf(entry)] == nil {
			u.live[listingOf(entry)] = entry
		}
	}
	return nil
}

// changes are how the live files differ from those that a compaction left.
type changes struct {
	newData, newDeletes, goneDeletes *manifest.Index
}

func (u *undoer) changesSince(then []*manifest.Entry) changes {
	earlier := byListing(then)
	isNew := func(e *manifest.Entry) bool { return earlier[listingOf(e)] == nil }
	added := filter(slices.Collect(maps.Values(u.live)), isNew)
	gone := filter(then, func(e *manifest.Entry) bool { return u.live[listingOf(e)] == nil })
	return changes{
		newData:     manifest.IndexOf(u.table, (*manifest.Entry).IsData, added),
		newDeletes:  manifest.IndexOf(u.table, (*manifest.Entry).IsDelete, added),
		goneDeletes: manifest.IndexOf(u.table, (*manifest.Entry).IsDelete, gone),
	}
}

// mayUndo reports whether the files that a compaction removed from a partition have the rows of those that it added.
func (u *undoer) mayUndo(added, removed []*manifest.Entry, since changes) bool {
	if slices.ContainsFunc(added, func(e *manifest.Entry) bool { return u.live[listingOf(e)] == nil }) {
		return false
	}
	data := filter(slices.Concat(added, removed), (*manifest.Entry).IsData)
	for _, file := range data {
		// A later equality delete applies to the one side as to the other.
		differs := func(d *manifest.Entry) bool { return isPositionDelete(d) || d.Sequence <= file.Sequence }
		if slices.ContainsFunc(since.newDeletes.Reaching(file), differs) || len(since.goneDeletes.Applying(file)) > 0 {
			return false
		}
	}
	for _, file := range removed {
		if file.IsData() && len(since.newData.ReachedBy(&manifest.Entry{Referenced: file.Path})) > 0 {
			return false
		}
		if file.IsVector && slices.ContainsFunc(since.newDeletes.All, func(d *manifest.Entry) bool {
			return d.Referenced == file.Referenced
		}) {
			return false
		}
	}
	deletes := filter(removed, (*manifest.Entry).IsDelete)
	return len(applyingToNone(u.table, deletes, since.newData.All)) == len(deletes)
}

// difference returns the files that the table is to get back, and those that it is to lose.
func (u *undoer) difference() (returned, removed []*manifest.Entry) {
	removed = filter(u.head, func(e *manifest.Entry) bool { return u.live[listingOf(e)] == nil })
	present := byListing(u.head)
	isBack := func(e *manifest.Entry) bool { return present[listingOf(e)] == nil }
	return filter(slices.SortedFunc(maps.Values(u.live), bySequence), isBack), removed
}

// checkOwners refuses to copy from a manifest that no table owns. The server may read one, and any writer can make a
// snapshot that names it and passes for a compaction.
func (u *undoer) checkOwners(ctx context.Context, guard *fileaccess.Guard) error {
	returned, removed := u.difference()
	for _, m := range manifest.ListOf(slices.Concat(returned, removed)) {
		if err := guard.CheckRewrite(ctx, m.Path); err != nil {
			return err
		}
	}
	return nil
}

// addSnapshot gives the table, which is the caller's own copy, what the live files have become. It reports whether
// they differ.
func (u *undoer) addSnapshot(ctx context.Context, now time.Time) (bool, error) {
	returned, removed := u.difference()
	if len(removed)+len(returned) == 0 {
		return false, nil
	}
	draft := newsnapshot.Start(u.workspace, u.table, metadata.MainBranch, u.table.NextRowID, now)
	// As existing files, under the snapshots that first added them: a writer must not take them for new ones.
	if err := draft.KeepPacked(ctx, u.table, returned); err != nil {
		return false, err
	}
	if err := relist(ctx, u.workspace, draft, u.list, nil, removed); err != nil {
		return false, err
	}
	return true, finish(draft, metadata.ActionUncompact, returned, removed)
}

// CompactionsOf returns those that lead to a table's current snapshot, and their undos, newest first.
func CompactionsOf(table *metadata.Table) []*metadata.Snapshot {
	isOther := func(s *metadata.Snapshot) bool { return !s.IsCompactionOrCopy() }
	return slices.DeleteFunc(table.Ancestry(metadata.MainBranch), isOther)
}

// NeededToUndo returns the ids of the snapshots from before the compactions that a running statement may not have seen.
// It keeps none for longer than the retention.
func NeededToUndo(table *metadata.Table, now time.Time, retention time.Duration) map[int64]bool {
	needed := map[int64]bool{}
	for _, snapshot := range CompactionsOf(table) {
		age := now.Sub(time.UnixMilli(snapshot.TimestampMS))
		if snapshot.ParentID != nil && age < min(StatementAge, retention) {
			needed[*snapshot.ParentID] = true
		}
	}
	return needed
}

// compactionsSince returns those among a table's snapshots after one, newest first.
func compactionsSince(table *metadata.Table, snapshotID int64) (later []*metadata.Snapshot) {
	for _, snapshot := range table.Ancestry(metadata.MainBranch) {
		if snapshot.ID == snapshotID {
			return later
		}
		if snapshot.IsCompactionOrCopy() {
			later = append(later, snapshot)
		}
	}
	return nil
}
