package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"github.com/tarn-catalog/tarn/storage/files"
)

const maxManifestListBytes = 1 << 20

// writer appends to tables. It names the files itself, because iceberg-go's Append percent-encodes
// their paths, which no other reader finds if the warehouse is under, say, "Application Support".
type writer struct {
	tables *rest.Catalog
	files  *files.Store
}

// append commits rows as one data file, in the partition that has the given values.
func (w writer) append(ctx context.Context, name string, rows []row, partition ...any) error {
	t, err := w.tables.LoadTable(ctx, table.Identifier{namespace, name})
	if err != nil {
		return err
	}
	snapshot := &table.Snapshot{
		SnapshotID: rand.Int64(), SequenceNumber: t.Metadata().LastSequenceNumber() + 1,
		TimestampMs: time.Now().UnixMilli(), SchemaID: &t.Schema().ID,
	}
	snapshot.ManifestList = fmt.Sprintf("%s/snap-%d.avro",
		t.Properties()[table.WriteMetadataPathKey], snapshot.SnapshotID)
	if parent := t.CurrentSnapshot(); parent != nil {
		snapshot.ParentSnapshotID = &parent.SnapshotID
	}
	file, err := w.writeData(ctx, t, snapshot.SnapshotID, rows, partition)
	if err != nil {
		return err
	}
	if err := w.writeManifests(ctx, t, snapshot, file); err != nil {
		return err
	}
	snapshot.Summary = summarize(t.CurrentSnapshot(), file)
	_, _, err = w.tables.CommitTable(ctx, t.Identifier(),
		[]table.Requirement{table.AssertRefSnapshotID(table.MainBranch, snapshot.ParentSnapshotID)},
		[]table.Update{table.NewAddSnapshotUpdate(snapshot),
			table.NewSetSnapshotRefUpdate(table.MainBranch, snapshot.SnapshotID, table.BranchRef, 0, 0, 0)})
	return err
}

func (w writer) writeData(
	ctx context.Context, t *table.Table, snapshotID int64, rows []row, partition []any,
) (iceberg.DataFile, error) {
	data, err := toParquet(t.Schema(), rows)
	if err != nil {
		return nil, err
	}
	spec, values := t.Spec(), map[int]any{}
	for i, value := range partition {
		values[spec.Field(i).FieldID] = value
	}
	path := fmt.Sprintf("%s/%d.parquet", t.Properties()[table.WriteDataPathKey], snapshotID)
	file, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, path, iceberg.ParquetFile,
		values, nil, nil, int64(len(rows)), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return file.Build(), w.files.Write(ctx, path, data)
}

// writeManifests writes a manifest for file, and the snapshot's list of that and its parent's manifests.
func (w writer) writeManifests(
	ctx context.Context, t *table.Table, snapshot *table.Snapshot, file iceberg.DataFile,
) error {
	var manifest, list bytes.Buffer
	version, id := t.Metadata().Version(), snapshot.SnapshotID
	path := fmt.Sprintf("%s/%d-m0.avro", t.Properties()[table.WriteMetadataPathKey], id)
	entry := iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, file)
	added, err := iceberg.WriteManifest(path, &manifest, version, t.Spec(),
		t.Schema(), id, []iceberg.ManifestEntry{entry})
	if err != nil {
		return err
	}
	manifests := []iceberg.ManifestFile{added}
	if parent := t.CurrentSnapshot(); parent != nil {
		data, err := w.files.Read(ctx, parent.ManifestList, maxManifestListBytes)
		if err != nil {
			return err
		}
		earlier, err := iceberg.ReadManifestList(bytes.NewReader(data))
		if err != nil {
			return err
		}
		manifests = append(manifests, earlier...)
	}
	if err := iceberg.WriteManifestList(version, &list, id, snapshot.ParentSnapshotID,
		&snapshot.SequenceNumber, 0, manifests); err != nil {
		return err
	}
	return errors.Join(w.files.Write(ctx, path, manifest.Bytes()),
		w.files.Write(ctx, snapshot.ManifestList, list.Bytes()))
}

func summarize(parent *table.Snapshot, file iceberg.DataFile) *table.Summary {
	counts := iceberg.Properties{
		"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
	}
	for name, added := range map[string]int{
		"data-files": 1, "records": int(file.Count()), "files-size": int(file.FileSizeBytes()),
	} {
		total := added
		if parent != nil {
			total += parent.Summary.Properties.GetInt("total-"+name, 0)
		}
		counts["added-"+name], counts["total-"+name] = strconv.Itoa(added), strconv.Itoa(total)
	}
	return &table.Summary{Operation: table.OpAppend, Properties: counts}
}

// toParquet goes through JSON, from which Arrow parses dates and decimals.
func toParquet(schema *iceberg.Schema, rows []row) ([]byte, error) {
	arrowSchema, err := table.SchemaToArrowSchema(schema, nil, true, false)
	if err != nil {
		return nil, err
	}
	objects := make([]map[string]any, len(rows))
	for i, values := range rows {
		objects[i] = map[string]any{}
		for j, value := range values {
			objects[i][schema.Field(j).Name] = value
		}
	}
	data, err := json.Marshal(objects)
	if err != nil {
		return nil, err
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrowSchema, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	var file bytes.Buffer
	out, err := pqarrow.NewFileWriter(arrowSchema, &file,
		parquet.NewWriterProperties(parquet.WithStoreDecimalAsInteger(true)), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	err = errors.Join(out.Write(batch), out.Close())
	return file.Bytes(), err
}
