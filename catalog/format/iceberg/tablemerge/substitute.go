package tablemerge

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// SubstituteAddedFiles returns merged with other files in place of some that the merge adds to target, which is nil for a
// new table. All that the merge adds becomes one append, so that no snapshot shows the rows left out. A
// merge that does more than add rows is a Conflict.
func SubstituteAddedFiles(ctx context.Context, workspace *manifest.Workspace, target, merged *metadata.Table, substitutes map[manifest.FileID][]manifest.NewFile, now time.Time) (*metadata.Table, error) {
	if target == nil {
		target = &metadata.Table{}
	}
	m := newTableMerge(workspace, input{Source: merged, Target: target, Now: now})
	ours, err := workspace.List(ctx, m.target.current())
	if err != nil {
		return nil, err
	}
	theirs, err := workspace.List(ctx, m.source.current())
	if err != nil {
		return nil, err
	}
	delta, err := workspace.Diff(ctx, ours, theirs)
	if err != nil {
		return nil, err
	}
	r := recordBetween(m.target.ledger, m.source.ledger, actionSift)
	switch {
	case len(delta.Removed) > 0 || !allData(delta.Added) || isRenumbered(delta) || !r.reverts.allIn(r.includes):
		return nil, conflictf("the merge does more to it than append rows")
	case len(r.restores) > 0:
		return nil, conflictf("it brings back rows that were reverted: revert that revert instead")
	case m.target.current() != nil && !m.source.holds(m.target.head()), m.target.current() == nil && m.source.truncated:
		return nil, conflictf("its snapshots were replaced, or have expired")
	case !maps.EqualFunc(refsOf(merged), refsOf(target), func(a, b metadata.Ref) bool { return a.SnapshotID == b.SnapshotID }):
		return nil, conflictf("the merge changes the table's own tags or branches, which could show those rows")
	}
	m.otherSchemas = slices.ContainsFunc(m.source.snapshots, func(s *metadata.Snapshot) bool {
		return !m.target.holds(s.ID) && (s.Summary[otherSchemasKey] != "" || s.SchemaID == nil || *s.SchemaID != merged.CurrentSchemaID)
	})
	m.result = withSnapshotsOf(target, merged)
	draft := m.newDraft(m.nextSequence(), m.result.NextRowID)
	added, err := draft.addSifted(ctx, delta.Added, substitutes)
	if err != nil {
		return nil, err
	}
	for _, kept := range ours {
		draft.Keep(kept)
	}
	_, err = draft.finish(opAppend, r, nil, added, nil)
	return m.result, err
}

// withSnapshotsOf returns merged without the snapshots that target lacks.
func withSnapshotsOf(target, merged *metadata.Table) *metadata.Table {
	t := merged.Clone()
	t.Snapshots, t.SnapshotLog, t.MetadataLog = slices.Clone(target.Snapshots), slices.Clone(target.SnapshotLog), slices.Clone(target.MetadataLog)
	t.Statistics, t.PartitionStatistics = slices.Clone(target.Statistics), slices.Clone(target.PartitionStatistics)
	main := t.Refs[metadata.MainBranch]
	if delete(t.Refs, metadata.MainBranch); target.CurrentSnapshot() != nil {
		main.SnapshotID = target.CurrentSnapshot().ID
		t.Refs[metadata.MainBranch] = main
	}
	return t
}

func (d *draft) addSifted(ctx context.Context, files []*manifest.Entry, substitutes map[manifest.FileID][]manifest.NewFile) (added []*manifest.Entry, err error) {
	whole, replaced := map[*manifest.Entry]bool{}, map[*manifest.Entry][]manifest.NewFile{}
	for _, entry := range files {
		others, isReplaced := substitutes[entry.FileID]
		if !isReplaced {
			whole[entry], added = true, append(added, entry)
			continue
		}
		replaced[entry] = others
		for _, other := range others {
			added = append(added, other.Entry())
		}
	}
	for _, m := range manifestsOf(files) {
		err := d.Rewrite(ctx, m, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
			if !whole[entry] {
				return nil, 0
			}
			renumbered := *entry
			renumbered.Sequence = d.snapshot.SequenceNumber
			return &renumbered, manifest.Added
		})
		if err == nil {
			err = d.AddInPlaceOf(ctx, m, replaced)
		}
		if err != nil {
			return nil, err
		}
	}
	return added, nil
}
