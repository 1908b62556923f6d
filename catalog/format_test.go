package catalog

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// Existing catalogs hold these bytes. A change to them needs a new entryFormat.
func TestStoredFormat(t *testing.T) {
	entries := []Entry{
		{Kind: Namespace, Name: Name{"Sales"}, Properties: map[string]string{"owner": "R&D", "a": "1"}},
		{Kind: Namespace, Name: Name{"Sales", "ΕΛΛΑΣ"}},
		{Kind: Table, ID: "id1", Name: Name{"Sales", "ΕΛΛΑΣ", "Big.Orders"}, Format: "iceberg", MetadataLocation: "s3://b/1.json", IsForeign: true},
		{Kind: View, ID: "id2", Name: Name{"Sales", "Report"}, Format: "iceberg", MetadataLocation: "s3://b/2.json"},
	}
	want := map[string]string{
		"n\x00sales":                        "\x01" + `{"kind":"namespace","name":["Sales"],"properties":{"a":"1","owner":"R\u0026D"}}`,
		"nsales\x01\x00ελλασ":               "\x01" + `{"kind":"namespace","name":["Sales","ΕΛΛΑΣ"]}`,
		"eid1":                              "\x01" + `{"kind":"table","name":["Sales","ΕΛΛΑΣ","Big.Orders"],"format":"iceberg","metadata":"s3://b/1.json","borrowed":true}`,
		"tsales\x01ελλασ\x01\x00big.orders": "\x01" + `{"id":"id1","kind":"table","name":["Sales","ΕΛΛΑΣ","Big.Orders"]}`,
		"eid2":                              "\x01" + `{"kind":"view","name":["Sales","Report"],"format":"iceberg","metadata":"s3://b/2.json"}`,
		"tsales\x01\x00report":              "\x01" + `{"id":"id2","kind":"view","name":["Sales","Report"]}`,
	}

	ctx := t.Context()
	c := newCatalog(t)
	commit, err := c.Write(ctx, Server, versioning.Revision{}, func(ctx context.Context, w *Writer) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			err = w.Put(ctx, entries[i])
		}
		return err
	})
	require.NoError(t, err)
	reader, err := c.ReadCommit(ctx, commit.ID)
	require.NoError(t, err)

	stored := map[string]string{}
	for item, err := range reader.state.Scan(ctx, "", "") {
		require.NoError(t, err)
		stored[item.Key] = item.Value
	}
	require.Equal(t, want, stored)
	for _, entry := range entries {
		read, err := reader.Get(ctx, entry.Kind, entry.Name)
		require.NoError(t, err)
		require.Equal(t, entry, *read)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	_, err := decodeEntry("eid", "\x02{}")
	require.ErrorContains(t, err, "newer release")
	require.Equal(t, Internal, KindOf(err))
}
