package tablemerge

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// A streaming reader gets each appended row, also one that a later snapshot of the same merge removes. To keep such
// rows from it, the merge's snapshots are summed up in one.

// AppendedBeforeOtherChanges returns the data files that a reader of target would stream from merged, of the appends
// that another kind of snapshot follows. It returns none if that reader could not go on.
func AppendedBeforeOtherChanges(
	ctx context.Context, workspace *manifest.Workspace, target, merged *metadata.Table,
) (files []*manifest.Entry, _ error) {
	line := merged.Ancestry(metadata.MainBranch)
	start := target.CurrentSnapshot()
	last := slices.IndexFunc(line, func(s *metadata.Snapshot) bool {
		return isFirst(s) && start == nil || !isFirst(s) && start != nil && *s.ParentID == start.ID
	})
	line = append(slices.Clip(line[:last+1]), start) // the newest is first
	isAppend := func(s *metadata.Snapshot) bool { return s.Operation() == opAppend }
	for i := 1; i <= last; i++ {
		if !isAppend(line[i]) || isAppend(line[i-1]) {
			continue
		}
		after := line[i]
		for i < last && isAppend(line[i+1]) {
			i++
		}
		delta, err := workspace.Compare(ctx, line[i+1], after)
		if err != nil {
			return nil, err
		}
		files = append(files, slices.DeleteFunc(slices.Clone(delta.Added), isDelete)...)
	}
	return files, nil
}

// SumUp returns merged with one snapshot after the target's, and inserts that have only rows which that one has too.
// It needs only the CopyNewRows of with.
func SumUp(
	ctx context.Context, workspace *manifest.Workspace, target, merged *metadata.Table, with Substitutes,
) (*metadata.Table, error) {
	m := newTableMerge(workspace, input{Source: merged, Target: target, Now: time.Now()})
	m.result = withSnapshotsOf(target, merged)
	m.keepOwnRefs()
	summary := map[string]string{}
	for _, snapshot := range m.source.snapshots {
		for _, key := range []string{byRowsKey, settledKey} {
			if value := snapshot.Summary[key]; value != "" && !m.target.holds(snapshot.ID) {
				summary[key] = value
			}
		}
	}
	otherSchemas := m.sumsUpOtherSchemas()
	if otherSchemas {
		summary[metadata.OtherSchemasKey] = "true"
	}
	addInserts := func(ctx context.Context, added []*manifest.Entry) ([]*manifest.Entry, error) {
		in, err := m.substitutedInserts(ctx, added, with)
		if err != nil {
			return nil, err
		}
		return m.addInserts(ctx, in, otherSchemas)
	}
	if err := m.takeRows(ctx, addInserts, summary); err != nil {
		return nil, err
	}
	return m.result, m.setMarkers(ctx, metadata.MainBranch, merged.Markers(metadata.MainBranch))
}

// keepOwnRefs gives the result the snapshots of the source's own tags and branches, which no stream of main reads.
func (m *tableMerge) keepOwnRefs() {
	kept := snapshotsOf(m.result)
	for _, name := range slices.Sorted(maps.Keys(m.Source.Refs)) {
		for _, snapshot := range slices.Backward(m.Source.Ancestry(name)) {
			if name != metadata.MainBranch && kept[snapshot.ID] == nil {
				kept[snapshot.ID], m.result.Snapshots = snapshot, append(m.result.Snapshots, snapshot)
			}
		}
	}
}
