package gc

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// refreshed returns the metadata of a table, since dropped, that has the person and the summary of Trino's refresh.
func (l *lake) refreshed(name, sources string, startedAt time.Time) string {
	folder := stack.Ask[ms.Database](l.Thrift("main"), "get_database", "sales").Location + "/" + name + "-" + strings.ReplaceAll(uuid.NewString(), "-", "")
	_, err := l.IcebergGo("main").CreateTable(l.t.Context(), []string{"sales", name}, l.main.Load().Schema(), catalog.WithLocation(folder))
	require.NoError(l.t, err)
	storage := l.Rows("main", "sales."+name)
	file := storage.Write(fmt.Sprintf(`{"id":2,"key":%q}`, person))
	summary := iceberg.Properties{"dependsOnTables": sources, "trino-query-start-time": startedAt.UTC().Format(time.RFC3339Nano)}
	require.NoError(l.t, storage.TryChange(func(_ *table.Table, txn *table.Transaction) error {
		return txn.AddDataFiles(l.t.Context(), []iceberg.DataFile{file}, summary)
	}))
	defer l.REST("main").Drop("sales." + name)
	return storage.Load().MetadataLocation()
}

func TestAnErasureEmptiesTheMaterializedViewsOfItsTable(t *testing.T) {
	l := start(t)
	thrift := l.Thrift("main")
	create := func(name, query, sources string) {
		thrift.Do("create_table", ms.Table{Database: "sales", Name: name, Type: ms.VirtualView, OriginalText: query, Parameters: map[string]string{
			"comment": "Presto Materialized View", "metadata_location": l.refreshed(name, sources, time.Now()),
		}})
	}
	thrift.Do("create_table", ms.Table{Database: "sales", Name: "plain", Type: ms.VirtualView, OriginalText: "select * from rest.sales.Orders"})
	create("unnamed", "select * from sales.plain", "UNKNOWN")
	create("named", "", "sales.other=1,sales__dev.orders=2")
	create("above", "select * from sales.named", "sales.named$materialized_view_storage=3")
	l.Tag("v1", "main")
	l.age() // so that only the views have their files
	stored := func(database string) string {
		served := stack.Ask[ms.Table](thrift, "get_table", database, "named").Parameters["metadata_location"]
		text, err := os.ReadFile(stack.LocalPath(served))
		require.NoError(t, err)
		return string(text)
	}
	require.Contains(t, stored("sales@v1"), "dependsOnTables")

	// The table itself no longer has the row.
	for range 2 {
		_, err := l.API.Erase(t.Context(), erasing(orders, "key"))
		require.NoError(t, err)
		require.Empty(t, l.traces())
		require.NotContains(t, stored("sales@v1"), "dependsOnTables")
	}
	l.isWhole()
	named := stack.Ask[ms.Table](thrift, "get_table", "sales", "named")
	thrift.Do("alter_table", "sales", "named", named)
	require.Empty(t, stack.Collect(t, l.API.Diff(t.Context(), client.DiffQuery{From: "v1", To: "main"})))

	named.Parameters["metadata_location"] = l.refreshed("next", "sales.orders=2", time.Now())
	refusal := thrift.Throws(ms.InvalidOperation, "alter_table", "sales", "named", named)
	require.Contains(t, refusal, "while this refresh ran")
	named.Parameters["metadata_location"] = l.refreshed("next", "sales.orders=2", l.Config.Now())
	thrift.Do("alter_table", "sales", "named", named)

	create("apart", "select sales.orders from hr.people", "hr.people=1,salesmen.orders=2")
	create("elsewhere", "select * from postgres.sales.old_orders", "UNKNOWN")
	plan, err := l.API.Erase(t.Context(), client.EraseRequest{Table: orders})
	require.NoError(t, err)
	var views []string
	for _, pin := range plan.Pins {
		if pin.Kind == "view" {
			views = append(views, pin.Name)
		}
	}
	require.ElementsMatch(t, []string{"sales.above", "sales.named", "sales.unnamed"}, views)
}
