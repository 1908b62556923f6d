package metadata

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

// WithoutExpired returns a copy without the refs and snapshots that the spec's retention policy lets go, or
// the table itself if there are none. maxAge stands in for a max-snapshot-age-ms that it lacks. A snapshot
// that isNeeded stays whatever its age.
func (t *Table) WithoutExpired(now time.Time, maxAge time.Duration, isNeeded func(*Snapshot) bool) *Table {
	setting := func(name string, fallback int64) *int64 {
		text, isSet := t.Properties["history.expire."+name]
		number, err := strconv.ParseInt(text, 10, 64)
		switch {
		case !isSet:
			return &fallback
		case err != nil || number < 0: // what was meant is unknown, so all stays
			return new(int64(math.MaxInt64))
		}
		return &number
	}
	snapshotAge := setting("max-snapshot-age-ms", maxAge.Milliseconds())
	refAge, least := setting("max-ref-age-ms", math.MaxInt64), setting("min-snapshots-to-keep", 1)
	isYoung := func(s *Snapshot, age *int64) bool { return *age > 0 && now.UnixMilli()-s.TimestampMS <= *age }
	byID := t.snapshotsByID()

	next := t.Clone()
	maps.DeleteFunc(next.Refs, func(name string, ref Ref) bool {
		s := byID[ref.SnapshotID]
		return name != MainBranch && s != nil && !isYoung(s, cmp.Or(ref.MaxRefAgeMS, refAge)) && !isNeeded(s)
	})
	kept, onBranch := map[int64]bool{}, map[int64]bool{}
	for _, ref := range next.Refs {
		kept[ref.SnapshotID] = true
		if ref.Type != "branch" {
			continue
		}
		count, line := *least, ancestry(byID, ref.SnapshotID)
		if ref.MinSnapshotsToKeep != nil {
			count = int64(*ref.MinSnapshotsToKeep)
		}
		// Merges cannot cross a gap, so all that is newer than a kept snapshot stays too.
		keeps := false
		for i, s := range slices.Backward(line) {
			keeps = keeps || int64(i) < count || isYoung(s, cmp.Or(ref.MaxSnapshotAgeMS, snapshotAge)) || isNeeded(s)
			kept[s.ID] = kept[s.ID] || keeps
			onBranch[s.ID] = true
		}
	}
	expired := map[int64]bool{}
	for _, s := range t.Snapshots {
		if !kept[s.ID] && (onBranch[s.ID] || !isYoung(s, snapshotAge) && !isNeeded(s)) {
			expired[s.ID] = true
		}
	}
	if len(expired) == 0 && len(next.Refs) == len(t.Refs) {
		return t
	}
	next.RemoveSnapshots(expired)
	return next
}

func (t *Table) snapshotsByID() map[int64]*Snapshot {
	byID := make(map[int64]*Snapshot, len(t.Snapshots))
	for _, s := range t.Snapshots {
		byID[s.ID] = s
	}
	return byID
}

// ancestry returns a snapshot and its ancestors, newest first.
func ancestry(byID map[int64]*Snapshot, id int64) (line []*Snapshot) {
	for s := byID[id]; s != nil && len(line) < len(byID); s = byID[*s.ParentID] {
		line = append(line, s)
		if s.ParentID == nil {
			break
		}
	}
	return line
}

// RemoveSnapshots removes snapshots from a clone, with their refs and statistics.
func (t *Table) RemoveSnapshots(ids map[int64]bool) {
	removed := make(map[int64]bool, len(ids))
	t.Snapshots = slices.DeleteFunc(t.Snapshots, func(s *Snapshot) bool {
		if ids[s.ID] {
			removed[s.ID] = true
		}
		return ids[s.ID]
	})
	orphaned := func(f *StatisticsFile) bool { return removed[f.SnapshotID] }
	t.Statistics = slices.DeleteFunc(t.Statistics, orphaned)
	t.PartitionStatistics = slices.DeleteFunc(t.PartitionStatistics, orphaned)
	maps.DeleteFunc(t.Refs, func(_ string, ref Ref) bool { return removed[ref.SnapshotID] })
	t.SnapshotLog = afterLastGap(t.SnapshotLog, func(entry SnapshotLogEntry) bool { return removed[entry.SnapshotID] })
}
