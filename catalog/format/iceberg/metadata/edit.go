package metadata

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// tableEdit is a table part-way through a commit.
type tableEdit struct {
	*Table
	base *Table // nil when the commit creates the table

	addedSchema, addedSpec, addedOrder *int // what lastAdded stands for
	removedSchemas                     []int
}

// completeLayout leaves a new table unpartitioned and unsorted unless its commit said otherwise.
func (e *tableEdit) completeLayout() {
	if len(e.Specs) == 0 {
		e.Specs = []*Spec{{}}
	}
	if e.DefaultSortOrderID == unsortedOrderID && e.SortOrder(unsortedOrderID) == nil {
		e.SortOrders = append(e.SortOrders, &SortOrder{})
	}
}

// unchanged compares elements by identity, which is enough because edits never copy what they keep.
func (e *tableEdit) unchanged() bool {
	a, b := e.Table, e.base
	return a.FormatVersion == b.FormatVersion && a.UUID == b.UUID && a.Location == b.Location &&
		a.LastSequenceNumber == b.LastSequenceNumber && a.NextRowID == b.NextRowID &&
		a.LastColumnID == b.LastColumnID && a.LastPartitionID == b.LastPartitionID &&
		a.CurrentSchemaID == b.CurrentSchemaID && a.DefaultSpecID == b.DefaultSpecID &&
		a.DefaultSortOrderID == b.DefaultSortOrderID && maps.EqualFunc(a.Refs, b.Refs, Ref.Equal) &&
		slices.Equal(a.Schemas, b.Schemas) && slices.Equal(a.Specs, b.Specs) &&
		slices.Equal(a.SortOrders, b.SortOrders) && slices.Equal(a.Snapshots, b.Snapshots) &&
		slices.Equal(a.Statistics, b.Statistics) && slices.Equal(a.PartitionStatistics, b.PartitionStatistics) &&
		slices.Equal(a.EncryptionKeys, b.EncryptionKeys) && maps.Equal(a.Properties, b.Properties)
}

func (e *tableEdit) assignUUID(id string) error { return assignUUID(&e.UUID, id) }

func assignUUID(current *string, id string) error {
	switch {
	case *current != "" && strings.EqualFold(*current, id):
	case *current != "":
		return invalid("Cannot reassign uuid: it is %s", *current)
	case !validUUID(id):
		return invalid("Invalid uuid: %.80s", id)
	default:
		*current = id
	}
	return nil
}

func (e *tableEdit) upgrade(version int) error {
	if version < e.FormatVersion {
		return invalid("Cannot downgrade v%d table to v%d", e.FormatVersion, version)
	}
	e.FormatVersion = version
	return checkFormatVersion(version)
}

func (e *tableEdit) setLocation(location string) { e.Location = trimLocation(location) }

// trimLocation drops trailing slashes, as Java does, but not those of a bare scheme.
func trimLocation(location string) string {
	for strings.HasSuffix(location, "/") && !strings.HasSuffix(location, "://") {
		location = location[:len(location)-1]
	}
	return location
}

func (e *tableEdit) setProperties(updates map[string]string) error {
	maps.Copy(e.Properties, updates)
	return checkCountProperties(updates)
}

func (e *tableEdit) removeProperties(keys []string) { removeProperties(e.Properties, keys) }

func (e *tableEdit) addEncryptionKey(key *EncryptionKey) error {
	if e.FormatVersion < 3 {
		return invalid("Cannot add encryption key %s: not supported until v3", key.ID)
	}
	if !slices.ContainsFunc(e.EncryptionKeys, func(k *EncryptionKey) bool { return k.ID == key.ID }) {
		e.EncryptionKeys = append(e.EncryptionKeys, key)
	}
	return nil
}

func (e *tableEdit) removeEncryptionKey(id string) {
	e.EncryptionKeys = slices.DeleteFunc(e.EncryptionKeys, func(k *EncryptionKey) bool { return k.ID == id })
}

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

func (e *tableEdit) setRef(name string, ref Ref) error {
	if e.Snapshot(ref.SnapshotID) == nil {
		return invalid("Cannot set %s to unknown snapshot: %d", name, ref.SnapshotID)
	}
	ref.unknown = e.Refs[name].unknown
	e.Refs[name] = ref
	return ref.validate(name)
}

func (e *tableEdit) removeRef(name string) { delete(e.Refs, name) }

func (e *tableEdit) setStatistics(file *StatisticsFile) {
	e.Statistics = append(withoutStatistics(e.Statistics, file.SnapshotID), file)
}

func (e *tableEdit) removeStatistics(snapshotID int64) {
	e.Statistics = withoutStatistics(e.Statistics, snapshotID)
}

func (e *tableEdit) setPartitionStatistics(file *StatisticsFile) {
	e.PartitionStatistics = append(withoutStatistics(e.PartitionStatistics, file.SnapshotID), file)
}

func (e *tableEdit) removePartitionStatistics(snapshotID int64) {
	e.PartitionStatistics = withoutStatistics(e.PartitionStatistics, snapshotID)
}

func withoutStatistics(files []*StatisticsFile, snapshotID int64) []*StatisticsFile {
	return slices.DeleteFunc(files, func(f *StatisticsFile) bool { return f.SnapshotID == snapshotID })
}
