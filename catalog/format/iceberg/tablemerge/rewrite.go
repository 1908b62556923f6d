package tablemerge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Append adds files to a table without partitions, which must be the caller's own copy, as one snapshot.
func Append(ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, files []manifest.NewFile) error {
	current, err := workspace.List(ctx, table.CurrentSnapshot())
	if err != nil {
		return err
	}
	m := &tableMerge{input: input{Now: time.Now()}, workspace: workspace, result: table}
	draft := m.newDraft(metadata.MainBranch, m.nextSequence(), table.NextRowID)
	if err := draft.Add(table, files); err != nil {
		return err
	}
	draft.Keep(current...)
	added := make([]*manifest.Entry, len(files))
	for i, file := range files {
		added[i] = file.Entry()
	}
	return draft.finish(opAppend, record{}, added, nil)
}

// DropHistory returns a table with the same rows and one snapshot, besides those for markers, in which nothing
// tells of other rows: no statistics, no delete file, and no manifest entry of a removed file, with its column
// bounds. A table whose data files still hold deleted rows is a Conflict.
func DropHistory(ctx context.Context, workspace *manifest.Workspace, table *metadata.Table) (*metadata.Table, error) {
	m := &tableMerge{input: input{Now: time.Now()}, workspace: workspace, result: table.Clone()}
	if table.CurrentSnapshot() != nil {
		list, deletes, err := workspace.WithDeletes(ctx, table)
		if err != nil {
			return nil, err
		}
		draft, hiding := m.newDraft(metadata.MainBranch, m.nextSequence(), table.NextRowID), ""
		draft.NarrowsBounds = true
		for _, own := range list.Without(list.Deletes()) {
			err := draft.Rewrite(ctx, own, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
				if len(deletes.Applying(entry)) > 0 {
					hiding = entry.Path
				}
				return entry, manifest.Existing
			})
			if err != nil {
				return nil, err
			}
			if hiding != "" {
				return nil, conflictf("delete files only hide rows that %s still holds", hiding)
			}
		}
		if err := draft.finish(opReplace, record{}, nil, deletes.All); err != nil {
			return nil, err
		}
	}
	m.result.RemoveSnapshots(setOf(slices.Collect(maps.Keys(snapshotsOf(table)))))
	m.result.Statistics, m.result.PartitionStatistics = nil, nil
	return m.result, KeepMarkers(ctx, workspace, table, m.result, m.Now)
}

// SubstituteAddedFiles returns merged with other files in place of some that the merge adds to target, which is nil
// for a new table. All that the merge does becomes one snapshot, so that none shows the rows left out. A merge that
// one snapshot cannot stand for is a Conflict.
func SubstituteAddedFiles(
	ctx context.Context, workspace *manifest.Workspace, target, merged *metadata.Table,
	substitutes map[manifest.FileID][]manifest.NewFile,
) (*metadata.Table, error) {
	target = cmp.Or(target, &metadata.Table{})
	m := newTableMerge(workspace, input{Source: merged, Target: target, Now: time.Now()})
	ours, _, delta, err := m.compareSides(ctx)
	if err != nil {
		return nil, err
	}
	_, deletes, err := workspace.WithDeletes(ctx, merged)
	if err != nil {
		return nil, err
	}
	r := recordBetween(m.target.ledger, m.source.ledger, actionQuarantine)
	sameSnapshot := func(a, b metadata.Ref) bool { return a.SnapshotID == b.SnapshotID }
	switch {
	case isRenumbered(delta) || !r.reverts.allIn(r.includes):
		return nil, conflictf("the merge sets aside earlier changes to it")
	case dependsOnOrder(delta.Added, deletes, target.LastSequenceNumber):
		return nil, conflictf("the merge brings deletes that depend on the order of its snapshots: " +
			"compact the table on the source first")
	case len(r.restores) > 0:
		return nil, conflictf("it brings back rows that were reverted: revert that revert instead")
	case m.target.current() != nil && !m.source.holds(m.target.head()), m.target.current() == nil && m.source.truncated:
		return nil, conflictf("its snapshots were replaced, or have expired")
	case !maps.EqualFunc(refsOf(merged), refsOf(target), sameSnapshot):
		return nil, conflictf("the merge changes the table's own tags or branches, which could show those rows")
	}
	m.result = withSnapshotsOf(target, merged)
	draft := m.newDraft(metadata.MainBranch, m.nextSequence(), m.result.NextRowID)
	draft.otherSchemas = slices.ContainsFunc(m.source.snapshots, func(s *metadata.Snapshot) bool {
		return !m.target.holds(s.ID) &&
			(s.Summary[metadata.OtherSchemasKey] != "" || s.SchemaID == nil || *s.SchemaID != merged.CurrentSchemaID)
	})
	added, err := draft.addSubstituted(ctx, delta.Added, substitutes)
	if err != nil {
		return nil, err
	}
	if err := draft.keepAllBut(ctx, ours, delta.Removed); err != nil {
		return nil, err
	}
	operation := opAppend
	if len(delta.Removed) > 0 || !allData(delta.Added) {
		operation = operationOf(added, delta.Removed)
	}
	isOwnRowMerge := func(s *metadata.Snapshot) bool { return s.Summary[byRowsKey] != "" && !m.target.holds(s.ID) }
	if operation != opAppend || slices.ContainsFunc(m.source.snapshots, isOwnRowMerge) {
		draft.Snapshot.Summary[byRowsKey] = "true"
	}
	return m.result, draft.finish(operation, r, added, delta.Removed)
}

