package tablemerge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// A streaming writer goes by its newest marker among a snapshot's ancestors. So Tarn sets a marker with a
// snapshot that changes no row. One summary has room for one Spark query, so each writer gets its own.

// KeepMarkers adds to expired, which is the caller's own copy of table with fewer snapshots, the markers
// that went with those.
func KeepMarkers(
	ctx context.Context, workspace *manifest.Workspace, table, expired *metadata.Table, now time.Time,
) error {
	m := &tableMerge{input: input{Now: now}, workspace: workspace, result: expired}
	for _, branch := range slices.Sorted(maps.Keys(expired.Refs)) {
		if expired.Refs[branch].Type != "branch" {
			continue
		}
		if err := m.setMarkers(ctx, branch, table.Markers(branch)); err != nil {
			return err
		}
	}
	return nil
}

// OnlyMovesMarkers reports whether all that expired lacks of table are snapshots that set markers, and that
// no change has followed. To expire them frees no data file, and only makes others like them.
func OnlyMovesMarkers(table, expired *metadata.Table) bool {
	kept := snapshotsOf(expired)
	for name := range table.Refs {
		for _, snapshot := range table.Ancestry(name) {
			if snapshot.Summary[actionKey] != actionMarker {
				break
			}
			kept[snapshot.ID] = snapshot
		}
	}
	return len(kept) == len(table.Snapshots) && len(expired.Refs) == len(table.Refs)
}

// setMarkers makes the writers to one of the result's own branches find just these markers.
func (m *tableMerge) setMarkers(ctx context.Context, branch string, wanted metadata.Markers) error {
	found := m.result.Markers(branch)
	for _, writer := range writersOf(found, wanted) {
		if found[writer] == wanted[writer] {
			continue
		}
		summary := writer.Summary(cmp.Or(wanted[writer], writer.Start()))
		if err := m.addMarker(ctx, branch, summary); err != nil {
			return err
		}
	}
	return nil
}

// writersOf puts first a Flink job's marker without an operator, which would hide those with one.
func writersOf(a, b metadata.Markers) []metadata.StreamWriter {
	all := maps.Collect(maps.All(a))
	maps.Copy(all, b)
	return slices.SortedFunc(maps.Keys(all), func(x, y metadata.StreamWriter) int {
		return cmp.Or(cmp.Compare(x.Key, y.Key), cmp.Compare(x.ID, y.ID), cmp.Compare(x.Operator, y.Operator))
	})
}

func (m *tableMerge) addMarker(ctx context.Context, branch string, summary map[string]string) error {
	draft := m.newDraft(branch, m.nextSequence(), m.result.NextRowID)
	list, err := m.workspace.List(ctx, draft.Parent)
	if err != nil {
		return err
	}
	draft.Keep(list...)
	draft.Snapshot.Summary = summary
	if err := draft.finish(opAppend, record{action: actionMarker}, nil, nil); err != nil {
		return err
	}
	if draft.Parent != nil {
		copyStatistics(m.result, draft.Parent.ID, m.result, draft.Snapshot.ID)
	}
	return nil
}

// settleMarkers gives a merged table the target's markers, less those of batches that it no longer has.
func (m *tableMerge) settleMarkers(ctx context.Context, merged *metadata.Table) (*metadata.Table, error) {
	if merged == m.Target {
		return merged, nil
	}
	wanted := m.markersFor(merged)
	m.result = m.editable(merged)
	m.result.Snapshots = m.withTargetsMarkers(m.result.Snapshots)
	if err := m.setMarkers(ctx, metadata.MainBranch, wanted); err != nil {
		return nil, err
	}
	if slices.Equal(m.result.Snapshots, merged.Snapshots) {
		m.result = merged
	} else if SameState(m.result, m.Target) && sameStatistics(m.result, m.Target) {
		m.result = m.Target
	}
	return m.result, nil
}

// SameState reports whether two versions of a table have the same definition and the same current snapshot.
// Their markers may differ, as after a merge.
func SameState(a, b *metadata.Table) bool {
	return sameDefinition(a, b) && a.Refs[metadata.MainBranch].SnapshotID == b.Refs[metadata.MainBranch].SnapshotID
}

// withTargetsMarkers returns snapshots that have the markers that they have on the target, and so none if
// they are new there. An undo may bring back snapshots that the target has expired, and leaves those alone.
func (m *tableMerge) withTargetsMarkers(snapshots []*metadata.Snapshot) []*metadata.Snapshot {
	own, result := snapshotsOf(m.Target), slices.Clone(snapshots)
	for i, snapshot := range snapshots {
		var wanted metadata.Markers
		if known := own[snapshot.ID]; known != nil {
			wanted = known.Markers()
		} else if m.Mode == format.Undo {
			continue
		}
		if maps.Equal(snapshot.Markers(), wanted) {
			continue
		}
		result[i] = snapshot.WithoutMarkers()
		for writer, marker := range wanted {
			maps.Copy(result[i].Summary, writer.Summary(marker))
		}
	}
	return result
}

// batch is one commit of a streaming writer.
type batch struct {
	marker string
	// was and is say whether the target has its rows, and whether the result does.
	was, is bool
}

