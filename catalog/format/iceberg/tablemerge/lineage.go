package tablemerge

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
)

const noSnapshot = -1

// lineage is a table's current snapshot and its ancestors.
type lineage struct {
	ledger
	// snapshots and their records are oldest first.
	snapshots []*metadata.Snapshot
	records   []record
	// inserts has the appends that are a part of the snapshot after them, by that one's id.
	inserts map[int64]*metadata.Snapshot
	// shown has the changes that have been in effect at some time.
	shown changes
	// ids also holds the parent of the oldest snapshot, if that has expired.
	ids map[int64]bool
	// truncated means that it has.
	truncated bool
}

func snapshotsOf(tables ...*metadata.Table) map[int64]*metadata.Snapshot {
	known := map[int64]*metadata.Snapshot{}
	for _, table := range tables {
		if table != nil {
			for _, snapshot := range table.Snapshots {
				known[snapshot.ID] = snapshot
			}
		}
	}
	return known
}

func lineageOf(table *metadata.Table, known map[int64]*metadata.Snapshot) *lineage {
	l := &lineage{ledger: ledger{received: changes{}, effective: changes{}}, shown: changes{}, ids: map[int64]bool{}}
	snapshot := table.CurrentSnapshot()
	if snapshot != nil {
		snapshot = cmp.Or(known[snapshot.ID], snapshot) // branches differ in the markers of one snapshot
	}
	for snapshot != nil {
		l.snapshots = append(l.snapshots, snapshot)
		l.ids[snapshot.ID] = true
		parent := snapshot.ParentID
		if isFirst(snapshot) || l.ids[*parent] {
			break
		}
		snapshot = known[*parent]
		if snapshot == nil {
			l.truncated, l.ids[*parent] = true, true
		}
	}
	l.snapshots, l.inserts = foldInserts(l.snapshots)
	l.snapshots = withoutBarriers(l.snapshots)
	slices.Reverse(l.snapshots)
	for _, snapshot := range l.snapshots {
		own := recordOf(pickedFrom(snapshot, known))
		l.records = append(l.records, own)
		l.add(own)
		l.shown[own.origin] = true
		maps.Copy(l.shown, own.brought())
	}
	return l
}

// foldInserts returns a line, newest first, as if each snapshot had brought its inserts itself.
func foldInserts(line []*metadata.Snapshot) (rest []*metadata.Snapshot, inserts map[int64]*metadata.Snapshot) {
	inserts = map[int64]*metadata.Snapshot{}
	for i, snapshot := range line {
		if i == 0 || line[i-1].Summary[afterInsertsKey] == "" || snapshot.Summary[actionKey] != actionInserts {
			rest = append(rest, snapshot)
			continue
		}
		whole := *line[i-1]
		whole.ParentID = snapshot.ParentID
		rest[len(rest)-1], inserts[whole.ID] = &whole, snapshot
	}
	return rest, inserts
}

// appendOf returns what a streaming reader reads of one of the lineage's snapshots, or nil.
func (l *lineage) appendOf(snapshot *metadata.Snapshot) *metadata.Snapshot {
	if snapshot.Operation() == opAppend {
		return snapshot
	}
	return l.inserts[snapshot.ID]
}

// withoutBarriers lets an undo follow the snapshot that it really started from. Both ends of the line stay.
func withoutBarriers(line []*metadata.Snapshot) (rest []*metadata.Snapshot) {
	for i, snapshot := range line {
		if snapshot.Summary[actionKey] != actionBarrier || i == 0 || i == len(line)-1 {
			rest = append(rest, snapshot)
		}
	}
	return rest
}

// pickedFrom returns the snapshot that an engine's own cherry-pick copied, if that is one of Tarn's
// copies, since the change then has an earlier origin. Otherwise it returns the snapshot itself.
func pickedFrom(snapshot *metadata.Snapshot, known map[int64]*metadata.Snapshot) *metadata.Snapshot {
	id, err := strconv.ParseInt(snapshot.Summary[engineOriginKey], 10, 64)
	if err == nil && known[id] != nil && known[id].Summary[originKey] != "" {
		return known[id]
	}
	return snapshot
}

// current returns nil for a table that was never written.
func (l *lineage) current() *metadata.Snapshot {
	if len(l.snapshots) == 0 {
		return nil
	}
	return l.snapshots[len(l.snapshots)-1]
}

func (l *lineage) head() int64 {
	if current := l.current(); current != nil {
		return current.ID
	}
	return noSnapshot
}

func (l *lineage) holds(id int64) bool { return l.ids[id] }

// comparableTo reports whether everything is known in which two lineages differ. Those that share a
// snapshot share all before it, so they then end at the same place.
func (l *lineage) comparableTo(other *lineage) bool {
	if !l.truncated && !other.truncated {
		return true
	}
	return l.truncated && other.holds(*l.snapshots[0].ParentID)
}

// replaces reports whether the table has been replaced, or rolled back, since it was as in earlier.
func (l *lineage) replaces(earlier *lineage) bool {
	return !earlier.received.allIn(l.received) || l.tookReplacement(earlier)
}

// continues reports whether the table is known to have built on earlier, with no replacement or rollback.
func (l *lineage) continues(earlier *lineage) bool {
	return l.comparableTo(earlier) && !l.replaces(earlier)
}

