package access

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestBrowsingShowsOnlyWhatMayBeRead(t *testing.T) {
	l := start(t)
	l.admin.Branch("secret", "main")
	change(l.admin.REST("secret"), "sales.orders").OK()
	hidden := l.admin.Head("secret")
	post(l.admin, "merge", stack.Object{"source": "secret", "target": "main"}).OK()

	reader := l.as("reader", "read main sales")
	for _, path := range []string{"namespaces", "search?text=r", "search?text=id&in=columns"} {
		require.Contains(t, string(get(l.admin, path).OK().Body), `"hr"`)
		require.Contains(t, string(get(reader, path).OK().Body), `"sales"`)
		require.NotContains(t, string(get(reader, path).Body), `"hr"`)
	}
	for _, path := range []string{"table/snapshots?table=hr.pay", "table/partitions?table=hr.pay", "graph?rev=" + hidden.ID, "graph?not=secret", "merge/preview?source=secret&target=main"} {
		l.forbidden(get(reader, path), "lacks")
	}
	require.Contains(t, string(get(l.admin, "graph").Body), `"id":"`+hidden.ID)
	require.NotContains(t, string(get(reader, "graph").OK().Body), `"id":"`+hidden.ID)
}
