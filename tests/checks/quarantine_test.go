package checks

import (
	"bytes"
	"os"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro/ocf"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	side      = "sales.orders_quarantine"
	twoSieves = keys + ", severity: quarantine\nname: amounts, tables: sales.orders, range: {column: amount, min: 0}, severity: quarantine"
)

func TestQuarantineMovesOffendersAndMergesTheRest(t *testing.T) {
	for _, shape := range [][2]string{{"1", plainColumns}, {"2", plainColumns + ", part string"}, {"3", plainColumns + ", part string"}} {
		t.Run("format "+shape[0], func(t *testing.T) {
			t.Parallel()
			l := startWith(t, stack.Config{}, twoSieves, shape[1], "format-version", shape[0])
			l.etl.Append(`{"id":2,"key":"b","part":"x"},{"id":3,"part":"x","amount":-1},{"id":4,"key":"d","amount":-1,"part":"y"}`).Append(`{"id":5,"key":"e"}`)
			first := l.merge("etl")
			require.Equal(t, "quarantined", first.Checks.Outcome)
			require.Len(t, first.Changes, 2)
			l.main.Has(1, 2, 5)
			offenders := l.Rows("main", side)
			require.Equal(t, []string{"3 keys " + first.Checks.ID, "4 amounts " + first.Checks.ID}, offenders.Read("id", "tarn_check", "tarn_run"))
			l.etl.Has(1, 2, 3, 4, 5)
			requireMetrics(t, l.main, offenders)

			// No offender arrives with a later merge, nor is it quarantined twice.
			l.main.Append(`{"id":6,"key":"f"}`)
			l.etl.Alter(func(u *table.UpdateSchema) {
				u.AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil)
			})
			l.etl.Append(`{"id":7,"note":"late"},{"id":8,"key":"h"}`)
			second := l.merge("etl")
			l.main.Has(1, 2, 5, 6, 8)
			require.Equal(t, []string{"3 NULL", "4 NULL", "7 late"}, offenders.Read("id", "note"))

			l.Branch("undone", "main")
			_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: second.Commit.ID, Branch: "undone"})
			require.NoError(t, err)
			l.Rows("undone", orders).Has(1, 2, 5, 6)
			l.Rows("undone", side).Has(3, 4)

			_, err = l.API.Merge(t.Context(), client.MergeRequest{Source: "main", Target: "etl"})
			require.NoError(t, err)
			l.etl.Has(1, 2, 5, 6, 8)
			l.etl.Append(`{"id":9,"key":"i"}`)
			l.merge("etl")
			l.main.Has(1, 2, 5, 6, 8, 9)
			offenders.Has(3, 4, 7)
		})
	}
}

// requireMetrics looks for the maps without which PyIceberg cannot list a table's entries.
func requireMetrics(t *testing.T, tables ...*stack.Rows) {
	for _, rows := range tables {
		manifests, err := rows.Load().CurrentSnapshot().Manifests(io.LocalFS{})
		require.NoError(t, err)
		for _, m := range manifests {
			data, err := os.ReadFile(stack.LocalPath(m.FilePath()))
			require.NoError(t, err)
			reader, err := ocf.NewReader(bytes.NewReader(data))
			require.NoError(t, err)
			var entry map[string]any
			require.NoError(t, reader.Decode(&entry))
			require.NotNil(t, entry["data_file"].(map[string]any)["column_sizes"])
		}
	}
}

func TestQuarantineOfANewTableAndOfAWholeFile(t *testing.T) {
	l := start(t, "name: keys, tables: sales, except: sales.*_quarantine, not-null: key, severity: quarantine")
	l.Rows("etl", "sales.new").Create(plainColumns).Append(`{"id":1,"key":"a"},{"id":2}`)
	l.etl.Append(`{"id":3}`)
	l.merge("etl")
	l.Rows("main", "sales.new").Has(1)
	l.Rows("main", "sales.new_quarantine").Has(2)
	l.main.Has(1)
	l.Rows("main", side).Has(3)

	l.apply("name: keys, tables: sales, not-null: key, severity: quarantine")
	l.Branch("edit", "main")
	l.Rows("edit", side).Append(`{"id":4}`)
	l.stopped("edit", "it is a quarantine itself")
}

func TestQuarantineBesideAWarningAboutOldRows(t *testing.T) {
	l := start(t, keys+", severity: quarantine\nname: notes, tables: sales.orders, not-null: note, severity: warn")
	l.etl.Alter(func(u *table.UpdateSchema) {
		u.AddColumn([]string{"note"}, iceberg.PrimitiveTypes.String, "", false, nil)
	})
	l.etl.Append(`{"id":2},{"id":3,"key":"c"}`)
	l.merge("etl")
	l.main.Has(1, 3)

	_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: "main", Branch: "main"})
	require.NoError(t, err)
	_, err = l.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "etl", Branch: "main"})
	require.ErrorContains(t, err, "revert that revert")
}

func TestQuarantineRefuses(t *testing.T) {
	l := start(t, keys+", severity: quarantine, threshold: 1")
	l.etl.Append(`{"id":2},{"id":3}`)
	l.stopped("etl", "the threshold is 1")

	l.fork("rewrite").Delete(1).Append(`{"id":4}`)
	l.stopped("rewrite", "cannot be quarantined, because the merge also removes rows, and without a key")

	l.fork("taken").Append(`{"id":5}`)
	l.Rows("main", side).Create(plainColumns)
	l.stopped("taken", "is not this table's quarantine")
}
