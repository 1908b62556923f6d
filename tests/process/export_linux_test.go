package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	icebergcatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"golang.org/x/sync/errgroup"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	exportedManifests  = 100
	exportedPartitions = 1000
	exportedColumns    = 10
	filesPerAppend     = 1000
)

// BenchmarkExport exports 100,000 files in 1,000 partitions, in turns with the least that any export
// must do: decode paths and partitions from the manifests, read each footer, and write the lists durably.
func BenchmarkExport(b *testing.B) {
	warehouse := b.TempDir()
	s := serve(b, b.TempDir(), "--warehouse", warehouse)
	s.REST("main").CreateNamespace("db")
	data := smallDataFile(b)
	manifests := largeTable(b, s, "t", exportedManifests, exportedPartitions, func(location string) {
		require.NoError(b, stack.WriteFile(location, data))
	})
	storage, err := files.Open(b.Context(), files.Config{Warehouse: warehouse})
	require.NoError(b, err)
	var export, floor time.Duration
	for b.Loop() {
		start := time.Now()
		require.NoError(b, listByHand(b, storage, manifests))
		floor += time.Since(start)

		start = time.Now()
		done, err := s.API.Export(b.Context(), client.ExportRequest{ExportSettings: client.ExportSettings{Revision: "main", To: warehouse + "/" + uuid.NewString()}})
		export += time.Since(start)
		require.NoError(b, err)
		require.Equal(b, []int{exportedManifests * filesPerAppend, exportedPartitions}, []int{done.Tables[0].Files, done.Tables[0].WrittenManifests})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(export.Milliseconds())/float64(b.N), "export-ms")
	b.ReportMetric(float64(floor.Milliseconds())/float64(b.N), "floor-ms")
	b.ReportMetric(float64(export)/float64(floor), "ratio")
	s.reportPeak(b)
}

// smallDataFile has the columns of a largeTable, and one row.
func smallDataFile(b *testing.B) []byte {
	var fields []arrow.Field
	for id := 1; id <= exportedColumns; id++ {
		ids := arrow.MetadataFrom(map[string]string{"PARQUET:field_id": strconv.Itoa(id)})
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", id), Type: arrow.PrimitiveTypes.Int64, Nullable: true, Metadata: ids})
	}
	rows, err := array.TableFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), []string{"[{}]"})
	require.NoError(b, err)
	var data bytes.Buffer
	require.NoError(b, pqarrow.WriteTable(rows, &data, 1, nil, pqarrow.DefaultWriterProps()))
	return data.Bytes()
}

func readFooter(location string) error {
	reader, err := file.OpenParquetFile(stack.LocalPath(location), false)
	if err != nil {
		return err
	}
	return reader.Close()
}

func (s *server) reportPeak(b *testing.B) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	require.NoError(b, err)
	peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	b.ReportMetric(peak*1024/1e6, "server-peak-MB")
}

// largeTable makes a table in db by appends of 1,000 files, with statistics as an engine writes them. It leaves
// the files to create, and returns the manifests.
func largeTable(b *testing.B, s *server, name string, appends int, partitions int64, create func(location string)) (paths []string) {
	var fields []iceberg.NestedField
	counts, bounds := map[int]int64{}, map[int][]byte{}
	for id := 1; id <= exportedColumns; id++ {
		fields = append(fields, iceberg.NestedField{ID: id, Name: fmt.Sprint("c", id), Type: iceberg.PrimitiveTypes.Int64})
		counts[id], bounds[id] = 1000, make([]byte, 8)
	}
	schema := iceberg.NewSchema(0, fields...)
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "c1", Transform: iceberg.IdentityTransform{}})
	rest := s.REST("main")
	_, err := s.IcebergGo("main").CreateTable(b.Context(), table.Identifier{"db", name}, schema, icebergcatalog.WithPartitionSpec(&spec))
	require.NoError(b, err)
	for range appends {
		loaded := rest.Load("db." + name)
		commit := loaded.NextAppend()
		var entries []iceberg.ManifestEntry
		for i := range int64(filesPerAppend) {
			partition := i % partitions
			path := fmt.Sprintf("%s/data/c1=%d/00000-0-%s.parquet", loaded.Folder(), partition, uuid.NewString())
			create(path)
			file, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, path, iceberg.ParquetFile, map[int]any{1000: partition}, nil, nil, 1000, 1<<20)
			require.NoError(b, err)
			file.ColumnSizes(counts).ValueCounts(counts).NullValueCounts(counts).LowerBoundValues(bounds).UpperBoundValues(bounds)
			entries = append(entries, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &commit.Snapshot.ID, nil, nil, file.Build()))
		}
		var data bytes.Buffer
		location := fmt.Sprintf("%s/metadata/%s-m0.avro", loaded.Folder(), uuid.NewString())
		manifest, err := iceberg.WriteManifest(location, &data, 2, spec, schema, commit.Snapshot.ID, entries)
		require.NoError(b, errors.Join(err, stack.WriteFile(location, data.Bytes())))
		require.NoError(b, loaded.WriteList(commit.Snapshot, manifest))
		rest.Do(http.MethodPost, stack.TablePath("db."+name), commit).OK()
		paths = append(paths, location)
	}
	return paths
}

var pathAndPartition = avro.MustParse(`{"type": "record", "name": "manifest_entry", "fields": [
	{"name": "data_file", "type": {"type": "record", "name": "r2", "fields": [
		{"name": "file_path", "type": "string"},
		{"name": "partition", "type": {"type": "record", "name": "r102", "fields": [{"name": "c1", "type": ["null", "long"]}]}}]}}]}`)

func listByHand(b *testing.B, storage *files.Store, manifests []string) error {
	var mu sync.Mutex
	lists := map[int64][]byte{}
	var work errgroup.Group
	work.SetLimit(16)
	for _, location := range manifests {
		work.Go(func() error {
			data, err := os.ReadFile(stack.LocalPath(location))
			if err != nil {
				return err
			}
			reader, err := ocf.NewReader(bytes.NewReader(data), ocf.WithReaderSchema(pathAndPartition))
			for err == nil {
				var entry struct {
					File struct {
						Path      string `avro:"file_path"`
						Partition struct {
							C1 *int64 `avro:"c1"`
						} `avro:"partition"`
					} `avro:"data_file"`
				}
				err = reader.Decode(&entry)
				if err == nil {
					err = readFooter(entry.File.Path)
				}
				if err == nil {
					mu.Lock()
					lists[*entry.File.Partition.C1] = append(append(lists[*entry.File.Partition.C1], entry.File.Path...), '\n')
					mu.Unlock()
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return err
	}
	require.Len(b, lists, exportedPartitions)
	folder := storage.Warehouse() + "/" + uuid.NewString() + "/commit/db/t/manifests"
	for partition, list := range lists {
		work.Go(func() error {
			return storage.Write(b.Context(), fmt.Sprintf("%s/c1=%d/manifest", folder, partition), list)
		})
	}
	return work.Wait()
}
