package rows

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// Without a key, nothing says which added row stands for which removed one, unless row ids do. So what is left over
// is judged as a whole.

// looseRows are the changed rows that have no partner on their side.
type looseRows struct {
	// byRole has those that each side added and removed. Rows that both added count for neither.
	byRole [doomed]rowSet
	// shared are those that both sides removed.
	shared rowSet
	// mayLackPartner means that the target seems to have removed, and may have updated, a row with an id that the
	// source changed.
	mayLackPartner atomic.Bool
}

func (l *looseRows) note(g *group, f fingerprint) {
	isEqual := g.verdict == once || g.verdict == equalRows
	isAdded := f.role < removed
	switch {
	case f.role >= doomed, isEqual && g.counts[added] == g.counts[added+Target]:
	case isAdded && g.counts[f.role+removed] > 0, !isAdded && g.counts[f.role-removed] > 0:
	case f.role == removed && g.counts[removed+Target] > 0 && g.counts[added+Target] == 0:
		l.shared.add(f.place)
		fallthrough
	default:
		l.byRole[f.role].add(f.place)
	}
}

// mayReplaceRemoved is for a side that has removed rows. If it says that it only appended, a compaction has changed
// them, as one does that leaves out a column or puts a map in another order.
func (h History) mayReplaceRemoved() bool { return h.MayReplace || h.OnlyAppended }

func (l *looseRows) replaces(m *merger, side role) bool {
	return m.Sides[side].mayReplaceRemoved() && l.byRole[added+side].count > 0
}

func (l *looseRows) upserts(m *merger, side role) bool {
	history := m.Sides[side]
	return l.byRole[added+side].count > 0 && !history.OnlyAppended &&
		(history.Rewrote || l.byRole[removed+side].count > 0)
}

// isJudged is false if the table has a key, or the user wants both sides' rows whatever they stand for.
func (m *merger) isJudged() bool { return len(m.Key) == 0 && m.Prefer != client.Both }

// mindsUpserts is false for an undo, whose rows the table has had before.
func (m *merger) mindsUpserts() bool { return !m.IsUndo && !m.FilesAgree }

func (l *looseRows) needsWhole(m *merger) bool {
	switch {
	case m.IsWhole || len(m.Key) > 0:
		return false
	case l.mayLackPartner.Load():
		return true
	}
	mayReplace := m.Sides[Source].mayReplaceRemoved() || m.Sides[Target].mayReplaceRemoved()
	return m.isJudged() && (l.shared.count > 0 && mayReplace || l.hasEmptied(m) ||
		m.mindsUpserts() && l.upserts(m, Source) && !m.Sides[Target].OnlyAppended)
}

// doubt returns nil if the loose rows are in none. rows has those to show, under the index of their version in a
// RowConflict.
func (l *looseRows) doubt(m *merger) (conflict *Conflict, rows [3]*rowSet) {
	if !m.isJudged() {
		return nil, rows
	}
	switch partition, side, arrived := l.emptied(m); {
	case l.shared.count > 0 && (l.replaces(m, Source) || l.replaces(m, Target)):
		conflict, rows[0] = &Conflict{Kind: MayBeReplaced}, &l.shared
	case !m.mindsUpserts():
	case l.upserts(m, Source) && l.upserts(m, Target):
		conflict, rows[1], rows[2] = &Conflict{Kind: BothUpdated}, &l.byRole[added], &l.byRole[added+Target]
	case arrived != nil:
		conflict, rows[2-side] = &Conflict{Kind: PartitionEmptied, Partition: partition, Side: side}, arrived
	}
	return conflict, rows
}

// conflict returns nil if the loose rows are in no doubt.
func (l *looseRows) conflict(m *merger) (_ *Conflict, err error) {
	conflict, rows := l.doubt(m)
	if conflict == nil {
		return nil, nil
	}
	for _, set := range rows {
		if set != nil {
			conflict.Count += set.count
		}
	}
	conflict.SuggestedKey, err = m.suggestKey(&l.byRole)
	if err := cmp.Or(err, m.offerDoubted(conflict.Kind, rows)); err != nil {
		return nil, err
	}
	for _, side := range []role{Source, Target} {
		if conflict.Kind != MayBeReplaced || !l.replaces(m, side) {
			continue
		}
		err := m.findSuccessors(m.conflicting.items, side, &l.byRole[added+side], conflict.SuggestedKey)
		if err != nil {
			return nil, err
		}
	}
	return conflict, conflict.show(m.conflicting)
}

// offerDoubted shows the first of the rows that doubt has returned. If both sides have some, each gets its half.
func (m *merger) offerDoubted(kind ConflictKind, rows [3]*rowSet) error {
	left := int64(m.ShownRows)
	for version, set := range rows {
		if set == nil {
			continue
		}
		share := left
		if targets := rows[1+Target]; targets != nil && targets != set {
			share -= min(targets.count, left/2)
		}
		left -= min(share, set.count)
		err := m.scanFirst(set, int(share), func(r record) error {
			item := shown{label: string(kind)}
			item.versions[version] = r
			return m.conflicting.offer(item)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// emptiedBy returns the partitions that a side has replaced or emptied.
func (l *looseRows) emptiedBy(m *merger, side int) (emptied []int) {
	baseRows, removedRows := make([]int64, len(m.Partitions)), make([]int64, len(m.Partitions))
	for i, file := range m.Files {
		baseRows[file.Partition] += m.files[i].baseRows
		removedRows[file.Partition] += l.byRole[removed+role(side)].countIn(i)
	}
	for i, partition := range m.Partitions {
		isEmptied := partition.IsWhole && removedRows[i] > 0 && removedRows[i] == baseRows[i]
		if partition.IsReplaced[side] || isEmptied && !m.Sides[side].OnlyAppended {
			emptied = append(emptied, i)
		}
	}
	return emptied
}

func (l *looseRows) hasEmptied(m *merger) bool {
	return m.isJudged() && m.mindsUpserts() && len(l.emptiedBy(m, Source)) > 0
}

// emptied finds a partition that one side has replaced or emptied, and the rows that the other has added to it.
func (l *looseRows) emptied(m *merger) (name string, side int, arrived *rowSet) {
	for _, side := range []int{Source, Target} {
		for _, partition := range l.emptiedBy(m, side) {
			if arrived := m.rowsWithin(&l.byRole[added+role(1-side)], partition); arrived.count > 0 {
				return m.Partitions[partition].Name, side, arrived
			}
		}
	}
	return "", 0, nil
}

// rowsWithin returns those of some rows that may lie in a partition.
func (c *comparer) rowsWithin(rows *rowSet, partition int) *rowSet {
	within := &rowSet{files: map[int]*roaring.Bitmap{}}
	for file, positions := range rows.files {
		if own := c.Files[file].Partition; own == partition || c.Partitions[own].Spec != c.Partitions[partition].Spec {
			within.files[file] = positions
			within.count += rows.countIn(file)
		}
	}
	return within
}

// scanFirst gives use up to limit of some rows, in the order in which they are stored.
func (c *comparer) scanFirst(rows *rowSet, limit int, use func(record) error) error {
	for _, file := range slices.Sorted(maps.Keys(rows.files)) {
		if limit == 0 {
			break
		}
		err := c.scanFile(file, selection{positions: rows.files[file]}, func(row *storedRow) error {
			if limit == 0 {
				return errEnough
			}
			limit--
			return use(row.record)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