// markersFor returns, for each of the target's writers, the marker of its last batch that merged has.
func (m *tableMerge) markersFor(merged *metadata.Table) metadata.Markers {
	after := lineageOf(merged, snapshotsOf(m.Base, m.Source, m.Target, merged))
	markers := m.Target.Markers(metadata.MainBranch)
	for writer, batches := range m.ownBatches(after) {
		if !slices.ContainsFunc(batches, func(b batch) bool { return b.was != b.is }) {
			continue
		}
		delete(markers, writer)
		for _, b := range batches {
			if b.is && writer.Progress(b.marker) > writer.Progress(markers[writer]) {
				markers[writer] = b.marker
			}
		}
		isSkipped := func(b batch) bool {
			return b.was && !b.is && writer.Progress(b.marker) < writer.Progress(markers[writer])
		}
		if slices.ContainsFunc(batches, isSkipped) {
			m.addNote(laterBatchesStay)
		}
	}
	m.undoExpiredBatches(markers)
	return markers
}

const laterBatchesStay = "later batches of a streaming job stay, " +
	"so a replay of the job will not write the undone batches again"

// undoExpiredBatches moves the markers of batches that the target no longer tells of. The two ends of a revert still
// show where each writer stood.
func (m *tableMerge) undoExpiredBatches(markers metadata.Markers) {
	if m.Mode != format.Undo || m.Base == nil || !m.target.truncated {
		return
	}
	before, after := m.Source.Markers(metadata.MainBranch), m.Base.Markers(metadata.MainBranch)
	reached := m.Target.Markers(metadata.MainBranch)
	for _, writer := range m.writersOfExpiredBatches() {
		from, to := writer.Progress(before[writer]), writer.Progress(after[writer])
		now := writer.Progress(reached[writer])
		switch {
		case from < to && to < now:
			m.addNote(laterBatchesStay)
		case from != to && to == now:
			markers[writer] = before[writer]
		}
	}
}

// writersOfExpiredBatches returns those of which a revert undoes a marker, or a batch that the target has expired.
func (m *tableMerge) writersOfExpiredBatches() []metadata.StreamWriter {
	found := metadata.Markers{}
	for _, snapshot := range m.Base.Ancestry(metadata.MainBranch) {
		r := recordOf(snapshot)
		if !m.source.holds(snapshot.ID) && (r.action == actionMarker || !m.target.received[r.origin]) {
			maps.Copy(found, snapshot.Markers())
		}
	}
	return writersOf(found, nil)
}

type batchesByWriter map[metadata.StreamWriter][]batch

// add passes over a marker that Tarn has set, unless it stands for a batch that has expired.
func (all batchesByWriter) add(writer metadata.StreamWriter, b batch, r record) {
	isKnown := func(other batch) bool { return other.marker == b.marker }
	if r.action != actionMarker || b.marker != writer.Start() && !slices.ContainsFunc(all[writer], isKnown) {
		all[writer] = append(all[writer], b)
	}
}

// ownBatches returns the batches of the target's writers, as far as any version still tells of them.
func (m *tableMerge) ownBatches(after *lineage) batchesByWriter {
	all, continues := batchesByWriter{}, after.holds(m.target.head())
	own, reached := snapshotsOf(m.Target), m.Target.Markers(metadata.MainBranch)
	for i, snapshot := range m.target.snapshots {
		r := m.target.records[i]
		for writer, marker := range snapshot.Markers() {
			b := batch{marker, m.target.effective[r.origin], after.effective[r.origin]}
			if r.action == actionMarker {
				b.was, b.is = true, continues
			}
			// Of a snapshot that the target has expired, only another version tells, which may have a trial's markers.
			// The target's own batch is ahead of its marker only while it is undone.
			isAhead := writer.Progress(marker) > writer.Progress(reached[writer])
			isTrial := own[snapshot.ID] == nil && isAhead && (b.was || m.Mode != format.Undo)
			if !isTrial {
				all.add(writer, b, r)
			}
		}
	}
	if !continues || m.Mode == format.Undo {
		m.addEarlierBatches(all, after)
	}
	return all
}

// addEarlierBatches adds those that the target no longer descends from, as it has been replaced or has expired
// them. A trial on a branch shows by continuing snapshots that the target still has, or by being ahead of it.
func (m *tableMerge) addEarlierBatches(all batchesByWriter, after *lineage) {
	own, reached := snapshotsOf(m.Target), m.Target.Markers(metadata.MainBranch)
	hasForked := false
	for i, snapshot := range m.source.snapshots {
		if m.target.holds(snapshot.ID) {
			hasForked = true
			continue
		}
		r := m.source.records[i]
		for writer, marker := range cmp.Or(own[snapshot.ID], snapshot).Markers() {
			limit, isKnown := reached[writer]
			isEarlier := isKnown && writer.Progress(marker) <= writer.Progress(limit) ||
				!isKnown && m.Mode == format.Undo
			if own[snapshot.ID] != nil || isEarlier && !hasForked {
				all.add(writer, batch{marker: marker, is: r.action == actionMarker || after.effective[r.origin]}, r)
			}
		}
	}
}
