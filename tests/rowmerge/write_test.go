package rowmerge_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table/dv"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// place is a partition under a spec. Its part is empty if the spec has no field.
type place struct {
	spec int
	part string
}

func placeOf(file iceberg.DataFile) place {
	part, _ := file.Partition()[partitionField].(string)
	return place{int(file.SpecID()), part}
}

func (v *version) isPartitioned() bool {
	spec := v.metadata.PartitionSpec()
	return spec.NumFields() > 0
}

func (v *version) placeFor(r row) place {
	if v.isPartitioned() {
		return place{v.metadata.DefaultPartitionSpec(), r["part"]}
	}
	return place{spec: v.metadata.DefaultPartitionSpec()}
}

// grouped keeps the order in which the groups first appear, so that a history repeats exactly.
func grouped[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, isKnown := index[key]; !isKnown {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

// draft is a snapshot in the making.
type draft struct {
	*version
	id      int64
	added   []iceberg.DataFile
	removed map[iceberg.DataFile]bool
	// sequenceNumber, unless nil, is an older one for the added files.
	sequenceNumber *int64
	summary        map[string]string
}

func (v *version) draft() *draft {
	return &draft{version: v, id: rand.Int64(), removed: map[iceberg.DataFile]bool{}, summary: map[string]string{}}
}

func (v *version) newPath(folder, extension string) string {
	return fmt.Sprintf("%s/%s/%s.%s", strings.TrimSuffix(v.metadata.Location(), "/tarn.empty"), folder, uuid.NewString(), extension)
}

func (d *draft) addFile(kind iceberg.ManifestEntryContent, at place, fields []iceberg.NestedField, records []record) {
	path := d.newPath("data", "parquet")
	size := writeParquet(d, path, fields, records)
	d.records[path] = records
	partition := map[int]any{}
	if at.part != "" {
		partition[partitionField] = at.part
	}
	builder, err := iceberg.NewDataFileBuilder(*d.metadata.PartitionSpecByID(at.spec), kind, path, iceberg.ParquetFile, partition, nil, nil, int64(len(records)), size)
	require.NoError(d, err)
	if kind == iceberg.EntryContentEqDeletes {
		builder.EqualityFieldIDs([]int{idField})
	}
	d.added = append(d.added, withStatistics(builder, fields, records))
}

// addRows writes a file for each partition. Rows that have row ids keep them.
func (d *draft) addRows(rows []storedRow) {
	for _, group := range grouped(rows, func(r storedRow) place { return d.placeFor(r.row) }) {
		fields := d.metadata.CurrentSchema().Fields()
		if slices.ContainsFunc(group, func(r storedRow) bool { return r.rowID != "" }) {
			fields = append(slices.Clone(fields), iceberg.RowID())
		}
		var records []record
		for _, stored := range group {
			r := record{iceberg.RowIDFieldID: stored.rowID}
			for _, field := range d.metadata.CurrentSchema().Fields() {
				r[field.ID] = stored.row[field.Name]
			}
			maps.DeleteFunc(r, func(_ int, value string) bool { return value == "" })
			records = append(records, r)
		}
		d.addFile(iceberg.EntryContentData, d.placeFor(group[0].row), fields, records)
	}
}

// removeFile returns the file's live rows.
func (d *draft) removeFile(file iceberg.DataFile) []storedRow {
	d.removed[file] = true
	for _, entry := range d.deletes {
		if isVectorOf(entry.DataFile(), file) {
			d.removed[entry.DataFile()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(d.live), func(r storedRow) bool { return r.file != file })
}

// deleteByCopy removes the files that hold some rows, and returns their other rows.
func (d *draft) deleteByCopy(doomed []storedRow) (survivors []storedRow) {
	for _, group := range grouped(doomed, func(r storedRow) iceberg.DataFile { return r.file }) {
		survivors = append(survivors, slices.DeleteFunc(d.removeFile(group[0].file), func(r storedRow) bool {
			return slices.ContainsFunc(group, func(other storedRow) bool { return other.position == r.position })
		})...)
	}
	return survivors
}

func (d *draft) deleteByPosition(doomed []storedRow) {
	fields := []iceberg.NestedField{
		{ID: pathField, Name: "file_path", Type: iceberg.PrimitiveTypes.String, Required: true},
		{ID: positionField, Name: "pos", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	}
	for _, group := range grouped(doomed, func(r storedRow) place { return placeOf(r.file) }) {
		slices.SortFunc(group, func(a, b storedRow) int {
			return cmp.Or(cmp.Compare(a.file.FilePath(), b.file.FilePath()), a.position-b.position)
		})
		var records []record
		for _, r := range group {
			records = append(records, record{pathField: r.file.FilePath(), positionField: fmt.Sprint(r.position)})
		}
		d.addFile(iceberg.EntryContentPosDeletes, placeOf(group[0].file), fields, records)
	}
}

func (d *draft) deleteByVector(doomed []storedRow) {
	writer := dv.NewDVWriter(iceio.LocalFS{}, func(id int32) *iceberg.PartitionSpec { return d.metadata.PartitionSpecByID(int(id)) })
	for _, r := range doomed {
		require.NoError(d, writer.AddPosition(r.file.FilePath(), int64(r.position), r.file.SpecID(), r.file.Partition()))
		for _, entry := range d.deletes {
			if earlier := entry.DataFile(); isVectorOf(earlier, r.file) {
				writer.Load(r.file.FilePath(), d.readVector(earlier), r.file.SpecID(), r.file.Partition())
				d.removed[earlier] = true
			}
		}
	}
	files, err := writer.Flush(d.Context(), d.newPath("data", "puffin"))
	require.NoError(d, err)
	d.added = append(d.added, files...)
}

// deleteByEquality deletes ids in the partitions that have them, or, for rows that are in no file yet, will.
func (d *draft) deleteByEquality(doomed []storedRow) {
	home := func(r storedRow) place {
		if r.file == nil {
			return d.placeFor(r.row)
		}
		return placeOf(r.file)
	}
	for _, group := range grouped(doomed, home) {
		var records []record
		for _, r := range group {
			records = append(records, record{idField: r.row["id"]})
		}
		d.addFile(iceberg.EntryContentEqDeletes, home(group[0]), d.metadata.CurrentSchema().Fields()[:1], records)
	}
}

func (d *draft) writeManifest(like iceberg.DataFile, fill func(*iceberg.ManifestWriter)) iceberg.ManifestFile {
	kind := iceberg.ManifestContentDeletes
	if like.ContentType() == iceberg.EntryContentData {
		kind = iceberg.ManifestContentData
	}
	var data bytes.Buffer
	spec := d.metadata.PartitionSpecByID(int(like.SpecID()))
	writer, err := iceberg.NewManifestWriter(d.metadata.Version(), &data, *spec, d.metadata.CurrentSchema(), d.id, iceberg.WithManifestWriterContent(kind))
	require.NoError(d, err)
	fill(writer)
	require.NoError(d, writer.Close())
	path := d.newPath("metadata", "avro")
	require.NoError(d, stack.WriteFile(path, data.Bytes()))
	manifest, err := writer.ToManifestFile(path, int64(data.Len()), iceberg.WithManifestFileContent(kind))
	require.NoError(d, err)
	return manifest
}

func (d *draft) writeManifests() (manifests []iceberg.ManifestFile) {
	kindOf := func(file iceberg.DataFile) string {
		return fmt.Sprint(file.SpecID(), file.ContentType() == iceberg.EntryContentData)
	}
	for _, files := range grouped(d.added, kindOf) {
		manifests = append(manifests, d.writeManifest(files[0], func(writer *iceberg.ManifestWriter) {
			for _, file := range files {
				require.NoError(d, writer.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &d.id, d.sequenceNumber, nil, file)))
			}
		}))
	}
	isRemoved := func(entry iceberg.ManifestEntry) bool { return d.removed[entry.DataFile()] }
	for _, manifest := range d.manifests {
		entries := d.entriesOf(manifest)
		if slices.ContainsFunc(entries, isRemoved) {
			manifest = d.writeManifest(entries[0].DataFile(), func(writer *iceberg.ManifestWriter) {
				for _, entry := range entries {
					if isRemoved(entry) {
						require.NoError(d, writer.Delete(entry))
					} else {
						require.NoError(d, writer.Existing(entry))
					}
				}
			})
		}
		if len(entries) > 0 {
			manifests = append(manifests, manifest)
		}
	}
	return manifests
}

func (d *draft) commit(operation string) *version {
	reply := d.send(operation)
	return d.open(d.rest, reply)
}

func (d *draft) send(operation string) stack.Reply {
	return d.rest.Do(http.MethodPost, stack.TablePath(d.table), d.request(operation))
}

func (d *draft) request(operation string) stack.Commit {
	if d.beforeCommit != nil {
		d.beforeCommit(d)
	}
	d.summary["operation"] = operation
	snapshot := stack.Snapshot{ID: d.id, TimestampMS: time.Now().UnixMilli(), Summary: d.summary, ManifestList: d.newPath("metadata", "avro")}
	if parent := d.metadata.CurrentSnapshot(); parent != nil {
		snapshot.Parent = &parent.SnapshotID
	}
	if d.metadata.Version() > 1 {
		snapshot.SequenceNumber = d.metadata.LastSequenceNumber() + 1
	}
	manifests := d.writeManifests()
	if d.metadata.Version() > 2 {
		snapshot.FirstRowID, snapshot.AddedRows = new(d.metadata.NextRowID()), new(int64)
		for _, manifest := range manifests {
			if manifest.ManifestContent() == iceberg.ManifestContentData && manifest.FirstRowID() == nil {
				*snapshot.AddedRows += manifest.AddedRows() + manifest.ExistingRows()
			}
		}
	}
	var list bytes.Buffer
	require.NoError(d, iceberg.WriteManifestList(d.metadata.Version(), &list, d.id, snapshot.Parent, &snapshot.SequenceNumber, d.metadata.NextRowID(), manifests))
	require.NoError(d, stack.WriteFile(snapshot.ManifestList, list.Bytes()))
	return d.requestOf(
		stack.Object{"action": "add-snapshot", "snapshot": snapshot},
		stack.Object{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": d.id})
}

func (v *version) update(updates ...stack.Object) *version {
	return v.open(v.rest, v.rest.Do(http.MethodPost, stack.TablePath(v.table), v.requestOf(updates...)))
}

func (v *version) requestOf(updates ...stack.Object) stack.Commit {
	var current *int64
	if snapshot := v.metadata.CurrentSnapshot(); snapshot != nil {
		current = &snapshot.SnapshotID
	}
	requirements := []stack.Object{{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": current}}
	return stack.Commit{Requirements: requirements, Updates: updates}
}