// dependsOnOrder reports whether other rows would be deleted if some added files all got one number after the last.
func dependsOnOrder(added []*manifest.Entry, deletes *manifest.Index, lastSequence int64) bool {
	isAdded := map[manifest.FileID]bool{}
	for _, file := range added {
		isAdded[file.FileID] = true
	}
	wouldLapse := func(d *manifest.Entry) bool { return d.Content == manifest.EqualityDeletes || !isAdded[d.FileID] }
	return slices.ContainsFunc(added, func(file *manifest.Entry) bool {
		if isData(file) {
			return slices.ContainsFunc(deletes.Applying(file), wouldLapse)
		}
		return file.Content == manifest.EqualityDeletes && file.Sequence <= lastSequence
	})
}

// withSnapshotsOf returns merged without the snapshots that target lacks.
func withSnapshotsOf(target, merged *metadata.Table) *metadata.Table {
	t := merged.Clone()
	t.Snapshots = slices.Clone(target.Snapshots)
	t.SnapshotLog, t.MetadataLog = slices.Clone(target.SnapshotLog), slices.Clone(target.MetadataLog)
	t.Statistics, t.PartitionStatistics = slices.Clone(target.Statistics), slices.Clone(target.PartitionStatistics)
	main := t.Refs[metadata.MainBranch]
	delete(t.Refs, metadata.MainBranch)
	if target.CurrentSnapshot() != nil {
		main.SnapshotID = target.CurrentSnapshot().ID
		t.Refs[metadata.MainBranch] = main
	}
	return t
}

// addSubstituted adds files, or their substitutes where they have any, and returns what it has added.
func (d *draft) addSubstituted(
	ctx context.Context, files []*manifest.Entry, substitutes map[manifest.FileID][]manifest.NewFile,
) (added []*manifest.Entry, err error) {
	var whole []*manifest.Entry
	var parts []manifest.NewFile
	for _, entry := range files {
		others, isReplaced := substitutes[entry.FileID]
		if !isReplaced {
			whole = append(whole, entry)
			added = append(added, entry)
		}
		for _, part := range others {
			part.Partition = entry.Partition
			parts = append(parts, part)
			added = append(added, part.Entry())
		}
	}
	renumber := func(_, file *manifest.Entry) { file.Sequence = d.Snapshot.SequenceNumber }
	if err := d.Relist(ctx, whole, manifest.Added, renumber); err != nil {
		return nil, err
	}
	return added, d.Add(d.Table, parts)
}
