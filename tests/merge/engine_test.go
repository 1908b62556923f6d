// Package merge_test checks merges inside a table by the rows that come out. iceberg-go is the engine:
// it writes and reads real Parquet files and manifests, with code that the merge does not share.
package merge_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // iceberg-go warns of every overwrite
	pgtest.Main(m)
}

// A table has the columns id, part and key. An id is never used twice. Ids below 100 are in part "a",
// the next hundred in "b", and so on, and a row's key is its id's last digit. Any further column holds
// its own first name.
type row = map[string]any

func partOf(id int) string { return string(rune('a' + id/100)) }

type shape struct {
	version     int
	partitioned bool
}

func (s shape) String() string { return fmt.Sprintf("v%d,partitioned=%v", s.version, s.partitioned) }

// branch is one table as one branch has it.
type branch struct {
	tb     testing.TB
	server *stack.Server
	name   string
	table  table.Identifier
	tables catalog.Catalog
}

func open(tb testing.TB, server *stack.Server, name string, id table.Identifier) *branch {
	return &branch{tb: tb, server: server, name: name, table: id, tables: server.IcebergGo(name)}
}

func (b *branch) create(s shape) {
	spec := *iceberg.UnpartitionedSpec
	if s.partitioned {
		spec = partSpec
	}
	_, err := b.tables.CreateTable(b.tb.Context(), b.table, plainSchema, catalog.WithPartitionSpec(&spec),
		catalog.WithProperties(iceberg.Properties{"format-version": strconv.Itoa(s.version), "commit.retry.num-retries": "0"}))
	require.NoError(b.tb, err)
}

func (b *branch) fork(name string) *branch {
	b.server.Branch(name, b.name)
	return open(b.tb, b.server, name, b.table)
}

func (b *branch) tableName() string { return strings.Join(b.table, ".") }
func (b *branch) head() string      { return b.server.Head(b.name).ID }

func (b *branch) load() *table.Table {
	loaded, err := b.tables.LoadTable(b.tb.Context(), b.table)
	require.NoError(b.tb, err)
	return loaded
}

// change commits what edit does, and returns the commit.
func (b *branch) change(edit func(*table.Table, *table.Transaction) error) string {
	b.tb.Helper()
	loaded := b.load()
	txn := loaded.NewTransaction()
	require.NoError(b.tb, edit(loaded, txn))
	_, err := txn.Commit(b.tb.Context())
	require.NoError(b.tb, err)
	return b.head()
}

func batchOf(tb testing.TB, schema *iceberg.Schema, rows []row) arrow.RecordBatch {
	arrowSchema, err := table.SchemaToArrowSchema(schema, nil, true, false)
	require.NoError(tb, err)
	text, err := json.Marshal(rows)
	require.NoError(tb, err)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrowSchema, strings.NewReader(string(text)))
	require.NoError(tb, err)
	return batch
}

func once(batch arrow.RecordBatch) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		batch.Retain()
		yield(batch, nil)
	}
}

func firstName(column string) string { return strings.Split(column, "_")[0] }

func rowsFor(tb testing.TB, schema *iceberg.Schema, ids []int) arrow.RecordBatch {
	var rows []row
	for _, id := range ids {
		r := row{"id": id, "part": partOf(id), "key": id % 10}
		for _, field := range schema.Fields() {
			if field.ID > 3 {
				r[field.Name] = firstName(field.Name)
			}
		}
		rows = append(rows, r)
	}
	return batchOf(tb, schema, rows)
}

func tableFor(tb testing.TB, schema *iceberg.Schema, ids []int) arrow.Table {
	batch := rowsFor(tb, schema, ids)
	return array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
}

func (b *branch) append(ids ...int) string {
	b.tb.Helper()
	return b.change(func(t *table.Table, txn *table.Transaction) error {
		return txn.AppendTable(b.tb.Context(), tableFor(b.tb, t.Schema(), ids), 100, nil)
	})
}

const (
	copyOnWrite = "copy-on-write"
	mergeOnRead = "merge-on-read" // position deletes in format 2, deletion vectors in 3
)

func (b *branch) delete(mode string, id int) string {
	b.tb.Helper()
	return b.change(func(_ *table.Table, txn *table.Transaction) error {
		require.NoError(b.tb, txn.SetProperties(iceberg.Properties{"write.delete.mode": mode}))
		require.NoError(b.tb, txn.Delete(b.tb.Context(), iceberg.EqualTo(iceberg.Reference("id"), int32(id)), nil))
		return txn.RemoveProperties([]string{"write.delete.mode"})
	})
}

// hasDeleteFiles matters because iceberg-go's copy-on-write ignores them, and brings their rows back.
func (b *branch) hasDeleteFiles() bool {
	tasks, err := b.load().Scan().PlanFiles(b.tb.Context())
	require.NoError(b.tb, err)
	return slices.ContainsFunc(tasks, func(task table.FileScanTask) bool {
		return len(task.DeleteFiles)+len(task.EqualityDeleteFiles)+len(task.DeletionVectorFiles) > 0
	})
}

