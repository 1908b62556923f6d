package hive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
)

// Iceberg deletes its files after any exception but a MetaException, and after one that reports a conflict.
func TestTheRetryOfALandedPointerIsNeverRefused(t *testing.T) {
	l := start(t)
	l.REST("main").CreateTable("sales.t")
	l.Branch("dev", "main")
	dev, rest := &engine{l.Thrift("dev"), t}, l.REST("dev")
	var id int64
	sent, loser := next(t, dev.table("t"), appending(&id)), next(t, dev.table("t"), appending(&id))
	dev.Do("alter_table", "sales", "t", sent)
	created := next(t, dev.table("t"), appending(&id))
	created.Name = "u"
	dev.Do("create_table", created)
	keepsFiles := func() {
		t.Helper()
		for _, message := range []string{
			dev.Throws(ms.Meta, "alter_table", "sales", "t", sent), dev.Throws(ms.Meta, "create_table", created),
		} {
			require.Contains(t, message, "keep its files")
			require.NotContains(t, message, stale)
		}
	}

	_, err := l.API.Reset(t.Context(), client.ResetRequest{Branch: "dev", To: "main"})
	require.NoError(t, err)
	rest.Append("sales.t")
	rest.CreateTable("sales.u")
	keepsFiles()
	require.Contains(t, dev.Throws(ms.Meta, "alter_table", "sales", "t", loser), stale)
	rest.Drop("sales.t")
	keepsFiles()
	_, err = l.API.DeleteRef(t.Context(), client.Branch, "dev")
	require.NoError(t, err)
	keepsFiles()
}
