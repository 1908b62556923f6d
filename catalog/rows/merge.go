package rows

import (
	"bytes"
	"cmp"
	"context"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// MergeOptions say how to merge the two sides' changes of a Comparison. docs/merging.md has the rules.
type MergeOptions struct {
	Prefer         client.Side
	KeepsEqualRows bool
	IsUndo         bool
	// DoubtsKey makes it a conflict if a key repeats even among rows that only one side changed.
	DoubtsKey bool
	// KeepsConflicts is for a result that is to be a merge base. It gets every version of a row that conflicts, so
	// that two sides which differ on that row conflict in turn.
	KeepsConflicts bool
	// FilesAgree means that the sides merge by their files, unless their rows clash.
	FilesAgree bool
	// IsWhole means that the Comparison has all of both changes. Otherwise it has the files that may hold the same
	// rows or keys, and the target may seem to have changed further rows that it only moved.
	IsWhole bool
	Sides   [2]History
	// ShownRows is how many conflicting rows to return.
	ShownRows int
	Inserts   InsertRule
	// Output is nil if nothing is to be written.
	Output *Output
}

// History is what a side's snapshots tell of it. If they have expired, both OnlyAppended and Rewrote are false.
type History struct {
	// OnlyAppended allows for compactions.
	OnlyAppended, Rewrote bool
	// MayReplace means that rows which it added may stand for rows that it removed.
	MayReplace bool
}

// Merged is what a merge does to the target, or why it cannot.
type Merged struct {
	Conflict *Conflict
	// NeedsWhole means that nothing can be said without all of both changes, and IsAsFiles that the files agree and
	// the rows do not object. The rest is then empty.
	NeedsWhole, IsAsFiles bool

	// Dropped are the target's files that leave, and Adopted the source's that come as they are, by their indexes.
	Dropped, Adopted []int
	// AdoptedInserts are the adopted files that have only inserted rows, if those are kept apart.
	AdoptedInserts []int
	Written        []WrittenFile
	// Partitions are the Comparison's, and then those that only merged rows lie in.
	Partitions []Partition
	// Added and Removed count the target's rows. Alike counts those that both sides added or changed alike, and
	// Settled those that a preference decided.
	Added, Removed, Alike, Settled int64
	// Combined counts the added rows that have cells of both sides.
	Combined int64
	// Touched stands for the rows that the source changed, for Meets. It is nil if they are too many.
	Touched []byte
	// HasEmptied means that the source has emptied a partition, so that any row which arrives there matters.
	HasEmptied bool
}

// Conflict is rows that cannot be merged.
type Conflict struct {
	// Kind is the first that any of them has.
	Kind ConflictKind
	client.RowConflicts
	// Partition is the one that was emptied, and Side the side that did so.
	Partition string
	Side      int
	// SuggestedKey has columns that tell the changed rows apart, if any do.
	SuggestedKey []string
}

// ConflictKind is also the reason that a conflicting row is shown with.
type ConflictKind string

// The kinds of conflict. The last three take a key, or a preference for both, to settle.
const (
	KeyNotUnique      ConflictKind = "the key is not unique"
	CellsDiffer       ConflictKind = "both sides changed it, differently"
	InsertsDiffer     ConflictKind = "both sides inserted it, differently"
	RemovedAndChanged ConflictKind = "one side removed it, and the other changed it"
	EqualRows         ConflictKind = "both sides added it"
	MayBeReplaced     ConflictKind = "both sides removed it, and one may have put another in its place"
	BothUpdated       ConflictKind = "it may stand for a row that the other side wrote too"
	PartitionEmptied  ConflictKind = "it was added to a partition that the other side replaced or emptied"
)

// Merge decides what becomes of each changed row, and writes the files of the result. The caller closes Staged.
func (r *Reader) Merge(
	ctx context.Context, c *Comparison, options MergeOptions, progress Progress,
) (Merged, *Staged, error) {
	staged := &Staged{newSpool(1)}
	merged, err := compare[Merged](ctx, r, job{Task: mergeTask, Comparison: c, Merge: options}, staged, progress)
	if err != nil {
		staged.Close()
		return Merged{}, nil, err
	}
	return merged, staged, nil
}

// merger is one merge, in the child process.
type merger struct {
	*comparer
	MergeOptions
	// leaving are rows of the target, and coming rows that it gets as they are stored.
	leaving, coming rowSet
	// inserted are the coming rows that are new to the table.
	inserted rowSet
	combined *combinedRows
	again    *join
	loose    looseRows
	touched  touchedRows

	conflicting *shortlist
	conflicts   [equalRows + 1]atomic.Int64
	// clashes counts the keys for which the result is not the target with the source's files.
	clashes, alike, settled atomic.Int64
}

func (c *comparer) merge(options MergeOptions) (Merged, error) {
	changes, err := c.netChanges(nil)
	if err != nil {
		return Merged{}, err
	}
	m := &merger{
		comparer: c, MergeOptions: options, again: c.newJoin(), combined: c.newCombinedRows(),
		conflicting: &shortlist{comparer: c, limit: options.ShownRows},
	}
	m.touched.lanes = make([][]byte, c.workers)
	if err := c.eachGroup(changes, m.judge, m.act); err != nil {
		return Merged{}, err
	}
	changes.close()
	if m.loose.needsWhole(m) {
		return Merged{NeedsWhole: true}, nil
	}
	if conflict, err := m.loose.conflict(m); conflict != nil || err != nil {
		return Merged{Conflict: conflict}, err
	}
	if m.FilesAgree && m.clashes.Load() == 0 {
		return Merged{IsAsFiles: true, Touched: m.touched.all()}, nil
	}
	if err := m.again.run(m.settle); err != nil {
		return Merged{}, err
	}
	if conflict, err := m.conflict(); conflict != nil || err != nil {
		return Merged{Conflict: conflict}, err
	}
	merged := Merged{
		Added: m.coming.count + m.combined.count, Removed: m.leaving.count, Partitions: m.Partitions,
		Alike: m.alike.Load(), Settled: m.settled.Load(), Touched: m.touched.all(),
		HasEmptied: m.loose.hasEmptied(m), Combined: m.combined.count,
	}
	if m.Output == nil {
		return merged, nil
	}
	return merged, m.write(&merged)
}

func (m *merger) act(lane int, g *group, f fingerprint) error {
	if f.role == added || f.role == removed {
		m.touched.add(lane, m.touchOf(f))
	}
	if f.role == added && g.dropped > 0 {
		g.dropped--
		return nil
	}
	if len(m.Key) == 0 {
		m.loose.note(g, f)
	}
	if m.Inserts != NeverApart && m.isInsert(g, f) {
		m.inserted.add(f.place)
	}
	switch g.verdict {
	case keep:
		return nil
	case apply, once, restore, keepAll:
		return m.carryOut(g.verdict, f)
	case keyNotUnique:
		return m.askForRepeat(lane, g, f)
	case replace:
		if f.role == removed {
			return nil
		}
	default:
		if f.role == removed+Target && g.counts[removed] > 0 || f.role >= doomed {
			return nil
		}
	}
	return m.again.ask(lane, g, f)
}

// carryOut does a row's part in a verdict that needs none of its values.
func (m *merger) carryOut(v verdict, f fingerprint) error {
	isNew := true
	switch {
	case f.role == added, v == restore && f.role == revivable, v == keepAll && f.role == removed:
		isNew = m.coming.add(f.place)
	case f.role == doomed && v != keepAll, v == restore && f.role == added+Target:
		isNew = m.leaving.add(f.place)
	}
	if !isNew {
		return errInconsistent
	}
	return nil
}

// settle finishes a verdict that needed the rows' values.
func (m *merger) settle(lane int, rows *members) error {
	source, target := rows[added], rows[added+Target]
	v := verdict(rows.first(added, added+Target, removed, removed+Target).flags)
	var differing []string
	switch v {
	case replace:
		m.leaving.add(rows[doomed].place)
		return m.combined.add(lane, source.bytes, rows[doomed].id, source.place, m.Files[source.file].Partition)
	case keyNotUnique:
		return m.conflicting.offer(m.showRepeat(rows))
	case insertsDiffer:
		_, differing = m.mergeCells(record{}, source.record, target.record)
	case mergeCells:
		var merged record
		merged, differing = m.mergeCells(rows[removed].record, source.record, target.record)
		if differing == nil && bytes.Equal(merged.bytes, target.bytes) {
			return nil
		}
		if partition, isPlaced := m.combined.place(merged, source, target); differing == nil && isPlaced {
			m.leaving.add(target.place)
			return m.combined.add(lane, merged.bytes, target.id, target.place, partition)
		}
		v = m.preferred(cellsDiffer, 1)
	}
	switch v {
	case keep:
		return nil
	case apply, restore:
		return cmp.Or(m.carryOut(v, source.fingerprint), m.carryOut(v, target.fingerprint))
	case keepAll:
		return cmp.Or(m.carryOut(v, source.fingerprint), m.carryOut(v, rows[removed].fingerprint))
	}
	versions := [3]record{rows.first(removed, removed+Target).record, source.record, target.record}
	return m.conflicting.offer(shown{versions: versions, label: string(v.kind()), columns: differing})
}

// mergeCells takes each column from the side that changed it, and names those that both did. Base may be empty.
func (m *merger) mergeCells(base, source, target record) (merged record, differing []string) {
	for first, leaves := 0, m.layout.leaves; first < len(leaves); {
		end := first + 1
		for end < len(leaves) && leaves[end].column == leaves[first].column {
			end++
		}
		chosen := target
		switch theirs, ours := source.leaves(first, end), target.leaves(first, end); {
		case bytes.Equal(theirs, ours), base.bytes != nil && bytes.Equal(theirs, base.leaves(first, end)):
		case base.bytes != nil && bytes.Equal(ours, base.leaves(first, end)):
			chosen = source
		default:
			differing = append(differing, m.layout.fields[leaves[first].column].Name)
		}
		for ; first < end; first++ {
			merged.bytes = append(merged.bytes, chosen.leaf(first)...)
			merged.ends = append(merged.ends, len(merged.bytes))
		}
	}
	return merged, differing
}

// conflict returns nil if no row conflicts.
func (m *merger) conflict() (*Conflict, error) {
	conflict := &Conflict{}
	for v := keyNotUnique; v <= equalRows; v++ {
		if count := m.conflicts[v].Load(); count > 0 {
			conflict.Kind, conflict.Count = cmp.Or(conflict.Kind, v.kind()), conflict.Count+count
		}
	}
	if conflict.Count == 0 {
		return nil, nil
	}
	return conflict, conflict.show(m.conflicting)
}

func (c *Conflict) show(first *shortlist) error {
	c.Rows = []client.RowConflict{}
	return first.each(func(item shown, versions [3]Values) error {
		row := client.RowConflict{
			Reason: item.label, Columns: append([]string{}, item.columns...),
			Base: versions[0], Source: versions[1], Target: versions[2],
		}
		for i, version := range row.Versions() {
			for _, further := range item.more[i] {
				values, err := first.layout.valuesOf(further)
				if err != nil {
					return err
				}
				row.More = append(row.More, client.RowVersion{Name: version.Name, Row: values})
			}
		}
		c.Rows = append(c.Rows, row)
		return nil
	})
}