// overwrite replaces all rows of the part that the ids are in.
func (b *branch) overwrite(ids ...int) string {
	b.tb.Helper()
	return b.change(func(t *table.Table, txn *table.Transaction) error {
		filter := iceberg.EqualTo(iceberg.Reference("part"), partOf(ids[0]))
		return txn.OverwriteTable(b.tb.Context(), tableFor(b.tb, t.Schema(), ids), 100, nil, table.WithOverwriteFilter(filter))
	})
}

// upsert adds a row, and an equality delete for the older ones with its part and key.
func (b *branch) upsert(id int) string {
	b.tb.Helper()
	return b.change(func(t *table.Table, txn *table.Transaction) error {
		keys, err := t.Schema().Select(true, "part", "key")
		require.NoError(b.tb, err)
		deletes, err := txn.WriteEqualityDeletes(b.tb.Context(), []int{2, 3}, once(batchOf(b.tb, keys, []row{{"part": partOf(id), "key": id % 10}})))
		require.NoError(b.tb, err)
		delta := txn.NewRowDelta(nil).AddDeletes(deletes...)
		batch := rowsFor(b.tb, t.Schema(), []int{id})
		for file, err := range table.WriteRecords(b.tb.Context(), t, batch.Schema(), once(batch)) {
			require.NoError(b.tb, err)
			delta.AddRows(file)
		}
		return delta.Commit(b.tb.Context())
	})
}

// compact rewrites the files of one part or, in a table without partitions, all files.
func (b *branch) compact(part string) string {
	b.tb.Helper()
	return b.change(func(t *table.Table, txn *table.Transaction) error {
		tasks, err := t.Scan().PlanFiles(b.tb.Context())
		require.NoError(b.tb, err)
		tasks = slices.DeleteFunc(tasks, func(task table.FileScanTask) bool {
			value, partitioned := task.File.Partition()[1000]
			return partitioned && value != part
		})
		if len(tasks) > 0 {
			_, err = txn.RewriteDataFiles(b.tb.Context(), []table.CompactionTaskGroup{{PartitionKey: part, Tasks: tasks}}, table.RewriteDataFilesOptions{})
		}
		return err
	})
}

func (b *branch) alter(edit func(*table.UpdateSchema)) string {
	b.tb.Helper()
	return b.change(func(_ *table.Table, txn *table.Transaction) error {
		update := txn.UpdateSchema(true, true)
		edit(update)
		return update.Commit()
	})
}

func (b *branch) addColumn(name string) string {
	return b.alter(func(u *table.UpdateSchema) {
		u.AddColumn([]string{name}, iceberg.PrimitiveTypes.String, "", false, nil)
	})
}

func (b *branch) renameColumn(from, to string) string {
	return b.alter(func(u *table.UpdateSchema) { u.RenameColumn([]string{from}, to) })
}

func (b *branch) dropColumn(name string) string {
	return b.alter(func(u *table.UpdateSchema) { u.DeleteColumn([]string{name}) })
}

func (b *branch) set(key, value string) string {
	return b.change(func(_ *table.Table, txn *table.Transaction) error {
		return txn.SetProperties(iceberg.Properties{key: value})
	})
}

func (b *branch) columns() (names []string) {
	for _, field := range b.load().Schema().Fields() {
		names = append(names, field.Name)
	}
	return names
}

// read returns the rows by id. On the way it checks what must hold of any version of any table.
func (b *branch) read() map[int]row {
	b.tb.Helper()
	t := b.load()
	rows := map[int]row{}
	if t.CurrentSnapshot() == nil {
		return rows
	}
	var options []table.ScanOption
	if t.CurrentSnapshot().FirstRowID != nil {
		options = append(options, table.WithRowLineage())
	}
	_, batches, err := t.Scan(options...).ToArrowRecords(b.tb.Context())
	require.NoError(b.tb, err)
	rowIDs := map[any]bool{}
	for batch, err := range batches {
		require.NoError(b.tb, err)
		for i := range int(batch.NumRows()) {
			r := row{}
			for j, values := range batch.Columns() {
				r[batch.ColumnName(j)] = values.GetOneForMarshal(i)
			}
			id, err := strconv.Atoi(fmt.Sprint(r["id"]))
			require.NoError(b.tb, err)
			require.NotContains(b.tb, rows, id, "a row is there twice on %s", b.name)
			if rowID, ok := r["_row_id"]; ok {
				require.NotNil(b.tb, rowID)
				require.False(b.tb, rowIDs[rowID], "the row id %v is there twice on %s", rowID, b.name)
				require.Less(b.tb, rowID, t.Metadata().NextRowID())
				rowIDs[rowID] = true
			}
			for _, field := range t.Schema().Fields() {
				if field.ID > 3 && r[field.Name] != nil {
					require.Equal(b.tb, firstName(field.Name), r[field.Name], "a column shows another's values")
				}
			}
			rows[id] = r
		}
	}
	return rows
}

func (b *branch) ids() []int { return slices.Sorted(maps.Keys(b.read())) }

func (b *branch) has(ids ...int) {
	b.tb.Helper()
	require.ElementsMatch(b.tb, ids, b.ids(), "the rows of %s", b.name)
}
