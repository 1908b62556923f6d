package stack

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
)

// IcebergGo returns iceberg-go's REST catalog on a revision.
func (c *Client) IcebergGo(revision string) *rest.Catalog {
	c.tb.Helper()
	tables, err := rest.NewCatalog(c.tb.Context(), "tarn", c.URL+"/iceberg",
		rest.WithWarehouseLocation(revision), rest.WithCustomTransport(c.http.Transport))
	require.NoError(c.tb, err)
	return tables
}

// AppendRows writes rows, a JSON array of objects, as Parquet. It returns the table after the commit.
func AppendRows(tb testing.TB, to *table.Table, rows string) *table.Table {
	tb.Helper()
	schema, err := table.SchemaToArrowSchema(to.Schema(), nil, true, false)
	require.NoError(tb, err)
	data, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{strings.TrimSpace(rows)})
	require.NoError(tb, err)
	defer data.Release()
	after, err := to.AppendTable(tb.Context(), data, data.NumRows(), nil)
	require.NoError(tb, err)
	return after
}
