package metadata

import "cmp"

// ParseTable reads and validates a metadata.json. The result does not refer to data.
func ParseTable(data []byte) (*Table, error) { return decode(data, "table metadata", readTable) }

func readTable(v value) *Table {
	t := readFields(v)
	v.validate(func() error {
		t.LastColumnID, t.LastPartitionID = t.highestIDs() // so that no id is given out twice
		return t.Validate()
	})
	return t
}

func readFields(v value) *Table {
	o := v.object()
	t := &Table{FormatVersion: o.get("format-version").int()}
	v.check(checkFormatVersion(t.FormatVersion))
	t.UUID = orZero(nullable(o.get("table-uuid"), value.text))
	t.Location = o.get("location").text()
	t.LastUpdatedMS = o.get("last-updated-ms").long()
	t.LastColumnID = o.get("last-column-id").int()
	if last := o.get("last-sequence-number"); t.FormatVersion >= 2 {
		t.LastSequenceNumber = last.long()
	}
	if next := o.get("next-row-id"); t.FormatVersion >= 3 {
		t.NextRowID = next.long()
	}
	t.readLayout(o)
	t.Properties = cloneMap(optional(o.get("properties"), value.textMap))
	t.Snapshots = optionalList(o.get("snapshots"), readSnapshot)
	t.readRefs(o)
	t.SnapshotLog = optionalList(o.get("snapshot-log"), readSnapshotLogEntry)
	t.MetadataLog = optionalList(o.get("metadata-log"), readMetadataLogEntry)
	t.Statistics = optionalList(o.get("statistics"), readStatistics)
	t.PartitionStatistics = optionalList(o.get("partition-statistics"), readPartitionStatistics)
	t.EncryptionKeys = optionalList(o.get("encryption-keys"), readEncryptionKey)
	t.unknown = o.unknown()
	return t
}

// readLayout reads schemas, specs and sort orders, for which format 1 has older spellings.
func (t *Table) readLayout(o object) {
	v1 := t.FormatVersion == 1

	if all, only, current := o.get("schemas"), o.get("schema"), o.get("current-schema-id"); v1 && !all.present() {
		t.Schemas = []*Schema{readSchema(only)}
		t.CurrentSchemaID = t.Schemas[0].ID
	} else {
		t.Schemas, t.CurrentSchemaID = list(all, readSchema), current.int()
	}

	all, only, current := o.get("partition-specs"), o.get("partition-spec"), o.get("default-spec-id")
	if v1 && !all.present() {
		t.Specs = []*Spec{{Fields: readPartitionFields(only)}}
	} else {
		t.Specs, t.DefaultSpecID = list(all, readStoredSpec), current.int()
	}

	if last := o.get("last-partition-id"); v1 && last.null() {
		t.LastPartitionID = firstPartitionFieldID - 1
	} else {
		t.LastPartitionID = last.int()
	}

	if all, current := o.get("sort-orders"), o.get("default-sort-order-id"); v1 && !all.present() {
		t.SortOrders = []*SortOrder{{}}
	} else {
		t.SortOrders, t.DefaultSortOrderID = list(all, readStoredSortOrder), current.int()
	}
}

func (t *Table) readRefs(o object) {
	t.Refs = map[string]Ref{}
	if refs := o.get("refs"); refs.present() {
		t.Refs = mapOf(refs, readRef)
	}
	current := *cmp.Or(nullable(o.get("current-snapshot-id"), value.long), new(int64(noSnapshot)))
	switch main, ok := t.Refs[MainBranch]; {
	case ok && main.SnapshotID != current:
		o.check(invalid("Current snapshot ID does not match main branch (%d != %d)", current, main.SnapshotID))
	case !ok && current != noSnapshot:
		t.Refs[MainBranch] = Ref{SnapshotID: current, Type: "branch"}
	}
}

// Marshal returns the metadata.json of a valid table.
func (t *Table) Marshal() []byte {
	w := &writer{make([]byte, 0, t.sizeHint())}
	w.open()
	w.key("format-version").int(t.FormatVersion)
	w.textIfSet("table-uuid", t.UUID)
	w.key("location").text(t.Location)
	if t.FormatVersion >= 2 {
		w.key("last-sequence-number").long(t.LastSequenceNumber)
	}
	w.key("last-updated-ms").long(t.LastUpdatedMS)
	w.key("last-column-id").int(t.LastColumnID)
	if t.FormatVersion == 1 {
		t.CurrentSchema().write(w.key("schema"))
		writeList(w.key("partition-spec"), t.DefaultSpec().Fields, PartitionField.write)
	}
	w.key("current-schema-id").int(t.CurrentSchemaID)
	writeList(w.key("schemas"), t.Schemas, (*Schema).write)
	w.key("default-spec-id").int(t.DefaultSpecID)
	writeList(w.key("partition-specs"), t.Specs, (*Spec).write)
	w.key("last-partition-id").int(t.LastPartitionID)
	w.key("default-sort-order-id").int(t.DefaultSortOrderID)
	writeList(w.key("sort-orders"), t.SortOrders, (*SortOrder).write)
	w.key("properties").textMap(t.Properties)

	// Format 3 leaves out a missing snapshot. Java writes null, which the REST spec does not allow.
	if main, ok := t.Refs[MainBranch]; ok {
		w.key("current-snapshot-id").long(main.SnapshotID)
	} else if t.FormatVersion < 3 {
		w.key("current-snapshot-id").long(noSnapshot) // Older Java readers need a number.
	}
	if t.FormatVersion >= 3 {
		w.key("next-row-id").long(t.NextRowID)
	}
	if len(t.EncryptionKeys) > 0 {
		writeList(w.key("encryption-keys"), t.EncryptionKeys, (*EncryptionKey).write)
	}
	writeMap(w.key("refs"), t.Refs, Ref.write)
	writeList(w.key("snapshots"), t.Snapshots, (*Snapshot).write)
	writeList(w.key("statistics"), t.Statistics, (*StatisticsFile).write)
	writeList(w.key("partition-statistics"), t.PartitionStatistics, (*StatisticsFile).write)
	writeList(w.key("snapshot-log"), t.SnapshotLog, SnapshotLogEntry.write)
	writeList(w.key("metadata-log"), t.MetadataLog, MetadataLogEntry.write)
	w.close(t.unknown)
	return w.out
}

// sizeHint spares a long history from being copied as the output grows.
func (t *Table) sizeHint() int {
	const perEntry, perColumn, rest = 72, 80, 1024
	size := rest + perEntry*len(t.SnapshotLog)
	for _, s := range t.Schemas {
		size += perColumn * len(s.Fields)
	}
	for _, s := range t.Snapshots {
		size += len(s.raw) + 1
	}
	for _, entry := range t.MetadataLog {
		size += perEntry + len(entry.MetadataFile)
	}
	return size
}
