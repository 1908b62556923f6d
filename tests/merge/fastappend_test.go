package merge_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var plainSchema = iceberg.NewSchema(0,
	iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int32},
	iceberg.NestedField{ID: 2, Name: "part", Type: iceberg.PrimitiveTypes.String},
	iceberg.NestedField{ID: 3, Name: "key", Type: iceberg.PrimitiveTypes.Int32})

// fastAppend appends one manifest to a format 2 table without partitions, and retries until it wins. It
// costs far less than iceberg-go's append. Its first file is real and holds the row id; any more are
// only listed.
func (b *branch) fastAppend(files, id int) error {
	rest := b.server.REST(b.name)
	loaded, err := rest.TryLoad(b.tableName())
	if err != nil {
		return err
	}
	stem := uuid.NewString()
	batch := rowsFor(b.tb, plainSchema, []int{id})
	var data bytes.Buffer
	writer, err := pqarrow.NewFileWriter(batch.Schema(), &data, parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1024)), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	path := func(i int) string { return fmt.Sprintf("%s/data/%s-%d.parquet", loaded.Folder(), stem, i) }
	if err := errors.Join(writer.Write(batch), writer.Close(), stack.WriteFile(path(0), data.Bytes())); err != nil {
		return err
	}
	snapshotID := loaded.NextAppend().Snapshot.ID
	var entries []iceberg.ManifestEntry
	for i := range files {
		file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, path(i), iceberg.ParquetFile, nil, nil, nil, 1, int64(data.Len()))
		if err != nil {
			return err
		}
		entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshotID, nil, nil, file.Build()))
	}
	var manifest bytes.Buffer
	location := fmt.Sprintf("%s/metadata/%s-m0.avro", loaded.Folder(), stem)
	added, err := iceberg.WriteManifest(location, &manifest, 2, *iceberg.UnpartitionedSpec, plainSchema, snapshotID, entries)
	if err = errors.Join(err, stack.WriteFile(location, manifest.Bytes())); err != nil {
		return err
	}
	for {
		commit := loaded.NextAppend()
		commit.Snapshot.ID, commit.Updates[1]["snapshot-id"] = snapshotID, snapshotID
		if err := loaded.WriteList(commit.Snapshot, added); err != nil {
			return err
		}
		reply, err := rest.Try(http.MethodPost, stack.TablePath(b.tableName()), commit)
		if err != nil || reply.Status != http.StatusConflict {
			return errors.Join(err, reply.Err())
		}
		if loaded, err = rest.TryLoad(b.tableName()); err != nil {
			return err
		}
	}
}
