package rowmerge_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The ways to delete a row. By position means a deletion vector in format 3.
const copyOnWrite, byPosition, byEquality = "copy-on-write", "position", "equality"

// Where a table's key is named.
const noKey, keyByProperty, keyByIdentifier, keyByRequest = "none", "property", "identifier", "request"

// shape is how a table is made.
type shape struct {
	Format        int
	IsPartitioned bool
	Key           string
	// DeleteMode is how Tarn is to write deletes. The engine chooses for each statement.
	DeleteMode string
}

func textColumn(id int, name string) iceberg.NestedField {
	return iceberg.NestedField{ID: id, Name: name, Type: iceberg.PrimitiveTypes.String}
}

func specOf(id int, isPartitioned bool) stack.Object {
	fields := []stack.Object{}
	if isPartitioned {
		fields = append(fields, stack.Object{"source-id": partField, "field-id": partitionField, "name": "part", "transform": "identity"})
	}
	return stack.Object{"spec-id": id, "fields": fields}
}

func (e *engine) create(rest *stack.REST, s shape) *version {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: idField, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
		textColumn(partField, "part"), textColumn(3, "x"), textColumn(4, "y"))
	properties := map[string]string{"format-version": fmt.Sprint(s.Format), "write.delete.mode": s.DeleteMode}
	if e.targetFileBytes != "" {
		properties["write.target-file-size-bytes"] = e.targetFileBytes
	}
	switch s.Key {
	case keyByProperty:
		properties["tarn.merge.key"] = "id"
	case keyByIdentifier:
		schema = iceberg.NewSchemaWithIdentifiers(0, []int{idField}, schema.Fields()...)
	}
	namespace, name, _ := strings.Cut(e.table, ".")
	request := stack.Object{"name": name, "schema": schema, "partition-spec": specOf(0, s.IsPartitioned), "properties": properties}
	rest.Do(http.MethodPost, stack.NamespacePath(namespace)+"/tables", request).OK()
	return e.load(rest)
}

// replace deletes every row that has the id of a removed one, and adds rows. One that takes over an id is an update.
func (v *version) replace(mode string, removed, added []row) *version {
	d := v.draft()
	doomed := slices.DeleteFunc(slices.Clone(v.live), func(r storedRow) bool { return len(where(removed, "id", r.row["id"])) == 0 })
	heirless := slices.Clone(doomed)
	var written []storedRow
	for _, r := range added {
		stored := storedRow{row: r}
		i := slices.IndexFunc(heirless, func(old storedRow) bool { return old.row["id"] == r["id"] })
		if i >= 0 && mode != byEquality {
			stored.rowID = heirless[i].rowID
			heirless = slices.Delete(heirless, i, i+1)
		}
		written = append(written, stored)
	}
	switch {
	case len(doomed) == 0:
		d.addRows(written)
		return d.commit("append")
	case mode == copyOnWrite:
		written = append(d.deleteByCopy(doomed), written...)
	case mode == byEquality:
		// As in Flink, an upsert deletes its key without looking.
		d.deleteByEquality(slices.Concat(doomed, written))
	case v.metadata.Version() == 2:
		d.deleteByPosition(doomed)
	default:
		d.deleteByVector(doomed)
	}
	if len(written) == 0 {
		return d.commit("delete")
	}
	d.addRows(written)
	return d.commit("overwrite")
}

// compact rewrites the files that hold rows of a part. With no part it rewrites all, and drops the delete files.
func (v *version) compact(part string, keepsSequenceNumber bool) *version {
	d := v.draft()
	var rows []storedRow
	for _, entry := range v.data {
		isInPart := func(r record) bool { return r[partField] == part }
		if part == "" || slices.ContainsFunc(v.recordsOf(entry.DataFile()), isInPart) {
			rows = append(rows, d.removeFile(entry.DataFile())...)
		}
	}
	if len(d.removed) == 0 {
		return v
	}
	if part == "" {
		for _, entry := range v.deletes {
			d.removed[entry.DataFile()] = true
		}
	}
	if keepsSequenceNumber && v.metadata.Version() > 1 {
		d.sequenceNumber = &v.metadata.CurrentSnapshot().SequenceNumber
	}
	d.addRows(rows)
	return d.commit("replace")
}

func (v *version) addColumn(name string) *version {
	current, id := v.metadata.CurrentSchema(), 0
	for _, schema := range v.metadata.Schemas() {
		id = max(id, schema.ID+1)
	}
	fields := append(slices.Clone(current.Fields()), textColumn(v.metadata.LastColumnID()+1, name))
	return v.update(
		stack.Object{"action": "add-schema", "schema": iceberg.NewSchemaWithIdentifiers(id, current.IdentifierFieldIDs, fields...)},
		stack.Object{"action": "set-current-schema", "schema-id": -1})
}

// repartition partitions the table by part, or stops doing so. Format 1 cannot drop a partition field.
func (v *version) repartition() *version {
	if v.isPartitioned() && v.metadata.Version() == 1 {
		return v
	}
	id := 0
	for _, spec := range v.metadata.PartitionSpecs() {
		if (spec.NumFields() > 0) != v.isPartitioned() {
			return v.update(stack.Object{"action": "set-default-spec", "spec-id": spec.ID()})
		}
		id = max(id, spec.ID()+1)
	}
	return v.update(
		stack.Object{"action": "add-spec", "spec": specOf(id, !v.isPartitioned())},
		stack.Object{"action": "set-default-spec", "spec-id": -1})
}

// expire leaves only the current snapshot.
func (v *version) expire() *version {
	var ids []int64
	for _, snapshot := range v.metadata.Snapshots() {
		if current := v.metadata.CurrentSnapshot(); current == nil || snapshot.SnapshotID != current.SnapshotID {
			ids = append(ids, snapshot.SnapshotID)
		}
	}
	if len(ids) == 0 {
		return v
	}
	return v.update(stack.Object{"action": "remove-snapshots", "snapshot-ids": ids})
}
