package rest

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestStagedCreate(t *testing.T) {
	s, main := shop(t)
	before, check := s.Head("main").ID, unchanged(t, s)
	staged := table(main.Do(post, tablesPath, newTable("t", object{"stage-create": true})))
	check()
	require.Empty(t, staged.MetadataLocation)
	require.NoDirExists(t, stack.LocalPath(staged.Metadata.Location), "Trino wants a new table's location empty")
	require.DirExists(t, stack.LocalPath(staged.Folder())+"/metadata", "DuckDB does not make it")
	require.Equal(t, 404, main.Do(head, tablesPath+"/t", nil).Status)

	creation := func() stack.Commit {
		commit := staged.NextAppend()
		commit.Requirements = []object{{"type": "assert-create"}}
		commit.Updates = append([]object{
			{"action": "assign-uuid", "uuid": staged.Metadata.UUID},
			{"action": "add-schema", "schema": stack.Schema()},
			{"action": "set-current-schema", "schema-id": -1},
			{"action": "set-location", "location": staged.Metadata.Location},
		}, commit.Updates...)
		return commit
	}
	commit := creation()
	created := table(main.Do(post, tablesPath+"/t", commit))
	require.Equal(t, created, main.Load("sales.t"))
	require.Equal(t, staged.Metadata.UUID, created.Metadata.UUID)
	require.Equal(t, []int64{commit.Snapshot.ID}, created.Lineage())
	require.Equal(t, "false", created.Metadata.Properties["gc.enabled"])
	require.Equal(t, []string{before}, s.Head("main").Parents)

	defer unchanged(t, s)()
	main.Do(post, tablesPath+"/t", commit).OK()
	main.Do(post, tablesPath+"/t", creation()).Fails(409, "CommitFailedException", "table already exists")
	main.Do(post, "/namespaces/none/tables/t", creation()).Fails(404, "NoSuchNamespaceException", "none")
	main.Do(post, tablesPath, newTable("t", object{"stage-create": true})).Fails(409, "AlreadyExistsException", "sales.t")
}

func register(rest *stack.REST, name, location string, overwrite bool) stack.Reply {
	return rest.Do(post, "/namespaces/sales/register", object{"name": name, "metadata-location": location, "overwrite": overwrite})
}

func TestUnregisterAndRegister(t *testing.T) {
	s, main := shop(t)
	empty, other := main.Load("sales.orders"), main.CreateTable("sales.other")
	main.Append("sales.orders")
	last, files := main.Load("sales.orders"), s.Files()

	require.Equal(t, last, table(main.Do(post, ordersPath+"/unregister", nil)))
	main.Do(post, ordersPath+"/unregister", nil).Fails(404, "NoSuchTableException", "sales.orders")
	require.Equal(t, last, table(register(main, "back", last.MetadataLocation, false)))
	register(main, "back", empty.MetadataLocation, false).Fails(409, "AlreadyExistsException", "Table already exists: sales.back")
	for _, replacement := range []stack.Table{empty, other} {
		register(main, "back", replacement.MetadataLocation, true).OK()
		require.Equal(t, replacement, main.Load("sales.back"))
	}
	require.Equal(t, files, s.Files())

	main.Append("sales.back")
	require.Equal(t, other, main.Load("sales.other"), "two tables registered from one file are two tables")
}

func TestRenameMovesNoFile(t *testing.T) {
	s, main := shop(t)
	main.CreateNamespace("archive")
	before, files := main.Load("sales.orders"), s.Files()
	main.Rename("sales.orders", "archive.old")
	require.Equal(t, before, main.Load("archive.old"))
	require.Empty(t, list(main, tablesPath).names())
	require.Equal(t, files, s.Files())
	main.Do(post, "/tables/rename", move("sales.orders", "sales.x")).Fails(404, "NoSuchTableException", "sales.orders")
	main.Do(post, "/views/rename", move("archive.old", "sales.x")).Fails(404, "NoSuchViewException", "archive.old")
}

func TestTransactionIsOneCommitOrNone(t *testing.T) {
	s, main := shop(t)
	stale := main.CreateTable("sales.items").NextAppend().To("sales.items")
	main.Append("sales.items")
	orders := main.Load("sales.orders").NextAppend().To("sales.orders")
	before, check := s.Head("main").ID, unchanged(t, s)
	commit := func(second stack.Commit) stack.Reply {
		return main.Do(post, "/transactions/commit", stack.Transaction(orders, second))
	}

	commit(stale).Fails(409, "CommitFailedException", "Requirement failed")
	commit(stale.To("sales.none")).Fails(404, "NoSuchTableException", "sales.none")
	commit(stack.Commit{Updates: []object{{"action": "set-location", "location": t.TempDir()}}}.To("sales.items")).
		Fails(403, "ForbiddenException", "outside the warehouse")
	commit(main.Load("sales.orders").NextAppend().To("sales.orders")).Fails(409, "CommitFailedException", "Requirement failed")
	check()

	require.Equal(t, 204, commit(main.Load("sales.items").NextAppend().To("sales.items")).Status)
	require.Equal(t, []string{before}, s.Head("main").Parents)
	require.Equal(t, "Change 2 tables\n\nAppend to sales.orders\nAppend to sales.items", s.Head("main").Message)
	require.Len(t, main.Load("sales.orders").Lineage(), 1)
	require.Len(t, main.Load("sales.items").Lineage(), 2)
}

