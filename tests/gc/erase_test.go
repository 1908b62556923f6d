package gc

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const person = "Zq7-forget-me"

// holders returns the files that have the person's bytes, also in a compressed block of Avro.
func (l *lake) holders() []string {
	return slices.DeleteFunc(l.Files(), func(path string) bool {
		data, err := os.ReadFile(path)
		require.NoError(l.t, err)
		for at := 0; at < len(data) && strings.HasSuffix(path, ".avro"); at++ {
			if at > 0 && at+200 > len(data) || at > 16 && !bytes.Contains(data[max(0, at-24):at], data[len(data)-16:]) {
				continue
			}
			if block, _ := io.ReadAll(flate.NewReader(bytes.NewReader(data[at:]))); bytes.Contains(block, []byte(person)) {
				return false
			}
		}
		return !bytes.Contains(data, []byte(person))
	})
}

func TestErasureReachesAPartitionsValue(t *testing.T) {
	l := start(t)
	people := l.Rows("main", "sales.people").Create("id long, part string").Append(fmt.Sprintf(`{"id":1,"part":"a"},{"id":2,"part":%q}`, person))
	// As Java does, a revert keeps a removed file's partition within the bounds of its manifest.
	people.Delete(2)
	for range 2 {
		_, err := l.API.Revert(t.Context(), client.RevertRequest{Commit: "main", Branch: "main"})
		require.NoError(t, err)
	}
	_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: "sales.people", Confirm: true})
	require.NoError(t, err)
	require.Empty(t, l.holders())
	people.Has(1)
	files, err := people.Load().Scan(table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("part"), "a"))).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Len(t, files, 1)
}

func TestErasureLeavesNoByteAndNoWayBack(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run("format "+version, func(t *testing.T) {
			l := start(t, "format-version", version, "write.parquet.compression-codec", "uncompressed")
			ctx, cached := t.Context(), l.Another()
			l.Rows("main", "sales.other").Create(columns).Append(`{"id":9}`)
			_, err := l.API.ApplyChecks(ctx, client.ChecksFile{YAML: "checks: [{name: ids, tables: sales.orders, range: {column: id, max: 99}, severity: quarantine}]"})
			require.NoError(t, err)
			etl := l.fork("etl").Append(fmt.Sprintf(`{"id":2,"key":%q},{"id":3},{"id":100,"key":%[1]q}`, person))
			l.merge("etl", "main")
			l.Tag("v1", "main")
			cached.Rows("v1", orders).Has(1, 2, 3)
			old := l.main.Load().MetadataLocation()
			_, err = l.API.Export(ctx, client.ExportRequest{ExportSettings: client.ExportSettings{Revision: "main", To: l.Config.Files.Warehouse + "/exports"}})
			require.NoError(t, err)
			l.REST("main").Update(orders, stack.Object{"action": "set-snapshot-ref", "ref-name": "audit", "type": "branch", "snapshot-id": l.main.Load().CurrentSnapshot().SnapshotID}).OK()
			l.main.Delete(2)
			require.Contains(t, string(l.Do(http.MethodGet, "/api/v1/check-runs", nil).Body), person)

			before := l.Files()
			listed, err := l.API.Erase(ctx, client.EraseRequest{Table: orders})
			require.NoError(t, err)
			var kinds []string
			for _, pin := range listed.Pins {
				kinds = append(kinds, pin.Kind)
			}
			require.Subset(t, kinds, []string{"branch", "tag", "history", "snapshot", "export", "quarantine", "samples"})
			require.Equal(t, before, l.Files())
			require.True(t, slices.ContainsFunc(l.holders(), func(path string) bool { return strings.HasSuffix(path, ".avro") }))

			_, err = l.API.Erase(ctx, client.EraseRequest{Table: orders, Confirm: true})
			require.NoError(t, err)
			require.Empty(t, l.holders())
			require.NotContains(t, string(l.Do(http.MethodGet, "/api/v1/check-runs", nil).Body), person)
			l.main.Has(1, 3)
			l.Rows("v1", "sales.other").Has(9)
			_, read := cached.Rows("v1", orders).TryLoad()
			_, restore := cached.API.Restore(ctx, client.RestoreRequest{Name: orders, From: "v1", Branch: "main"})
			_, reset := cached.API.Reset(ctx, client.ResetRequest{Branch: "main", To: "v1"})
			for _, err := range []error{read, restore, reset} {
				require.ErrorContains(t, err, "was erased")
			}
			require.Error(t, l.register("back", old).Err())
			l.isWhole()

			etl.Append(`{"id":4}`)
			l.main.Append(`{"id":5}`)
			l.REST("main").Update(orders, stack.SetProperties("owner", "ann")).OK()
			l.merge("etl", "main")
			l.age()
			l.main.Has(1, 3, 4, 5)
		})
	}
}

func TestErasureRefusesRowsThatAreOnlyHidden(t *testing.T) {
	l := start(t, "write.delete.mode", "merge-on-read")
	l.main.Append(`{"id":2},{"id":3}`).Delete(2)
	_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: orders, Confirm: true})
	require.ErrorContains(t, err, "must be rewritten first")
	l.Rows("main~1", orders).Has(1, 2, 3)
	l.Do(http.MethodPost, "/api/v1/erase", stack.Object{"table": "sales.none"}).Fails(http.StatusNotFound, "not_found", "does not exist")
}

func TestErasureReachesEarlierTablesOfTheName(t *testing.T) {
	l := start(t, "write.parquet.compression-codec", "uncompressed")
	l.main.Append(fmt.Sprintf(`{"id":2,"key":%q}`, person))
	l.Tag("v1", "main")
	l.Rows("main", "sales.next").Create(columns).Append(`{"id":1}`)
	l.REST("main").Rename(orders, "sales.backup")
	l.REST("main").Rename("sales.next", orders)
	erase := func(name string) (client.Erasure, error) {
		return l.API.Erase(t.Context(), client.EraseRequest{Table: name, Confirm: true})
	}
	_, err := erase(orders)
	require.NoError(t, err)
	l.Rows("main", "sales.backup").Has(1, 2)

	l.REST("main").Drop("sales.backup")
	erased, err := erase(orders)
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(erased.Pins, func(pin client.Pin) bool { return pin.Kind == "namesake" }))
	require.Empty(t, l.holders())
	l.main.Has(1)
	l.age()

	l.Thrift("main").Do("create_table", ms.Table{Database: "sales", Name: "old"})
	l.Thrift("main").Do("drop_table", "sales", "old", true)
	l.Rows("main", "sales.old").Create(columns)
	_, err = erase("sales.old")
	require.ErrorContains(t, err, "a Hive table had its name")
}

func TestErasureOfANameThatAMaterializedViewHadSparesAnotherTablesFiles(t *testing.T) {
	l := start(t)
	thrift := l.Thrift("main")
	thrift.Do("create_table", ms.Table{Database: "sales", Name: "v", Type: ms.VirtualView, Parameters: map[string]string{
		"presto_view": "true", "comment": "Presto Materialized View", "metadata_location": l.main.Load().MetadataLocation(),
	}})
	l.Tag("v1", "main")
	thrift.Do("drop_table", "sales", "v", false)
	l.Rows("main", "sales.v").Create(columns).Append(`{"id":5}`)

	_, err := l.API.Erase(t.Context(), client.EraseRequest{Table: "sales.v", Confirm: true})
	require.ErrorContains(t, err, "the old versions of sales.v are erased, but")
	l.Rows("main", "sales.v").Has(5)
	require.Len(t, l.filesWith(".parquet"), 2)
}
