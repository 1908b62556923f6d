package rest

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestErrorsHaveJavasTexts(t *testing.T) {
	s, main := shop(t)
	main.CreateView("sales.report", "SELECT 1")
	defer unchanged(t, s)()
	view := func(name string) object { return newTable(name, object{"view-version": stack.ViewVersion("SELECT 2")}) }
	const exists, viewsPath = "AlreadyExistsException", "/namespaces/sales/views"

	main.Do(post, tablesPath, newTable("orders", nil)).Fails(409, exists, "Table already exists: sales.orders")
	main.Do(post, tablesPath, newTable("report", nil)).Fails(409, exists, "View with same name already exists: sales.report")
	main.Do(post, viewsPath, view("orders")).Fails(409, exists, "Table with same name already exists: sales.orders")
	main.Do(post, viewsPath, view("report")).Fails(409, exists, "View already exists: sales.report")
	main.Do(post, "/namespaces", object{"namespace": []string{"sales"}}).Fails(409, exists, "Namespace already exists: sales")
	main.Do(post, "/tables/rename", move("sales.orders", "sales.report")).Fails(409, exists, "Cannot rename sales.orders to sales.report. View already exists")
	main.Do(post, "/tables/rename", move("sales.orders", "none.orders")).Fails(404, "NoSuchNamespaceException", "Namespace does not exist: none")
	main.Do(get, tablesPath+"/report", nil).Fails(404, "NoSuchTableException", "Table does not exist: sales.report")
	main.Do(get, viewsPath+"/orders", nil).Fails(404, "NoSuchViewException", "View does not exist: sales.orders")
	main.Do(del, "/namespaces/sales", nil).Fails(409, "NamespaceNotEmptyException", "is not empty")
	main.Do(post, ordersPath, stack.Commit{Requirements: []object{{"type": "assert-create"}}, Updates: []object{}}).
		Fails(409, "CommitFailedException", "Requirement failed: table already exists")
}

func TestFileLocationWithOneSlash(t *testing.T) {
	s, main := shop(t)
	location := "file:" + s.Config.Files.Warehouse + "/mine"
	created := table(main.Do(post, tablesPath, newTable("t", object{"location": location})))
	require.Equal(t, location, created.Folder())
	require.FileExists(t, strings.TrimPrefix(created.MetadataLocation, "file:"))
}

func TestDataPathsAreNotCheckedAtCommit(t *testing.T) {
	_, main := shop(t)
	commit := main.Load("sales.orders").NextAppend()
	commit.Snapshot.ManifestList = "/path/to/nowhere.avro"
	require.Equal(t, []int64{commit.Snapshot.ID}, table(main.Do(post, ordersPath, commit)).Lineage())
}

func TestRemovedMetadataFailsTheLoadThoughItWasCached(t *testing.T) {
	_, main := shop(t)
	location := main.Load("sales.orders").MetadataLocation
	require.NoError(t, os.Remove(stack.LocalPath(location)))
	main.Do(get, ordersPath, nil).Fails(404, "NotFoundException", "Failed to open input stream for file: "+location)
	main.Drop("sales.orders")
}

func TestNullSnapshotIDMeansThatTheRefMustNotExist(t *testing.T) {
	_, main := shop(t)
	empty := main.Load("sales.orders")
	first := main.Append("sales.orders")
	main.Do(post, ordersPath, empty.NextAppend()).Fails(409, "CommitFailedException", "Requirement failed")
	require.Equal(t, []int64{first}, main.Load("sales.orders").Lineage())
}

func TestStaleCountersAreRetryable(t *testing.T) {
	s, main := shop(t)
	main.CreateTable("sales.v3", "format-version", "3")
	main.Append("sales.v3")
	defer unchanged(t, s)()
	commit := main.Load("sales.v3").NextAppend()
	commit.Snapshot.SequenceNumber--
	main.Do(post, tablesPath+"/v3", commit).Fails(409, "CommitFailedException", "sequence number")
	commit = main.Load("sales.v3").NextAppend()
	*commit.Snapshot.FirstRowID--
	main.Do(post, tablesPath+"/v3", commit).Fails(409, "CommitFailedException", "first-row-id")
}

