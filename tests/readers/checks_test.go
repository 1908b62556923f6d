package readers

import (
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestAChangeOfTheNameMappingJudgesOldFilesAgain(t *testing.T) {
	l := start(t, habits{omitsIDs: true, mapping: mapping})
	l.append("main", "eu", 1, 2)
	remap := func(branch, column string) {
		l.fork(branch)
		changed := strings.Replace(mapping, `"`+column+`"`, `"other"`, 1)
		l.REST(branch).Update(tableName, stack.SetProperties(mappingProperty, changed)).OK()
	}
	remap("ids", "id")
	remap("times", "until")

	l.apply("not-null: id")
	require.EqualValues(t, 2, l.offenders(l.merge("ids")), "the manifest still says that no id is null")
	l.apply("freshness: {column: until, max-age: 1h}")
	require.ErrorContains(t, l.merge("times"), "no row has a until")

	l.apply("range: {column: id, min: 100}")
	require.NoError(t, l.merge("times"), "old rows are left alone if their column's mapping is")
}

func TestAFirstNameMappingJudgesOldFilesAgain(t *testing.T) {
	l := start(t, habits{omitsIDs: true})
	l.append("main", "eu", 1, 2)
	l.fork("dev")
	withoutID := strings.Replace(mapping, `{"field-id":1,"names":["id"]},`, "", 1)
	l.REST("dev").Update(tableName, stack.SetProperties(mappingProperty, withoutID)).OK()
	l.apply("not-null: id")
	require.EqualValues(t, 2, l.offenders(l.merge("dev")))
}

func TestTruncatedBoundsStillSpareACheckItsReading(t *testing.T) {
	l := start(t, habits{})
	l.append("main", "a value of over sixteen characters", 1)
	require.NoError(t, os.Remove(stack.LocalPath(l.dataFiles[0])))
	require.NoError(t, l.trial("not-null: region"))
}

// plainLake has db.t of some columns, written by iceberg-go.
func plainLake(t *testing.T, columns string) (*lake, *stack.Rows) {
	t.Parallel()
	l := &lake{Server: stack.New(t), t: t}
	l.REST("main").CreateNamespace("db")
	return l, l.Rows("main", tableName).Create(columns)
}

func deleteEqual(t *testing.T, rows *stack.Rows, id string) {
	require.NoError(t, rows.TryChange(func(loaded *table.Table, txn *table.Transaction) error {
		keys, err := table.SchemaToArrowSchema(iceberg.NewSchema(0, loaded.Schema().Field(0)), nil, true, false)
		require.NoError(t, err)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, keys, strings.NewReader(`[{"id":`+id+`}]`))
		require.NoError(t, err)
		batches := func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }
		return txn.CommitEqualityDeletes(t.Context(), []int{1}, batches, nil)
	}))
}

func TestChecksApplyEqualityDeletes(t *testing.T) {
	l, _ := plainLake(t, "id long, key string")
	l.Branch("etl", "main")
	etl := l.Rows("etl", tableName).Append(`{"id":1,"key":"a"},{"id":2},{"id":3}`)
	l.apply("not-null: key")
	deleteEqual(t, etl, "2")
	require.EqualValues(t, 1, l.offenders(l.merge("etl")))
	deleteEqual(t, etl, "3")
	etl.Append(`{"id":2,"key":"later than its delete"}`)
	require.NoError(t, l.merge("etl"))

	require.NoError(t, l.trial("row-count: {min: 2, max: 2}"))
}

func TestChecksReadPromotedTypes(t *testing.T) {
	l, main := plainLake(t, "id int, ratio float")
	main.Append(`{"id":-5,"ratio":0.1},{"id":7,"ratio":-2}`).Alter(func(u *table.UpdateSchema) {
		for name, wider := range map[string]iceberg.Type{"id": iceberg.Int64Type{}, "ratio": iceberg.Float64Type{}} {
			u.UpdateColumn([]string{name}, table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: wider, Valid: true}})
		}
	})
	main.Append(`{"id":4294967296,"ratio":0.1}`)
	deleteEqual(t, main, "7")
	for check, want := range map[string]int64{
		"range: {column: id, min: 0}":              1,
		"range: {column: id, min: 8, max: 100}":    2,
		"allowed-values: {column: id, values: -5}": 1,
		"range: {column: ratio, max: 0.1}":         1, // the float is a little more than the double
	} {
		require.Equal(t, want, l.offenders(l.trial(check)), check)
	}
}
