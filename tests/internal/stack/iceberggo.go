package stack

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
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
	data, err := arrowTable(to, rows)
	require.NoError(tb, err)
	defer data.Release()
	after, err := to.AppendTable(tb.Context(), data, data.NumRows(), nil)
	require.NoError(tb, err)
	return after
}

func arrowTable(of *table.Table, rows string) (arrow.Table, error) {
	schema, err := table.SchemaToArrowSchema(of.Schema(), nil, true, false)
	if err != nil {
		return nil, err
	}
	return array.TableFromJSON(memory.DefaultAllocator, schema, []string{strings.TrimSpace(rows)})
}

// WriteFile writes a local file, and makes its folders.
func WriteFile(location string, data []byte) error {
	path := LocalPath(location)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}

// WriteList writes the manifest list of a format 2 snapshot that adds manifests to its parent's.
func (t Table) WriteList(snapshot *Snapshot, manifests ...iceberg.ManifestFile) error {
	for _, parent := range t.Metadata.Snapshots {
		if snapshot.Parent != nil && parent.ID == *snapshot.Parent {
			data, err := os.ReadFile(LocalPath(parent.ManifestList))
			if err != nil {
				return err
			}
			earlier, err := iceberg.ReadManifestList(bytes.NewReader(data))
			if err != nil {
				return err
			}
			manifests = append(manifests, earlier...)
		}
	}
	var list bytes.Buffer
	err := iceberg.WriteManifestList(2, &list, snapshot.ID, snapshot.Parent, &snapshot.SequenceNumber, 0, manifests)
	return errors.Join(err, WriteFile(snapshot.ManifestList, list.Bytes()))
}
