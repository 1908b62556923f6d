package metadata

import (
	"math"
	"slices"
)

func (e *tableEdit) addSnapshot(s *Snapshot) error {
	switch {
	case len(e.Schemas) == 0:
		return invalid("Attempting to add a snapshot before a schema is added")
	case e.Snapshot(s.ID) != nil:
		return invalid("Snapshot already exists for id: %d", s.ID)
	case s.SchemaID != nil && e.Schema(*s.SchemaID) == nil:
		return conflict("Cannot add snapshot %d: the table has no schema %d", s.ID, *s.SchemaID)
	case e.FormatVersion == 1 && s.SequenceNumber != 0:
		return invalid("Sequence number must be 0 in v1: %d", s.SequenceNumber)
	case e.FormatVersion > 1 && s.ManifestList == "":
		return invalid("Cannot add snapshot %d: manifest-list is required in v%d", s.ID, e.FormatVersion)
	// A snapshot without a parent shares no files with the others, so it may repeat a number.
	// Concurrent replacements of a table rely on that.
	case e.FormatVersion > 1 && s.ParentID != nil && s.SequenceNumber <= e.LastSequenceNumber:
		return conflict("Cannot add snapshot with sequence number %d older than last sequence number %d",
			s.SequenceNumber, e.LastSequenceNumber)
	}
	e.Snapshots = append(e.Snapshots, s)
	e.LastSequenceNumber = max(e.LastSequenceNumber, s.SequenceNumber)
	if e.FormatVersion >= 3 {
		return e.claimRowIDs(s)
	}
	return nil
}

func (e *tableEdit) claimRowIDs(s *Snapshot) error {
	switch {
	case s.FirstRowID == nil:
		return invalid("Cannot add a snapshot: first-row-id is null")
	case *s.FirstRowID < e.NextRowID:
		return conflict("Cannot add a snapshot, first-row-id is behind table next-row-id: %d < %d",
			*s.FirstRowID, e.NextRowID)
	case *s.AddedRows > math.MaxInt64-*s.FirstRowID:
		return invalid("Cannot add a snapshot: its row ids do not fit 64 bits")
	}
	e.NextRowID = *s.FirstRowID + *s.AddedRows
	return nil
}

func (e *tableEdit) removeSnapshots(ids map[int64]bool) error {
	e.RemoveSnapshots(ids)
	return nil
}

func (e *tableEdit) setRef(name string, ref Ref) error {
	if e.Snapshot(ref.SnapshotID) == nil {
		return invalid("Cannot set %s to unknown snapshot: %d", name, ref.SnapshotID)
	}
	ref.unknown = e.Refs[name].unknown
	e.Refs[name] = ref
	return ref.validate(name)
}

func (e *tableEdit) removeRef(name string) error {
	delete(e.Refs, name)
	return nil
}

func (e *tableEdit) setStatistics(file *StatisticsFile) error {
	e.Statistics = append(withoutStatistics(e.Statistics, file.SnapshotID), file)
	return nil
}

func (e *tableEdit) removeStatistics(snapshotID int64) error {
	e.Statistics = withoutStatistics(e.Statistics, snapshotID)
	return nil
}

func (e *tableEdit) setPartitionStatistics(file *StatisticsFile) error {
	e.PartitionStatistics = append(withoutStatistics(e.PartitionStatistics, file.SnapshotID), file)
	return nil
}

func (e *tableEdit) removePartitionStatistics(snapshotID int64) error {
	e.PartitionStatistics = withoutStatistics(e.PartitionStatistics, snapshotID)
	return nil
}

func withoutStatistics(files []*StatisticsFile, snapshotID int64) []*StatisticsFile {
	return slices.DeleteFunc(files, func(f *StatisticsFile) bool { return f.SnapshotID == snapshotID })
}
