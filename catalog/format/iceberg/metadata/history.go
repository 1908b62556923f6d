package metadata

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// maxClockSkewMS is how far Java lets a log's timestamps run backwards.
const maxClockSkewMS = 60_000

// SnapshotLogEntry says when a snapshot became current.
type SnapshotLogEntry struct {
	TimestampMS, SnapshotID int64

	unknown unknownFields
}

// MetadataLogEntry names an earlier metadata file.
type MetadataLogEntry struct {
	TimestampMS  int64
	MetadataFile string

	unknown unknownFields
}

func readSnapshotLogEntry(v value) SnapshotLogEntry {
	o := v.object()
	return SnapshotLogEntry{o.get("timestamp-ms").long(), o.get("snapshot-id").long(), o.unknown()}
}

func readMetadataLogEntry(v value) MetadataLogEntry {
	o := v.object()
	return MetadataLogEntry{o.get("timestamp-ms").long(), o.get("metadata-file").text(), o.unknown()}
}

func (e SnapshotLogEntry) write(w *writer) {
	w.open()
	w.key("timestamp-ms").long(e.TimestampMS)
	w.key("snapshot-id").long(e.SnapshotID)
	w.close(e.unknown)
}

func (e MetadataLogEntry) write(w *writer) {
	w.open()
	w.key("timestamp-ms").long(e.TimestampMS)
	w.key("metadata-file").text(e.MetadataFile)
	w.close(e.unknown)
}

func (e *SnapshotLogEntry) timestamp() *int64 { return &e.TimestampMS }
func (e *MetadataLogEntry) timestamp() *int64 { return &e.TimestampMS }

// Succeed makes t, an edited clone, the successor of base, which is stored at baseLocation. It logs
// a new current snapshot unless the caller has, extends and trims the metadata log, and sets
// last-updated-ms. Timestamps are clamped into the order that Java demands. A new table has no base.
func (t *Table) Succeed(base *Table, baseLocation string, now time.Time) {
	base = cmp.Or(base, &Table{})
	if t.UUID == "" {
		t.UUID = uuid.NewString()
	}
	t.logCurrentSnapshot(base, now.UnixMilli())
	if baseLocation != "" {
		entry := MetadataLogEntry{TimestampMS: base.LastUpdatedMS, MetadataFile: baseLocation}
		t.MetadataLog = append(t.MetadataLog, entry)
		keep := max(1, intProperty(t.Properties, previousVersionsProperty, defaultPreviousVersions))
		t.MetadataLog = slices.Delete(t.MetadataLog, 0, max(0, len(t.MetadataLog)-keep))
	}
	t.LastUpdatedMS = max(now.UnixMilli(), base.LastUpdatedMS,
		clampLog(t.SnapshotLog, (*SnapshotLogEntry).timestamp),
		clampLog(t.MetadataLog, (*MetadataLogEntry).timestamp))
}

func (t *Table) logCurrentSnapshot(base *Table, nowMS int64) {
	current := t.CurrentSnapshot()
	if before, ok := base.Refs[MainBranch]; current == nil || ok && before.SnapshotID == current.ID {
		return
	}
	entry := SnapshotLogEntry{TimestampMS: nowMS, SnapshotID: current.ID}
	if base.Snapshot(current.ID) == nil {
		// An entry from the future would fail every Java writer whose clock is right.
		entry.TimestampMS = min(current.TimestampMS, nowMS)
	}
	if n := len(t.SnapshotLog); n > 0 {
		if t.SnapshotLog[n-1].SnapshotID == current.ID {
			return
		}
		entry.TimestampMS = max(entry.TimestampMS, t.SnapshotLog[n-1].TimestampMS)
	}
	t.SnapshotLog = append(t.SnapshotLog, entry)
}

// clampLog moves up the entries that are too early for Java, and returns the last timestamp.
func clampLog[E any](log []E, timestamp func(*E) *int64) (last int64) {
	for i := range log {
		at := timestamp(&log[i])
		if tooEarly(*at, last) {
			*at = last
		}
		last = *at
	}
	return last
}

func checkLog[E any](log []E, timestamp func(*E) *int64, name string, lastUpdatedMS int64) error {
	var last int64
	for i := range log {
		at := *timestamp(&log[i])
		if tooEarly(at, last) {
			return invalid("Invalid %s: the entry at %d is out of order", name, at)
		}
		last = at
	}
	if tooEarly(lastUpdatedMS, last) {
		return invalid("Invalid update timestamp %d: before the last %s entry at %d", lastUpdatedMS, name, last)
	}
	return nil
}

func tooEarly(at, previous int64) bool { return at < 0 || previous-at > maxClockSkewMS }

// afterLastGap drops a log's entries up to the last one whose subject is gone. With a gap left in,
// time travel would answer with the state before the gap.
func afterLastGap[E any](log []E, gone func(E) bool) []E {
	for i, entry := range slices.Backward(log) {
		if gone(entry) {
			return log[i+1:]
		}
	}
	return log
}

// Every commit writes all snapshots again, so a month of a stream's would make its history grow by gigabytes a day.
// Past manySnapshots, they get Iceberg's default age. The catalog's commits still have the older ones.
const (
	manySnapshots   = 1000
	icebergsDefault = 5 * 24 * time.Hour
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
	ageAmongMany := setting("max-snapshot-age-ms", min(maxAge, icebergsDefault).Milliseconds())
	refAge, least := setting("max-ref-age-ms", math.MaxInt64), setting("min-snapshots-to-keep", 1)
	isYoung := func(s *Snapshot, age *int64) bool { return *age > 0 && now.UnixMilli()-s.TimestampMS <= *age }
	byID := t.SnapshotsByID()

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
			age := snapshotAge
			if i >= manySnapshots {
				age = ageAmongMany
			}
			keeps = keeps || int64(i) < count || isYoung(s, cmp.Or(ref.MaxSnapshotAgeMS, age)) || isNeeded(s)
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

// SnapshotsByID returns a new map.
func (t *Table) SnapshotsByID() map[int64]*Snapshot {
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