func TestCommitThatChangesNothingMakesNoCommit(t *testing.T) {
	s, main := shop(t)
	defer unchanged(t, s)()
	require.Equal(t, main.Load("sales.orders"), table(main.Do(post, ordersPath, `{"requirements": [], "updates": []}`)))
}

func TestCommitRecordsTheAuthorAndTheEngine(t *testing.T) {
	s, main := shop(t)
	commit := main.Load("sales.orders").NextAppend()
	commit.Snapshot.Summary["spark.app.id"] = "local-1"
	main.Do(post, ordersPath, commit, "Tarn-Author", "etl").OK()
	made := s.Head("main")
	require.Equal(t, "etl", made.Author)
	require.Equal(t, "Append to sales.orders", made.Message)
	require.Equal(t, map[string]string{"spark.app.id": "local-1"}, made.Meta)
}

func TestEveryFormatKeepsItsSnapshotsUnlessOnlyRefsAreAskedFor(t *testing.T) {
	_, main := shop(t)
	for _, version := range []string{"1", "2", "3"} {
		name := "sales.v" + version
		main.CreateTable(name, "format-version", version)
		first, second, third := main.Append(name), main.Append(name), main.Append(name)
		main.Update(name, object{"action": "set-snapshot-ref", "ref-name": "audit", "type": "tag", "snapshot-id": first}).OK()

		referenced := table(main.Do(get, stack.TablePath(name)+"?snapshots=refs", nil)).Metadata.Snapshots
		require.Len(t, referenced, 2)
		require.Equal(t, []int64{first, third}, []int64{referenced[0].ID, referenced[1].ID})
		// Trino's DELETE walks the ancestors.
		require.Equal(t, []int64{third, second, first}, table(main.Do(get, stack.TablePath(name)+"?snapshots=all", nil)).Lineage())
	}
}

func TestETag(t *testing.T) {
	s, main := shop(t)
	tag := main.Do(post, ordersPath, main.Load("sales.orders").NextAppend()).OK().Header.Get("ETag")
	require.NotEmpty(t, tag)
	for _, known := range []string{tag, "W/" + tag, `"other", ` + tag} {
		reply := main.Do(get, ordersPath, nil, "If-None-Match", known)
		require.Equal(t, 304, reply.Status)
		require.Equal(t, tag, reply.Header.Get("ETag"))
	}
	require.Equal(t, 304, s.Another().REST("main").Do(get, ordersPath, nil, "If-None-Match", tag).Status)
	require.Equal(t, 200, main.Do(get, ordersPath+"?snapshots=refs", nil, "If-None-Match", tag).Status)
	main.Append("sales.orders")
	require.Equal(t, 200, main.Do(get, ordersPath, nil, "If-None-Match", tag).Status)
}

func TestGzippedMetadata(t *testing.T) {
	s, main := shop(t)
	main.CreateTable("sales.zipped", "write.metadata.compression-codec", "gzip")
	main.Append("sales.zipped")
	loaded := s.Another().REST("main").Load("sales.zipped")
	require.Regexp(t, `/00001-[0-9a-f-]+\.gz\.metadata\.json$`, loaded.MetadataLocation)

	file, err := os.Open(stack.LocalPath(loaded.MetadataLocation))
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	var stored stack.Table
	require.NoError(t, json.NewDecoder(text).Decode(&stored.Metadata))
	require.Equal(t, loaded.AsStored().Metadata, stored.Metadata)

	oldStyle := filepath.Join(s.Config.Files.Warehouse, "v1.metadata.json.gz")
	require.NoError(t, os.Link(file.Name(), oldStyle))
	require.Equal(t, loaded.Lineage(), table(register(main, "copy", oldStyle, false)).Lineage())
}

func TestMetadataPathInsideTheWarehouse(t *testing.T) {
	s, main := shop(t)
	folder := s.Config.Files.Warehouse + "/elsewhere/"
	require.True(t, strings.HasPrefix(main.CreateTable("sales.t", "write.metadata.path", folder).MetadataLocation, folder+"00000-"))
}

// foreignCopy writes a copy of a metadata file with one text replaced, as another catalog might have.
func foreignCopy(t *testing.T, location, old, replacement string) string {
	data, err := os.ReadFile(stack.LocalPath(location))
	require.NoError(t, err)
	require.Contains(t, string(data), old)
	file, err := os.CreateTemp(filepath.Dir(stack.LocalPath(location)), "*.metadata.json")
	require.NoError(t, err)
	defer file.Close()
	_, err = file.WriteString(strings.Replace(string(data), old, replacement, 1))
	require.NoError(t, err)
	return file.Name()
}