// A client deletes its files after a 4xx.
func TestRetryOfALandedCommitSucceeds(t *testing.T) {
	s, main := shop(t)
	items := main.CreateTable("sales.items")
	single := main.Load("sales.orders").NextAppend()
	both := stack.Transaction(table(main.Do(post, ordersPath, single)).NextAppend().To("sales.orders"), items.NextAppend().To("sales.items"))
	main.Do(post, "/transactions/commit", both).OK()
	main.Append("sales.orders")

	defer unchanged(t, s)()
	other := s.Another().REST("main")
	require.Contains(t, table(other.Do(post, ordersPath, single)).Lineage(), single.Snapshot.ID)
	other.Do(post, "/transactions/commit", both).OK()
	half := stack.Transaction(single.To("sales.orders"), main.Load("sales.items").NextAppend().To("sales.items"))
	other.Do(post, "/transactions/commit", half).Fails(500, "CommitStateUnknownException", "nothing was changed")
}

func TestRetryOfALandedCommitIsNotRefusedAfterARename(t *testing.T) {
	_, main := shop(t)
	orders := main.Load("sales.orders")
	landed, lost := orders.NextAppend(), orders.NextAppend()
	sameTable := object{"type": "assert-table-uuid", "uuid": orders.Metadata.UUID}
	landed.Requirements, lost.Requirements = append(landed.Requirements, sameTable), append(lost.Requirements, sameTable)
	main.Do(post, ordersPath, landed).OK()

	main.Rename("sales.orders", "sales.backup")
	main.Do(post, ordersPath, landed).Fails(500, "CommitStateUnknownException", "renamed to sales.backup")
	main.Do(post, ordersPath, lost).Fails(404, "NoSuchTableException", "sales.orders")
	main.CreateTable("sales.orders")
	main.Do(post, ordersPath, landed).Fails(500, "CommitStateUnknownException", "renamed to sales.backup")
	main.Do(post, ordersPath, lost).Fails(409, "CommitFailedException", "UUID")
}

func TestDuckDBEscapesThePrefixAndCommitsThroughTransactions(t *testing.T) {
	s, main := shop(t)
	s.Branch("team/dev", "main")
	commit := main.Load("sales.orders").NextAppend()
	main.Do(post, "/transactions/commit", stack.Transaction(commit.To("sales.orders@team/dev"))).OK()
	escaped := url.QueryEscape(s.REST("team/dev").Prefix)
	require.Equal(t, []int64{commit.Snapshot.ID}, table(s.Do(get, "/iceberg/v1/"+escaped+ordersPath, nil)).Lineage())
	require.Empty(t, main.Load("sales.orders").Lineage())
}

func TestTrinoFindsALocationOnEveryNamespace(t *testing.T) {
	s, main := shop(t)
	var namespace struct{ Properties map[string]string }
	main.Do(get, "/namespaces/sales", nil).Into(&namespace)
	require.Equal(t, "file://"+s.Config.Files.Warehouse+"/sales", namespace.Properties["location"])
}

func TestSparkFindsMetadataTablesAfterNoSuchTable(t *testing.T) {
	s, main := shop(t)
	s.Branch("dev", "main")
	for _, name := range []string{"sales.orders.snapshots", "sales.orders@dev.snapshots", "none.orders"} {
		main.Do(get, stack.TablePath(name), nil).Fails(404, "NoSuchTableException", "Table does not exist")
	}
}

func TestDbtSwapsTablesByTwoRenames(t *testing.T) {
	_, main := shop(t)
	old, built := main.Load("sales.orders"), main.CreateTable("sales.orders__dbt_tmp")
	main.Rename("sales.orders", "sales.orders__dbt_backup")
	main.Rename("sales.orders__dbt_tmp", "sales.orders")
	require.Equal(t, built, main.Load("sales.orders"))
	require.Equal(t, old, main.Load("sales.orders__dbt_backup"))
	require.NotEqual(t, built.Folder(), main.CreateTable("sales.orders__dbt_tmp").Folder(),
		"the next run must not write into the live table's folder")
}

