package metadata

import (
	"cmp"
	"slices"
)

// Validate checks that Java can read the table, and that its counters cover the ids in use.
func (t *Table) Validate() error { return t.validate(nil) }

// validate skips the schemas in checked, which are known to be valid.
func (t *Table) validate(checked []*Schema) error {
	if err := checkFormatVersion(t.FormatVersion); err != nil {
		return err
	}
	skip := setOf(checked)
	for _, s := range t.Schemas {
		if skip[s] {
			continue
		}
		// Java holds a schema to the table's format when it adds one, and not when it reads one.
		if err := s.validate(); err != nil {
			return err
		}
	}
	return cmp.Or(
		t.validateHeader(),
		t.validateLayout(),
		t.validateSnapshots(),
		t.validateAttachments(),
		checkPropertySizes(t.Properties),
		checkLog(t.SnapshotLog, (*SnapshotLogEntry).timestamp, "snapshot-log", t.LastUpdatedMS),
		checkLog(t.MetadataLog, (*MetadataLogEntry).timestamp, "metadata-log", t.LastUpdatedMS),
	)
}

func checkFormatVersion(version int) error {
	if version < 1 || version > maxFormatVersion {
		return invalid("Unsupported format version: v%d (supported: v1 to v%d)", version, maxFormatVersion)
	}
	return nil
}

func (t *Table) validateHeader() error {
	switch column, partition := t.highestIDs(); {
	case t.UUID == "" && t.FormatVersion > 1:
		return invalid("UUID is required in format v%d", t.FormatVersion)
	case t.Location == "":
		return invalid("Table location is required")
	case t.FormatVersion == 1 && t.LastSequenceNumber != 0:
		return invalid("Sequence number must be 0 in v1: %d", t.LastSequenceNumber)
	case t.LastSequenceNumber < 0 || t.NextRowID < 0:
		return invalid("Invalid metadata: last-sequence-number and next-row-id cannot be negative")
	case column != t.LastColumnID || !fitsInt32(column):
		return invalid("Invalid last-column-id %d: it must fit 32 bits and cover field id %d", t.LastColumnID, column)
	case partition != t.LastPartitionID || !fitsInt32(partition):
		return invalid("Invalid last-partition-id %d: it must fit 32 bits and cover field id %d",
			t.LastPartitionID, partition)
	}
	return nil
}

func (t *Table) validateLayout() error {
	switch {
	case t.CurrentSchema() == nil:
		return invalid("Cannot find schema with current-schema-id=%d", t.CurrentSchemaID)
	case t.DefaultSpec() == nil:
		return invalid("Cannot find partition spec with default-spec-id=%d", t.DefaultSpecID)
	case t.SortOrder(t.DefaultSortOrderID) == nil:
		return invalid("Cannot find sort order with default-sort-order-id=%d", t.DefaultSortOrderID)
	}
	columns := t.CurrentSchema().index()
	for _, s := range t.Specs {
		if err := s.validate(columns, s.ID == t.DefaultSpecID); err != nil {
			return err
		}
	}
	for _, o := range t.SortOrders {
		if err := o.validate(columns, o.ID == t.DefaultSortOrderID); err != nil {
			return err
		}
	}
	return cmp.Or(checkIDs(t.Schemas, "schema"), checkIDs(t.Specs, "partition spec"),
		checkIDs(t.SortOrders, "sort order"))
}

func (t *Table) validateSnapshots() error {
	ids := make(map[int64]bool, len(t.Snapshots))
	for _, s := range t.Snapshots {
		if err := s.validate(); err != nil {
			return err
		}
		if ids[s.ID] {
			return invalid("Snapshot already exists for id: %d", s.ID)
		}
		ids[s.ID] = true
		if s.SequenceNumber > t.LastSequenceNumber {
			return invalid("Invalid snapshot with sequence number %d greater than last sequence number %d",
				s.SequenceNumber, t.LastSequenceNumber)
		}
	}
	for name, ref := range t.Refs {
		if err := ref.validate(name); err != nil {
			return err
		}
		if !ids[ref.SnapshotID] {
			return invalid("Snapshot %d for reference %s does not exist", ref.SnapshotID, name)
		}
	}
	return nil
}

func (t *Table) validateAttachments() error {
	for _, f := range slices.Concat(t.Statistics, t.PartitionStatistics) {
		if f.raw == nil {
			return invalid("Invalid statistics file %s: it was not parsed from metadata", f.Path)
		}
	}
	ids := map[string]bool{}
	for _, key := range t.EncryptionKeys {
		if key.raw == nil || ids[key.ID] {
			return invalid("Invalid encryption key %s: it is repeated or was not parsed from metadata", key.ID)
		}
		ids[key.ID] = true
	}
	return nil
}
