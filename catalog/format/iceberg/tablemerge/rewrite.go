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
	return draft.finish(opAppend, record{}, entriesOf(files), nil)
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

// Substitutes leave some rows out of a merge.
type Substitutes struct {
	// Files has the rest of each added file that has such rows.
	Files map[manifest.FileID][]manifest.NewFile
	// CopyNewRows writes, for streaming readers, the rows of an added file that are new to the target and not left out.
	// If it is nil, the result has no inserts.
	CopyNewRows func(*manifest.Entry) ([]manifest.NewFile, error)
}

// SubstituteAddedFiles returns merged with other files in place of some that the merge adds to target, which is nil
// for a new table. All that the merge does becomes one snapshot and its inserts, so that none shows the rows left out.
// A merge that those cannot stand for is a Conflict.
func SubstituteAddedFiles(
	ctx context.Context, workspace *manifest.Workspace, target, merged *metadata.Table, with Substitutes,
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
	return m.result, m.addSubstituted(ctx, ours, delta, with, r)
}

// addSubstituted makes a change to the files, with substitutes for those that have any.
func (m *tableMerge) addSubstituted(
	ctx context.Context, current manifest.List, delta *manifest.Delta, with Substitutes, r record,
) error {
	otherSchemas := m.sumsUpOtherSchemas()
	whole, parts := substitute(delta.Added, with.Files)
	operation := opAppend
	if len(delta.Removed) > 0 || !allData(delta.Added) {
		operation = operationOf(slices.Concat(whole, entriesOf(parts)), delta.Removed)
	}
	var inserted []*manifest.Entry
	if operation != opAppend && with.CopyNewRows != nil {
		in, err := m.substitutedInserts(ctx, delta.Added, with)
		if err == nil {
			inserted, err = m.addInserts(ctx, in, otherSchemas)
		}
		if err != nil {
			return err
		}
	}
	var staying []*manifest.Entry
	// An equality delete would reach the files of the earlier snapshot, so with one they leave and come again.
	if !slices.ContainsFunc(delta.Added, isEqualityDelete) {
		staying = onlyAmong(inserted, slices.Concat(whole, entriesOf(parts)))
	}
	whole, parts = notAmong(whole, staying), unlisted(parts, staying)
	removed := slices.Concat(delta.Removed, notAmong(inserted, staying))

	draft := m.newDraft(metadata.MainBranch, m.nextSequence(), m.result.NextRowID)
	draft.otherSchemas = otherSchemas
	renumber := func(_, file *manifest.Entry) { file.Sequence = draft.Snapshot.SequenceNumber }
	err := cmp.Or(
		draft.Relist(ctx, whole, manifest.Added, renumber),
		draft.Add(m.result, parts),
		draft.keepAllBut(ctx, slices.Concat(manifest.ListOf(inserted), current), removed))
	if err != nil {
		return err
	}
	isOwnRowMerge := func(s *metadata.Snapshot) bool { return s.Summary[byRowsKey] != "" && !m.target.holds(s.ID) }
	if operation != opAppend || slices.ContainsFunc(m.source.snapshots, isOwnRowMerge) {
		draft.Snapshot.Summary[byRowsKey] = "true"
	}
	return draft.finish(operation, r, slices.Concat(whole, entriesOf(parts)), removed)
}

// sumsUpOtherSchemas reports whether a snapshot that the target lacks may have files of another schema.
func (m *tableMerge) sumsUpOtherSchemas() bool {
	return slices.ContainsFunc(m.source.snapshots, func(s *metadata.Snapshot) bool {
		return !m.target.holds(s.ID) &&
			(s.Summary[metadata.OtherSchemasKey] != "" || s.SchemaID == nil || *s.SchemaID != m.Source.CurrentSchemaID)
	})
}

// substitutedInserts has the appended files whose rows all stay, and copies of the new rows of the other added files.
// It has no file that the merge only passes through, as nobody has looked at the rows of those.
func (m *tableMerge) substitutedInserts(
	ctx context.Context, added []*manifest.Entry, with Substitutes,
) (in inserts, _ error) {
	found, err := m.findAppended(ctx, m.target, nil)
	if err != nil {
		return in, err
	}
	in.changes, in.nextRowID = found.changes, m.result.NextRowID
	_, deletes, err := m.workspace.WithDeletes(ctx, m.Source)
	if err != nil {
		return in, err
	}
	isAppended := among(found.files)
	var intact []*manifest.Entry
	var copies []manifest.NewFile
	for _, file := range slices.DeleteFunc(slices.Clone(added), isDelete) {
		if isAppended(file) && len(deletes.Applying(file)) == 0 {
			intact = append(intact, file)
			continue
		}
		written, err := with.CopyNewRows(file)
		if err != nil {
			return in, err
		}
		copies = append(copies, written...)
	}
	in.listed, in.written = substitute(intact, with.Files)
	in.written = append(in.written, copies...)
	return in, nil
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

// substitute returns the files that have no substitutes, and the substitutes of the others.
func substitute(
	files []*manifest.Entry, substitutes map[manifest.FileID][]manifest.NewFile,
) (whole []*manifest.Entry, parts []manifest.NewFile) {
	for _, entry := range files {
		others, isReplaced := substitutes[entry.FileID]
		if !isReplaced {
			whole = append(whole, entry)
		}
		for _, part := range others {
			part.Partition = entry.Partition
			parts = append(parts, part)
		}
	}
	return whole, parts
}