func TestNamesAsPeopleTypeThem(t *testing.T) {
	s, main := shop(t)
	names := []string{"a b", "a+b", "a + b", "a.b", "100%", "%41", "a%2Fb", "a/b", "..", "a?b#c", "a:b;c", "'`\"\\", "注文", "Ünï", "v1", "tables"}
	everything := func(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }
	clients := []struct {
		version string
		escape  func(string) string
	}{
		{"Apache Iceberg 1.10.0 (commit 0000000)", url.QueryEscape},
		{"Apache Iceberg 1.12.0 (commit 0000000)", everything},
		{"PyIceberg 0.11.1", everything},
		{"0.14.1", url.PathEscape}, // iceberg-go
		{"", url.PathEscape},
	}
	uuids := map[string]string{}
	for _, name := range names {
		main.Do(post, "/namespaces", object{"namespace": []string{name, name}}).OK()
		path := "/namespaces/" + everything(name+"\x1f"+name) + "/tables"
		created := table(main.Do(post, path, newTable(name, nil)))
		require.Regexp(t, `^(/[A-Za-z0-9][A-Za-z0-9_-]*){3}$`, strings.TrimPrefix(stack.LocalPath(created.Folder()), s.Config.Files.Warehouse))
		require.Equal(t, []string{name}, list(main, path).names())
		require.Equal(t, [][]string{{name, name}}, list(main, "/namespaces?parent="+url.QueryEscape(name)).Namespaces)
		uuids[name] = created.Metadata.UUID
	}
	icebergGo := s.IcebergGo("main")
	for _, name := range names {
		for _, client := range clients {
			path := "/namespaces/" + client.escape(name) + "%1F" + client.escape(name) + "/tables/" + client.escape(name)
			require.Equal(t, uuids[name], table(main.Do(get, path, nil, "X-Client-Version", client.version)).Metadata.UUID, "%s %s", client.version, path)
		}
		if name != ".." && !strings.ContainsAny(name, "%/") { // iceberg-go itself refuses or garbles these
			loaded, err := icebergGo.LoadTable(t.Context(), []string{name, name, name})
			require.NoError(t, err, name)
			require.Equal(t, uuids[name], loaded.Metadata().TableUUID().String())
		}
	}
}

func TestPlusFromAnUnknownClientIsASpaceOnlyAsALastResort(t *testing.T) {
	_, main := shop(t)
	spaced := main.CreateTable("sales.a b")
	require.Equal(t, spaced, table(main.Do(get, tablesPath+"/a+b", nil)))
	main.Do(del, tablesPath+"/a+b", nil, "X-Client-Version", "0.14.1").Fails(404, "NoSuchTableException", "sales.a+b")
	plus := main.CreateTable("sales.a+b")
	require.Equal(t, plus, table(main.Do(get, tablesPath+"/a+b", nil)))
}

func TestNamesKeepTheirCaseAndMatchWithoutIt(t *testing.T) {
	_, main := shop(t)
	main.CreateNamespace("Finance")
	created := main.CreateTable("FINANCE.Οδός")
	require.Equal(t, created, main.Load("finance.ΟΔΌΣ"))
	require.Equal(t, []string{"Finance", "sales"}, list(main, "/namespaces").names())
	main.Do(post, tablesPath, newTable("ORDERS", nil)).Fails(409, "AlreadyExistsException", "sales.orders")
	main.Rename("sales.orders", "sales.Orders")
	require.Equal(t, []string{"Orders"}, list(main, tablesPath).names())
}

func TestIcebergGoWritesOnABranch(t *testing.T) {
	s, main := shop(t)
	s.Branch("team/dev", "main")
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	created, err := s.IcebergGo("team/dev").CreateTable(t.Context(), []string{"sales", "items"}, schema)
	require.NoError(t, err)
	stack.AppendRows(t, stack.AppendRows(t, created, `[{"id": 1}, {"id": 2}]`), `[{"id": 3}]`)

	loaded, err := s.IcebergGo("main").LoadTable(t.Context(), []string{"sales", "items@" + s.Head("team/dev").ID + "~1"})
	require.NoError(t, err)
	rows, err := loaded.Scan().ToArrowTable(t.Context())
	require.NoError(t, err)
	defer rows.Release()
	require.EqualValues(t, 2, rows.NumRows())
	require.Equal(t, []string{"orders"}, list(main, tablesPath).names())
}
