package metadata

import (
	"maps"
	"slices"
	"strconv"
)

const (
	defaultFormatVersion = 2
	maxFormatVersion     = 3
)

// Table is the content of one metadata.json. Clone it before changing it.
type Table struct {
	FormatVersion                                int
	UUID, Location                               string
	LastSequenceNumber, LastUpdatedMS, NextRowID int64

	LastColumnID, CurrentSchemaID, DefaultSpecID, LastPartitionID, DefaultSortOrderID int

	Schemas    []*Schema
	Specs      []*Spec
	SortOrders []*SortOrder
	Properties map[string]string

	Snapshots   []*Snapshot
	Refs        map[string]Ref // the current snapshot is Refs["main"]
	SnapshotLog []SnapshotLogEntry
	MetadataLog []MetadataLogEntry

	Statistics, PartitionStatistics []*StatisticsFile
	EncryptionKeys                  []*EncryptionKey

	unknown unknownFields
}

// Clone copies the table's slices and maps, and shares their elements.
func (t *Table) Clone() *Table {
	c := *t
	c.Schemas, c.Specs, c.SortOrders = slices.Clone(t.Schemas), slices.Clone(t.Specs), slices.Clone(t.SortOrders)
	c.Properties, c.Refs = cloneMap(t.Properties), cloneMap(t.Refs)
	c.Snapshots = slices.Clone(t.Snapshots)
	c.SnapshotLog, c.MetadataLog = slices.Clone(t.SnapshotLog), slices.Clone(t.MetadataLog)
	c.Statistics, c.PartitionStatistics = slices.Clone(t.Statistics), slices.Clone(t.PartitionStatistics)
	c.EncryptionKeys = slices.Clone(t.EncryptionKeys)
	return &c
}

// cloneMap never returns nil.
func cloneMap[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return maps.Clone(m)
}

// Schema returns the schema with this id, or nil.
func (t *Table) Schema(id int) *Schema { return byID(t.Schemas, id) }

// CurrentSchema returns the schema that writers use.
func (t *Table) CurrentSchema() *Schema { return t.Schema(t.CurrentSchemaID) }

// Spec returns the partition spec with this id, or nil.
func (t *Table) Spec(id int) *Spec { return byID(t.Specs, id) }

// DefaultSpec returns the partition spec that writers use.
func (t *Table) DefaultSpec() *Spec { return t.Spec(t.DefaultSpecID) }

// SortOrder returns the sort order with this id, or nil.
func (t *Table) SortOrder(id int) *SortOrder { return byID(t.SortOrders, id) }

// Snapshot returns the snapshot with this id, or nil. It searches linearly, newest first.
func (t *Table) Snapshot(id int64) *Snapshot {
	for _, s := range slices.Backward(t.Snapshots) {
		if s.ID == id {
			return s
		}
	}
	return nil
}

// CurrentSnapshot returns the head of the table's main branch, or nil.
func (t *Table) CurrentSnapshot() *Snapshot {
	if main, ok := t.Refs[MainBranch]; ok {
		return t.Snapshot(main.SnapshotID)
	}
	return nil
}

// WithReferencedSnapshotsOnly returns a copy without the snapshots that no ref names. The logs and
// statistics stay whole, because a client that later loads the other snapshots takes nothing else.
func (t *Table) WithReferencedSnapshotsOnly() *Table {
	referenced := make(map[int64]bool, len(t.Refs))
	for _, ref := range t.Refs {
		referenced[ref.SnapshotID] = true
	}
	c := t.Clone()
	c.Snapshots = slices.DeleteFunc(c.Snapshots, func(s *Snapshot) bool { return !referenced[s.ID] })
	return c
}

func (t *Table) highestIDs() (column, partition int) {
	column, partition = t.LastColumnID, t.LastPartitionID
	for _, s := range t.Schemas {
		column = max(column, s.HighestFieldID())
	}
	for _, s := range t.Specs {
		for _, f := range s.Fields {
			partition = max(partition, f.FieldID)
		}
	}
	return column, partition
}

const (
	formatVersionProperty    = "format-version"
	compressionProperty      = "write.parquet.compression-codec"
	previousVersionsProperty = "write.metadata.previous-versions-max"
	defaultPreviousVersions  = 100
)

// reservedProperties are shown by engines as properties but are never stored by a new table.
var reservedProperties = []string{
	formatVersionProperty, "uuid", "snapshot-count", "current-snapshot-id", "current-snapshot-summary",
	"current-snapshot-timestamp-ms", "current-schema", "default-partition-spec", "default-sort-order",
}

// countProperties are parsed by Java on every commit, so a bad value would block its own repair.
var countProperties = []string{
	previousVersionsProperty, "commit.retry.num-retries", "commit.retry.min-wait-ms",
	"commit.retry.max-wait-ms", "commit.retry.total-timeout-ms",
}

func checkCountProperties(properties map[string]string) error {
	for _, key := range countProperties {
		if text, ok := properties[key]; ok && intProperty(properties, key, -1) < 0 {
			return invalid("Table property %s must have non negative integer value, not %.80q", key, text)
		}
	}
	return nil
}

func checkPropertySizes(properties map[string]string) error {
	for key, text := range properties {
		if len(key) > maxKeyBytes || len(text) > maxStringBytes {
			return invalid("Invalid property %.80s: a name may have %d bytes and a value %d",
				key, maxKeyBytes, maxStringBytes)
		}
	}
	return nil
}

func intProperty(properties map[string]string, key string, fallback int) int {
	n, err := strconv.ParseInt(properties[key], 10, 32)
	if err != nil {
		return fallback
	}
	return int(n)
}

// currentOrLegacy also takes the key that early Java clients sent.
func currentOrLegacy(o object, current, legacy string) value {
	if !o.get(current).present() && o.get(legacy).present() {
		return o.get(legacy)
	}
	return o.get(current)
}

func removeProperties(properties map[string]string, keys []string) {
	for _, key := range keys {
		delete(properties, key)
	}
}

func newTableProperties(requested map[string]string) map[string]string {
	properties := map[string]string{compressionProperty: "zstd"}
	maps.Copy(properties, requested)
	removeProperties(properties, reservedProperties)
	return properties
}
