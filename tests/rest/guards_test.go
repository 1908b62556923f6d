package rest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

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

func TestGCIsOffInEveryTableThatIsServed(t *testing.T) {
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

// History needs the files too, and a ref can be made while an engine has the table cached.
func TestGCCannotBeTurnedOn(t *testing.T) {
	_, main := shop(t)
	created := main.CreateTable("sales.t", "gc.enabled", "true")
	require.Equal(t, "false", gc(created))
	require.Equal(t, "false", gc(table(main.Update("sales.t", stack.SetProperties("gc.enabled", "true")))))

	stored := foreignCopy(t, created.MetadataLocation, `"gc.enabled":"false"`, `"gc.enabled":"true"`)
	main.Drop("sales.t")
	require.Equal(t, "false", gc(table(register(main, "t", stored, false))))
	require.Equal(t, "false", gc(main.Load("sales.t")))
}

func TestSnapshotsExpireUnlessTheEngineWouldDeleteTheirFiles(t *testing.T) {
	s, main := shop(t)
	main.CreateTable("sales.t")
	first := main.Append("sales.t")
	main.Append("sales.t")
	s.Branch("other", "main")

	// One transaction of Java's can do both, and then deletes.
	check := unchanged(t, s)
	unset := object{"action": "remove-properties", "removals": []string{"gc.enabled"}}
	for _, turnOn := range []object{stack.SetProperties("gc.enabled", "true"), unset} {
		main.Update("sales.t", turnOn, expire(first)).Fails(400, "BadRequestException", "`tarn gc` expires snapshots")
	}
	check()

	require.Len(t, table(main.Update("sales.t", expire(first))).Metadata.Snapshots, 1)
	require.Len(t, main.Load("sales.t@other").Metadata.Snapshots, 2)
}

// Trino's remove_orphan_files clears out the location, whatever gc.enabled says.
func TestTheServedLocationHoldsNoFile(t *testing.T) {
	s, main := shop(t)
	folder := s.Config.Files.Warehouse + "/chosen"
	requireServedFrom := func(folder string, served stack.Table) {
		t.Helper()
		require.Equal(t, folder+"/tarn.empty", served.Metadata.Location)
		require.Equal(t, folder+"/data", served.Metadata.Properties["write.data.path"])
		require.Equal(t, folder+"/metadata", served.Metadata.Properties["write.metadata.path"])
		require.NoDirExists(t, stack.LocalPath(served.Metadata.Location))
	}
	requireServedFrom(folder, table(main.Do(post, tablesPath, newTable("t", object{"location": folder, "stage-create": true}))))
	created := table(main.Do(post, tablesPath, newTable("t", object{"location": folder})))
	requireServedFrom(folder, created)
	requireServedFrom(folder, table(main.Do(get, tablesPath+"/t?snapshots=refs", nil)))

	// A replace sends back what it was served.
	replaced := table(main.Update("sales.t",
		object{"action": "set-location", "location": created.Metadata.Location},
		object{"action": "set-properties", "updates": created.Metadata.Properties}))
	requireServedFrom(folder, replaced)
	shown, err := s.API.Table(t.Context(), "main", "sales.t")
	require.NoError(t, err)
	require.Equal(t, folder, shown.Location)
	require.NotContains(t, shown.Properties, "write.data.path")

	moved := table(main.Update("sales.t", object{"action": "set-location", "location": folder + "2"}))
	requireServedFrom(folder+"2", moved)
	own := table(main.Update("sales.t", stack.SetProperties("write.data.path", folder+"3")))
	require.Equal(t, folder+"3", own.Metadata.Properties["write.data.path"])
}

func TestALocationThatAClientHasWrittenToIsNotServedAgain(t *testing.T) {
	s, main := shop(t)
	main.CreateTable("sales.t")
	s.Branch("dev", "main")
	dev := s.REST("dev")

	for range 2 {
		loaded := dev.Load("sales.t")
		commit := loaded.NextAppend()
		commit.Snapshot.ManifestList = loaded.Metadata.Location + "/metadata/snap.avro"
		require.NoError(t, loaded.WriteList(commit.Snapshot))
		dev.Do(post, tablesPath+"/t", commit).OK()

		for _, client := range []*stack.REST{main, dev, s.Another().REST("main")} {
			require.NoDirExists(t, stack.LocalPath(client.Load("sales.t").Metadata.Location))
		}
	}
}

func TestATableThatIsMadeLikeAnotherGetsItsOwnFolder(t *testing.T) {
	_, main := shop(t)
	orders := main.Load("sales.orders")
	for name, request := range map[string]object{
		"a": {"properties": orders.Metadata.Properties},
		"b": {"properties": orders.Metadata.Properties, "location": orders.Metadata.Location},
	} {
		like := table(main.Do(post, tablesPath, newTable(name, request)))
		require.Contains(t, like.Metadata.Location, "/sales/"+name+"-")
		require.Contains(t, like.Metadata.Properties["write.data.path"], "/sales/"+name+"-")
		require.Contains(t, like.MetadataLocation, "/sales/"+name+"-")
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
