package catalog

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestPartsFollowTheirEntry(t *testing.T) {
	c := newCatalog(t)
	write := func(steps ...func(context.Context, *Writer) error) (stored map[string]string) {
		_, err := c.Write(t.Context(), Server, versioning.Revision{}, func(ctx context.Context, w *Writer) error {
			for _, step := range steps {
				require.NoError(t, step(ctx, w))
			}
			return nil
		})
		require.NoError(t, err)
		reader, err := c.Read(t.Context(), Server, versioning.Revision{})
		require.NoError(t, err)
		stored = map[string]string{}
		for item, err := range reader.state.Scan(t.Context(), "", "") {
			require.NoError(t, err)
			stored[item.Key] = item.Value
		}
		return stored
	}
	put := func(entry Entry) func(context.Context, *Writer) error {
		return func(ctx context.Context, w *Writer) error { return w.Put(ctx, entry) }
	}
	edit := func(edits map[string]string) func(context.Context, *Writer) error {
		return func(ctx context.Context, w *Writer) error { return w.EditParts(ctx, "id", edits) }
	}
	remove := func(ctx context.Context, w *Writer) error {
		entry, err := w.ByID(ctx, "id")
		require.NoError(t, err)
		return w.Remove(ctx, entry)
	}
	table := Entry{ID: "id", Kind: Table, Name: Name{"d", "t"}, Format: "hive", Definition: []byte(`{}`)}
	empty := write(put(Entry{Kind: Namespace, Name: Name{"d"}}), put(Entry{ID: "f", Kind: Function, Name: Name{"d", "t"}, Format: "hive", Definition: []byte("{}")}))

	// These bytes are part of the stored format.
	whole := write(put(table), edit(map[string]string{"a": "1", "b": "2"}))
	require.Equal(t, map[string]string{
		"n\x00d":      "\x01" + `{"kind":"namespace","name":["d"]}`,
		"ef":          "\x01" + `{"kind":"function","name":["d","t"],"format":"hive","definition":{}}`,
		"ud\x01\x00t": "\x01" + `{"id":"f","kind":"function","name":["d","t"],"hive":true}`,
		"eid":         "\x01" + `{"kind":"table","name":["d","t"],"format":"hive","definition":{},"parts":"edf1fcc6e84194637877db5dafb294ea31dc9b676cfb999a63f8a13b7ff717e9"}`,
		"td\x01\x00t": "\x01" + `{"id":"id","kind":"table","name":["d","t"],"hive":true}`,
		"pid\x00a":    "1",
		"pid\x00b":    "2",
	}, whole)

	require.NotEqual(t, whole["eid"], write(edit(map[string]string{"a": "", "b": "3", "c": "4"}))["eid"])
	require.Equal(t, whole, write(edit(map[string]string{"c": "", "b": "2"}), edit(map[string]string{"a": "1"})))
	require.Equal(t, whole, write(remove, put(table)))
	require.Equal(t, empty, write(remove))
}

type idleCollector struct{ Collector }

func (idleCollector) NoteCommit(context.Context) {}

func newCatalog(t *testing.T) *Catalog {
	db, err := postgres.Open(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	store, err := versioning.Open(t.Context(), versioning.Stores{
		RefStore: db.Refs, ObjectStore: db.Objects, ReceiptStore: db.Receipts,
	}, versioning.Options{})
	require.NoError(t, err)
	noRules := func(context.Context) (Rules, error) { return Rules{}, nil }
	return New(store, &Hooks{Rules: noRules, Collector: idleCollector{}})
}
