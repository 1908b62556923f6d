package tablemerge

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Streaming readers pass over every snapshot but an append. So where one snapshot of another operation stands for
// several changes, an append with the inserted rows comes just before it. The second snapshot has the ledger's entry
// for both, and removes any file of the first that the result does not keep. A lineage takes the two for one.

// appended is the data files that the source's appends added, of the changes that the target has yet to get.
type appended struct {
	files []*manifest.Entry
	// isExact means that they hold all rows which the source appended, and none that the target has appended too.
	isExact bool
	// changes are those appends.
	changes changes
}

// before returns the append for a snapshot that adds some files. If in doubt, it has only files that stay.
func (a appended) before(added []*manifest.Entry) inserts {
	if a.isExact {
		return inserts{listed: a.files, changes: a.changes}
	}
	return inserts{listed: onlyAmong(a.files, added), changes: a.changes}
}

func onlyAmong(files, others []*manifest.Entry) []*manifest.Entry {
	isAmong := among(others)
	return slices.DeleteFunc(slices.Clone(files), func(file *manifest.Entry) bool { return !isAmong(file) })
}

func notAmong(files, others []*manifest.Entry) []*manifest.Entry {
	return slices.DeleteFunc(slices.Clone(files), among(others))
}

// unlisted returns the new files that are not among some entries.
func unlisted(files []manifest.NewFile, listed []*manifest.Entry) []manifest.NewFile {
	isListed := among(listed)
	return slices.DeleteFunc(slices.Clone(files), func(file manifest.NewFile) bool { return isListed(file.Entry()) })
}

// among takes a file in another partition for another file, since readers take values from the partition.
func among(files []*manifest.Entry) func(*manifest.Entry) bool {
	partitions := make(map[manifest.FileID]manifest.Partition, len(files))
	for _, file := range files {
		partitions[file.FileID] = file.Partition
	}
	return func(file *manifest.Entry) bool {
		partition, isKnown := partitions[file.FileID]
		return isKnown && partition == file.Partition
	}
}

// servesStreams is false for an undo, whose rows readers have had, and for a base, which has no readers.
func (m *tableMerge) servesStreams() bool { return m.Mode != format.Undo && !m.MakesBase }

// findAppended looks at the source's snapshots since it parted from another lineage. If only is not nil, it looks at
// those that have these ids.
func (m *tableMerge) findAppended(ctx context.Context, since *lineage, only map[int64]bool) (appended, error) {
	if !m.servesStreams() {
		return appended{isExact: true}, nil
	}
	// The first append of a replacement has the old rows too. Sides that began with an empty table replaced nothing.
	beganEmpty := m.base != nil && m.base.current() == nil
	if !beganEmpty && m.source.startsAfresh(since) {
		return appended{}, nil
	}
	spans, found := m.appendSpans(m.streamedChanges(since), only)
	files, err := m.filesAddedIn(ctx, spans)
	if errors.Is(err, manifest.ErrUnreadable) {
		return appended{}, nil
	}
	lacksSpec := func(file *manifest.Entry) bool { return m.result.Spec(int(file.Partition.SpecID)) == nil }
	found.files = files
	found.isExact = found.isExact && m.source.comparableTo(since) && !slices.ContainsFunc(files, lacksSpec)
	return found, err
}

// streamedChanges returns those that the target or another lineage has received. It leaves out any that reached the
// target undone, and that the source has in effect again.
func (m *tableMerge) streamedChanges(other *lineage) changes {
	had := m.target.received.with(other.received)
	maps.DeleteFunc(had, func(id string, _ bool) bool {
		return m.target.received[id] && !m.target.shown[id] && m.source.effective[id]
	})
	return had
}

// span is some appends in a row. Before is nil if they start the table.
type span struct{ before, after *metadata.Snapshot }

// appendSpans leaves out the changes that the target has had, and those that the source has undone. It reads no file.
func (m *tableMerge) appendSpans(had changes, only map[int64]bool) (spans []span, found appended) {
	found = appended{isExact: true, changes: changes{}}
	var before *metadata.Snapshot
	for i, snapshot := range m.source.snapshots {
		if i > 0 {
			before = m.source.snapshots[i-1]
		}
		own := m.source.records[i]
		if had[own.origin] || only != nil && !only[snapshot.ID] {
			continue
		}
		if snapshot.Summary[settledKey] != "" && !own.includes.noneIn(had) {
			found.isExact = false // the source's earlier appends may have repeated the target's, or given way to them
		}
		after := m.source.appendOf(snapshot)
		brought := appendsIn(after, own)
		if brought.allIn(had) || brought.noneIn(m.source.effective) {
			continue
		}
		if !brought.noneIn(had) || i == 0 && m.source.truncated {
			found.isExact = false
			continue
		}
		maps.Copy(found.changes, brought)
		if last := len(spans) - 1; last >= 0 && spans[last].after == before {
			spans[last].after = after
		} else {
			spans = append(spans, span{before, after})
		}
	}
	return spans, found
}

