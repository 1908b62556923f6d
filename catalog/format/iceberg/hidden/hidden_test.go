package hidden

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

func TestABranchIsForOnePrincipalAndIsSweptOnceAbandoned(t *testing.T) {
	storage, err := files.Open(t.Context(), files.Config{Warehouse: t.TempDir()})
	require.NoError(t, err)
	now := time.Now()
	store := New(storage, "trino", func() time.Time { return now })
	abandoned := store.Create("orders")
	now = now.Add(Lifetime + time.Minute)
	running := store.Create("orders")
	opens := func(branch Branch, caller catalog.Caller) bool {
		revision, err := versioning.ParseRevision(branch.Name)
		require.NoError(t, err)
		_, err = store.Open(caller, catalog.Address{Revision: revision, Name: catalog.Name{Namespace, "t"}})
		return err == nil
	}
	as := func(name string) catalog.Caller { return catalog.Caller{Principal: &catalog.Principal{Name: name}} }

	require.True(t, opens(running, as("trino")))
	require.False(t, opens(running, as("other")))
	require.False(t, opens(running, catalog.Caller{}))
	require.False(t, opens(abandoned, as("trino")))

	for _, branch := range []Branch{abandoned, running} {
		require.NoError(t, storage.Write(t.Context(), branch.Folder()+"/t/data/rows", []byte("x")))
	}
	require.NoError(t, store.Sweep(t.Context()))
	for branch, stays := range map[string]bool{abandoned.Folder(): false, running.Folder(): true} {
		exists, err := storage.Exists(t.Context(), branch)
		require.NoError(t, err)
		require.Equal(t, stays, exists)
	}
}
