package tablemerge

import (
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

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
			m.addNote("later batches of a streaming job stay, " +
				"so a replay of the job will not write the undone batches again")
		}
	}
	return markers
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
	for i, snapshot := range m.target.snapshots {
		r := m.target.records[i]
		for writer, marker := range snapshot.Markers() {
			b := batch{marker, m.target.effective[r.origin], after.effective[r.origin]}
			if r.action == actionMarker {
				b.was, b.is = true, continues
			}
			all.add(writer, b, r)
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