// appendsIn returns the changes whose rows an append may hold, given the record that covers it. Nil holds none.
func appendsIn(snapshot *metadata.Snapshot, r record) changes {
	switch {
	case snapshot == nil:
		return nil
	case snapshot.Summary[appendsKey] != "":
		return parseChanges(snapshot.Summary[appendsKey])
	case len(r.includes) > 0:
		return r.includes
	}
	return r.carried()
}

// filesAddedIn returns each data file once, and none that the target lists already.
func (m *tableMerge) filesAddedIn(ctx context.Context, spans []span) (files []*manifest.Entry, _ error) {
	if len(spans) == 0 {
		return nil, nil
	}
	targets, err := m.workspace.Compare(ctx, spans[0].before, m.target.current())
	if err != nil {
		return nil, err
	}
	isListed := manifest.IDsOf(targets.Added)
	for _, s := range spans {
		delta, err := m.workspace.Compare(ctx, s.before, s.after)
		if err != nil {
			return nil, err
		}
		for _, file := range delta.Added {
			if isData(file) && !isListed[file.FileID] {
				isListed[file.FileID], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

// inserts is the files of an append that comes before another snapshot.
type inserts struct {
	listed  []*manifest.Entry
	written []manifest.NewFile
	// changes are the appends that the rows come from, if those are known.
	changes changes
	// nextRowID, unless zero, means that the listed files keep their row ids, which are all below it.
	nextRowID int64
}

// addInserts writes the append, if it has any file, and returns its own entries for them.
func (m *tableMerge) addInserts(ctx context.Context, in inserts, otherSchemas bool) ([]*manifest.Entry, error) {
	if len(in.listed)+len(in.written) == 0 {
		return nil, nil
	}
	draft := m.newDraft(metadata.MainBranch, m.nextSequence(), max(m.result.NextRowID, in.nextRowID))
	draft.otherSchemas = otherSchemas
	if len(in.changes) > 0 {
		draft.Snapshot.Summary[appendsKey] = in.changes.String()
	}
	current, err := m.workspace.List(ctx, draft.Parent)
	if err != nil {
		return nil, err
	}
	renumber := func(_, file *manifest.Entry) {
		file.Sequence = draft.Snapshot.SequenceNumber
		if in.nextRowID == 0 {
			file.FirstRowID = manifest.NoRowID
		}
	}
	if err := draft.Add(m.result, in.written); err != nil {
		return nil, err
	}
	if err := draft.AddPacked(ctx, in.listed, renumber); err != nil {
		return nil, err
	}
	draft.Keep(current...)
	added := slices.Concat(in.listed, entriesOf(in.written))
	if err := draft.finish(opAppend, record{action: actionInserts}, added, nil); err != nil {
		return nil, err
	}
	m.lastInserts = draft.Snapshot
	delta, err := m.workspace.Compare(ctx, draft.Parent, draft.Snapshot)
	if err != nil {
		return nil, err
	}
	return delta.Added, nil
}

func entriesOf(files []manifest.NewFile) []*manifest.Entry {
	entries := make([]*manifest.Entry, len(files))
	for i, file := range files {
		entries[i] = file.Entry()
	}
	return entries
}

// addReplayInserts adds the append for a replayed change that sums up others. The change is to remove the files that
// it returns: it lists those that stay again, under the numbers that its deletes need.
func (r *replayer) addReplayInserts(ctx context.Context, c *change) ([]*manifest.Entry, error) {
	if c.operation == opAppend || c.operation == opReplace || c.single && r.source.appendOf(c.after) == nil {
		return nil, nil
	}
	var only map[int64]bool
	if c.single {
		only = map[int64]bool{c.after.ID: true}
	} else if len(c.parts) > 0 {
		only = map[int64]bool{}
		for _, part := range c.parts {
			only[part.after.ID] = true
		}
	}
	found, err := r.findAppended(ctx, r.base, only)
	if err != nil {
		return nil, err
	}
	in := found.before(c.added)
	if c.keepsRowIDs {
		_, in.nextRowID = r.rowIDs(c)
	}
	return r.addInserts(ctx, in, r.otherSchemas)
}

// addTakeInserts is addReplayInserts for a take.
func (m *tableMerge) addTakeInserts(ctx context.Context, added []*manifest.Entry) ([]*manifest.Entry, error) {
	found, err := m.findAppended(ctx, m.target, nil)
	if err != nil {
		return nil, err
	}
	return m.addInserts(ctx, found.before(added), m.bringsOtherSchemas())
}
