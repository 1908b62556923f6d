package merge_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// manyRows in one file have more fingerprints than a worker keeps in memory.
const manyRows = 240_000

// numbered returns the row of three numbers that has an id, after one side's change, both, or none.
func numbered(id int64, bySource, byTarget bool) (values [3]int64, exists bool) {
	values = [3]int64{id, 1, 1}
	if bySource && id%4 == 0 {
		values[1] = id + 2
	}
	if byTarget && id%6 == 0 {
		values[2] = id + 3
	}
	isDeleted := bySource && id%120 == 1 || byTarget && id%120 == 7
	return values, !isDeleted
}

func overwriteNumbered(t *testing.T, rows *stack.Rows, bySource, byTarget bool) {
	require.NoError(t, rows.TryChange(func(loaded *table.Table, txn *table.Transaction) error {
		schema, err := table.SchemaToArrowSchema(loaded.Schema(), nil, true, false)
		require.NoError(t, err)
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		for id := range int64(manyRows) {
			values, exists := numbered(id, bySource, byTarget)
			for i := 0; i < len(values) && exists; i++ {
				builder.Field(i).(*array.Int64Builder).Append(values[i])
			}
		}
		data := array.NewTableFromRecords(schema, []arrow.RecordBatch{builder.NewRecordBatch()})
		return txn.OverwriteTable(t.Context(), data, manyRows, nil)
	}))
}

// sums changes if a row is lost or doubled, or a cell goes to another row.
type sums struct{ rows, ids, a, b int64 }

func (s *sums) add(id, a, b int64) {
	s.rows, s.ids, s.a, s.b = s.rows+1, s.ids+id, s.a+(id+1)*a, s.b+(id+1)*b
}

func TestRowsThatSpillAndFillSeveralFilesAddUp(t *testing.T) {
	server := serverWithNamespace(t)
	main := server.Rows("main", "db.t").Create("id long, a long, b long", "tarn.merge.key", "id",
		"write.parquet.row-group-limit", "50000", "write.parquet.compression-codec", "uncompressed")
	overwriteNumbered(t, main, false, false)
	server.Branch("dev", "main")
	overwriteNumbered(t, server.Rows("dev", "db.t"), true, false)
	overwriteNumbered(t, main, false, true)
	server.REST("main").Update("db.t", stack.SetProperties("write.target-file-size-bytes", "200000")).OK()

	_, err := server.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	require.NoError(t, err)

	var want, got sums
	for id := range int64(manyRows) {
		if values, exists := numbered(id, true, true); exists {
			want.add(id, values[1], values[2])
		}
	}
	_, batches, err := main.Load().Scan().ToArrowRecords(t.Context())
	require.NoError(t, err)
	for batch, err := range batches {
		require.NoError(t, err)
		ids, a, b := batch.Column(0).(*array.Int64), batch.Column(1).(*array.Int64), batch.Column(2).(*array.Int64)
		for i := range ids.Len() {
			got.add(ids.Value(i), a.Value(i), b.Value(i))
		}
	}
	require.Equal(t, want, got)

	tasks, err := main.Load().Scan().PlanFiles(t.Context())
	require.NoError(t, err)
	groups := 0
	for _, task := range tasks {
		reader, err := file.OpenParquetFile(stack.LocalPath(task.File.FilePath()), false)
		require.NoError(t, err)
		require.Equal(t, task.File.Count(), reader.NumRows())
		groups += reader.NumRowGroups()
		require.NoError(t, reader.Close())
	}
	require.Greater(t, len(tasks), 3)
	require.Greater(t, groups, len(tasks))
}
