package metadata

import (
	"maps"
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

func (e *tableEdit) startEmpty(formatVersion int) error {
	e.Table = (&Table{FormatVersion: formatVersion, LastPartitionID: firstPartitionFieldID - 1}).Clone()
	return checkFormatVersion(formatVersion)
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

func (e *tableEdit) setLocation(location string) error {
	e.Location = trimLocation(location)
	return nil
}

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

func (e *tableEdit) removeProperties(keys []string) error {
	removeProperties(e.Properties, keys)
	return nil
}

func (e *tableEdit) addEncryptionKey(key *EncryptionKey) error {
	if e.FormatVersion < 3 {
		return invalid("Cannot add encryption key %s: not supported until v3", key.ID)
	}
	if !slices.ContainsFunc(e.EncryptionKeys, func(k *EncryptionKey) bool { return k.ID == key.ID }) {
		e.EncryptionKeys = append(e.EncryptionKeys, key)
	}
	return nil
}

func (e *tableEdit) removeEncryptionKey(id string) error {
	e.EncryptionKeys = slices.DeleteFunc(e.EncryptionKeys, func(k *EncryptionKey) bool { return k.ID == id })
	return nil
}
