package rest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const deleteOldMetadata = "write.metadata.delete-after-commit.enabled"

func gc(table stack.Table) string { return table.Metadata.Properties["gc.enabled"] }

func expire(snapshot int64) object {
	return object{"action": "remove-snapshots", "snapshot-ids": []int64{snapshot}}
}

func TestDropDeletesNoFile(t *testing.T) {
	s, main := shop(t)
	for _, purge := range []string{"true", "True", "false"} { // PyIceberg sends True
		created, files := main.CreateTable("sales.t"), s.Files()
		main.Do(del, tablesPath+"/t?purgeRequested="+purge, nil).OK()
		require.Equal(t, 404, main.Do(head, tablesPath+"/t", nil).Status)
		require.Equal(t, files, s.Files())
		require.Equal(t, created, main.Load("sales.t@main~1"))
	}
}

func TestGCIsOffUnlessAskedFor(t *testing.T) {
	_, main := shop(t)
	orders := main.Load("sales.orders")
	require.Equal(t, "false", gc(orders))
	require.Equal(t, "false", gc(table(main.Update("sales.orders", object{"action": "remove-properties", "removals": []string{"gc.enabled"}}))))
	require.Equal(t, "false", gc(table(main.Do(post, tablesPath, newTable("t", object{"stage-create": true})))))

	foreign := foreignCopy(t, orders.MetadataLocation, `"gc.enabled":"false"`, `"`+deleteOldMetadata+`":"true"`)
	for _, served := range []stack.Table{table(register(main, "foreign", foreign, false)), main.Load("sales.foreign")} {
		require.Equal(t, "false", gc(served))
		require.NotContains(t, served.Metadata.Properties, deleteOldMetadata)
	}
}

func TestOwnGCIsHonouredOnlyWhileNoOtherRefHoldsTheTable(t *testing.T) {
	s, main := shop(t)
	s.Branch("earlier", "main")
	require.Equal(t, "true", gc(main.CreateTable("sales.t", "gc.enabled", "true")))
	first := main.Append("sales.t")
	main.Append("sales.t")
	require.Equal(t, "false", gc(main.Load("sales.t@main~0")), "history is never collected")
	etag := main.Do(get, tablesPath+"/t", nil).Header.Get("ETag")

	for _, kind := range []client.RefKind{client.Branch, client.Tag} {
		_, err := s.API.CreateRef(t.Context(), kind, client.NewRef{Name: "other"})
		require.NoError(t, err)
		if kind == client.Branch {
			s.REST("other").Rename("sales.t", "sales.renamed")
			require.Equal(t, "false", gc(s.REST("other").Load("sales.renamed")))
			s.REST("other").Update("sales.renamed", expire(first)).Fails(400, "BadRequestException", `branch "main" also holds`)
		}
		check := unchanged(t, s)
		require.Equal(t, "false", gc(table(main.Do(get, tablesPath+"/t", nil, "If-None-Match", etag))))
		main.Update("sales.t", expire(first)).Fails(400, "BadRequestException", string(kind)+` "other" also holds`)
		main.Do(post, "/transactions/commit", stack.Transaction(stack.Commit{Updates: []object{expire(first)}}.To("sales.t"))).
			Fails(400, "BadRequestException", "also holds")
		check()
		require.Equal(t, "false", gc(table(main.Update("sales.t", stack.SetProperties("held-by", string(kind))))))
		_, err = s.API.DeleteRef(t.Context(), kind, "other")
		require.NoError(t, err)
	}

	expired := table(main.Update("sales.t", expire(first)))
	require.Equal(t, "true", gc(expired))
	require.Len(t, expired.Metadata.Snapshots, 1)
}

func TestTablesRegisteredFromOneFileGuardEachOther(t *testing.T) {
	_, main := shop(t)
	main.CreateTable("sales.t", "gc.enabled", "true")
	first := main.Append("sales.t")
	main.Append("sales.t")
	require.Equal(t, "false", gc(table(register(main, "twin", main.Load("sales.t").MetadataLocation, false))))
	for _, name := range []string{"sales.t", "sales.twin"} {
		require.Equal(t, "false", gc(main.Load(name)))
		main.Update(name, expire(first)).Fails(400, "BadRequestException", "registered from the same metadata")
	}
}

// PyIceberg deletes old metadata files itself when it sees the property.
func TestDeleteAfterCommitIsIgnored(t *testing.T) {
	_, main := shop(t)
	created := main.CreateTable("sales.t", deleteOldMetadata, "true", "write.metadata.previous-versions-max", "1")
	require.NotContains(t, created.Metadata.Properties, deleteOldMetadata)
	require.NotContains(t, table(main.Update("sales.t", stack.SetProperties(deleteOldMetadata, "true"))).Metadata.Properties, deleteOldMetadata)
	main.Append("sales.t")
	main.Append("sales.t")
	stored, err := os.ReadFile(stack.LocalPath(created.MetadataLocation))
	require.NoError(t, err)
	require.NotContains(t, string(stored), deleteOldMetadata)
}
