package checks

import (
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// startParted has main and dev rewrite one file, in which the row 2 has no key. Main deletes 3, and dev 4.
func startParted(t *testing.T, checks string, properties ...string) (*lake, *stack.Rows) {
	t.Parallel()
	l := startWith(t, stack.Config{}, checks, plainColumns, properties...)
	l.main.Append(`{"id":2},{"id":3,"key":"c"},{"id":4,"key":"d"},{"id":5,"key":"e"}`)
	dev := l.fork("dev").Delete(4)
	l.main.Delete(3)
	return l, dev
}

func TestOffendersThatARewriteOnlyCarriesAlongPass(t *testing.T) {
	l, dev := startParted(t, keys, "tarn.merge.key", "id")
	dev.Delete(5).Append(`{"id":5},{"id":6,"key":"f"}`)
	result := l.stopped("dev", "in 1 of 2 rows, key is NULL")
	require.Equal(t, "5", *result.Samples[0]["id"])
	dev.Delete(5)
	l.merge("dev")
	l.main.Has(1, 2, 6)

	l.main.Append(`{"id":8},{"id":9,"key":"i"}`)
	l.apply(keys + ", direct: true")
	l.main.Delete(9).Has(1, 2, 6, 8)
}

func TestQuarantineOfARowMerge(t *testing.T) {
	for _, way := range [][2]string{{"1", "copy-on-write"}, {"2", "merge-on-read"}, {"3", "copy-on-write"}, {"3", "merge-on-read"}} {
		t.Run("format "+way[0]+" "+way[1], func(t *testing.T) {
			l, dev := startParted(t, keys+", severity: quarantine", "format-version", way[0], "write.delete.mode", way[1], "tarn.merge.key", "id")
			dev.Delete(5).Append(`{"id":5,"key":"new"},{"id":6},{"id":7,"key":"g"}`)
			first := l.merge("dev")
			require.Equal(t, "quarantined", first.Checks.Outcome)
			require.Nil(t, first.Changes[0].MergedRows, "it would count the offender")
			require.Equal(t, []string{"1 a", "2 NULL", "5 new", "7 g"}, l.main.Read("id", "key"))
			require.Equal(t, "true", l.main.Load().CurrentSnapshot().Summary.Properties["tarn.by-rows"])
			merged, streamed := l.main.Load(), "2" // 5 and 7, and not the offender
			if way[0] == "3" {
				streamed = "1" // the merge rewrites the appended file, so that 5 keeps its row id and is an update
			}
			inserts := merged.SnapshotByID(*merged.CurrentSnapshot().ParentSnapshotID).Summary
			require.Equal(t, table.OpAppend, inserts.Operation)
			require.Equal(t, streamed, inserts.Properties["added-records"])
			offenders := l.Rows("main", side)
			offenders.Has(6)

			if way[0] == "3" { // without a key, only its row id pairs the updated row
				l.Branch("keyless", "main")
				l.REST("keyless").Update(orders, stack.SetProperties("tarn.merge.key", "")).OK()
				diff := stack.Collect(t, l.API.Diff(t.Context(), client.DiffQuery{From: "main~1", To: "keyless", Table: orders}))
				require.Equal(t, &client.RowCounts{Added: 1, Removed: 1, Changed: 1}, diff[0].Data.Rows)
			}

			l.Branch("undone", "main")
			_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: first.Commit.ID, Branch: "undone"})
			require.NoError(t, err)
			require.Equal(t, []string{"1 a", "2 NULL", "4 d", "5 e"}, l.Rows("undone", orders).Read("id", "key"))

			dev.Delete(7).Append(`{"id":8,"key":"h"}`) // from the file that has the offender
			require.Equal(t, "passed", l.merge("dev").Checks.Outcome)
			l.main.Has(1, 2, 5, 8)
			offenders.Has(6)

			_, err = l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "dev"})
			require.NoError(t, err)
			dev.Has(1, 2, 5, 8)

			dev.Delete(5).Append(`{"id":5}`)
			l.stopped("dev", "keys is broken by the update of 1 row, which the table would lose")
		})
	}
}

func TestQuarantineKnowsAFieldOfAStructThatIsTheKey(t *testing.T) {
	l := start(t, "name: numbered, not-null: ref.no, tables: sales.refs, severity: quarantine")
	l.Rows("main", "sales.refs").Create("id long", "tarn.merge.key", "ref").Alter(func(u *table.UpdateSchema) {
		number := iceberg.NestedField{ID: 1, Name: "no", Type: iceberg.PrimitiveTypes.Int64}
		u.AddColumn([]string{"ref"}, &iceberg.StructType{FieldList: []iceberg.NestedField{number}}, "", false, nil)
	}).Append(`{"id":1,"ref":{"no":1}}`)
	l.Branch("dev", "main")
	l.Rows("dev", "sales.refs").Delete(1).Append(`{"id":1,"ref":{"no":null}}`)
	_, err := l.API.Merge(t.Context(), client.MergeRequest{Source: "dev", Target: "main"})
	failure(t, err, "may be broken by updates of their keys")
}

func TestQuarantineKeepsOldOffendersOfTheFileThatItSplits(t *testing.T) {
	l := start(t, keys+", severity: quarantine")
	l.main.Append(`{"id":2},{"id":3,"key":"c"}`)
	l.fork("dev").Delete(2).Delete(3).Append(`{"id":2},{"id":4},{"id":5,"key":"e"}`)
	request := client.MergeRequest{Source: "dev", Target: "main"}
	request.Key = map[string][]string{orders: {"key"}}
	_, err := l.API.Merge(t.Context(), request)
	failure(t, err, "may be broken by updates of their keys")

	request.Key[orders] = []string{"id"}
	_, err = l.API.Merge(t.Context(), request)
	require.NoError(t, err)
	l.main.Has(1, 2, 5)
	l.Rows("main", side).Has(4)
}