func (l *lineage) tookReplacement(earlier *lineage) bool {
	return slices.ContainsFunc(l.records, func(r record) bool {
		// A replacement that was merged is no news to the branch that it came from.
		return r.action == actionReplace && !earlier.received[r.origin] && !r.brought().allIn(earlier.effective)
	})
}

// onlyCompacts reports whether a table is an earlier version followed by compactions.
func onlyCompacts(later, earlier *metadata.Table) bool {
	known := snapshotsOf(later, earlier)
	after, before := lineageOf(later, known), lineageOf(earlier, known)
	isOtherWork := func(s *metadata.Snapshot) bool {
		return !before.holds(s.ID) && s.Operation() != opReplace && !s.IsUpkeep()
	}
	return sameDefinition(later, earlier) && after.holds(before.head()) &&
		!slices.ContainsFunc(after.snapshots, isOtherWork)
}

// FollowsByUpkeep reports whether a table is an earlier version that Tarn has compacted, or that has lost snapshots.
func FollowsByUpkeep(later, earlier *metadata.Table) bool {
	had := earlier.SnapshotsByID()
	isOld := func(s *metadata.Snapshot) bool { return had[s.ID] != nil }
	added := slices.DeleteFunc(slices.Clone(later.Snapshots), isOld)
	if len(added) == 0 && len(later.Snapshots) == len(earlier.Snapshots) {
		return false
	}
	isOtherWork := func(s *metadata.Snapshot) bool { return !s.IsUpkeep() }
	return !slices.ContainsFunc(added, isOtherWork) && onlyCompacts(later, earlier)
}

// CanMergeByRowsAlone reports whether a merge of two sides can do without their snapshots since the base. It cannot
// if Tarn does not read their files, or if only those tell of a change that both have got, as by a cherry-pick.
func CanMergeByRowsAlone(base, one, other *metadata.Table) bool {
	if one.ORCProperty() != "" || other.ORCProperty() != "" {
		return false
	}
	known := snapshotsOf(base, one, other)
	sinceBase := lineageOf(one, known).received.without(lineageOf(base, known).received)
	return sinceBase.noneIn(lineageOf(other, known).received)
}

// checkLineages refuses sides whose snapshots cannot be laid one after the other.
func (m *tableMerge) checkLineages() error {
	switch {
	case !m.source.comparableTo(m.base) || !m.target.comparableTo(m.base):
		return m.sidesConflict("snapshots that show what %s and %s each did to it have expired")
	case m.Mode == format.Undo && m.base.replaces(m.source):
		return conflictf("what is to be undone replaced it or rolled it back, and %s has changed it since",
			m.TargetName)
	case m.Mode != format.Undo && m.source.replaces(m.base):
		return m.sidesConflict("%s replaced it or rolled it back, and %s changed it")
	// The base of a cherry-pick has changes that the target never got.
	case m.Mode != format.CherryPick && m.target.replaces(m.base):
		return m.sidesConflict(
			"%[2]s replaced it, rolled it back or left out earlier changes to it, and %[1]s changes it")
	}
	return nil
}

// hasExpired reports whether any ancestor of a table's current snapshot is gone. Schemas can have gone
// with it and left no sign.
func hasExpired(table *metadata.Table) bool {
	line := table.Ancestry(metadata.MainBranch)
	return len(line) > 0 && !slices.ContainsFunc(line, isFirst)
}

func isFirst(s *metadata.Snapshot) bool { return s.ParentID == nil || *s.ParentID == noSnapshot }

// startsAfresh reports whether the table has been replaced, as by CREATE OR REPLACE, since it was as in earlier.
func (l *lineage) startsAfresh(earlier *lineage) bool {
	sharesSnapshot := slices.ContainsFunc(l.snapshots, func(s *metadata.Snapshot) bool { return earlier.holds(s.ID) })
	// What the two had in common may have expired there. A line that began before all that is left replaced none of it.
	beganEarlier := earlier.truncated && len(l.snapshots) > 0 &&
		l.snapshots[0].TimestampMS < earlier.snapshots[0].TimestampMS
	isUnrelated := !sharesSnapshot && len(earlier.received) > 0 && earlier.received.noneIn(l.received)
	if !l.truncated && isUnrelated && !beganEarlier {
		return true
	}
	return l.comparableTo(earlier) && l.tookReplacement(earlier)
}

// checkReplacement refuses a table that one side has replaced, unless a key says which rows are still the same.
func (m *tableMerge) checkReplacement() error {
	// A key that is misspelt gets an error of its own later.
	switch key, _, _ := rowdelta.KeyOf(m.Target, nil); {
	case len(key) > 0 || len(m.Key) > 0:
		return nil
	case m.Mode == format.Undo && m.base.startsAfresh(m.source):
		return conflictf("what is to be undone replaced it, and %s has changed it since", m.TargetName)
	case m.Mode != format.Undo && m.source.startsAfresh(m.base):
		return m.sidesConflict("%s replaced it, and %s changed it")
	case m.Mode != format.CherryPick && m.target.startsAfresh(m.base):
		return m.sidesConflict("%[2]s replaced it, and %[1]s changes it")
	}
	return nil
}
