package exports

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	ms "github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestDeletingKeepsWhatOtherExportsAndReadersNeed(t *testing.T) {
	l := start(t)
	l.create("orders", true)
	l.insert("orders", "1/eu", "2/us")
	first := l.export()
	require.ErrorContains(t, l.delete(first, false), "would read as empty without it")

	l.insert("orders", "3/eu")
	second := l.export()
	data := len(l.Files()) - len(l.exported())
	require.NoError(t, l.delete(first, false))
	l.sees("orders", "1/eu", "2/us", "3/eu")
	require.ElementsMatch(t, []string{
		stack.LocalPath(first.Directory) + "/sales/orders/manifests/region=us/manifest",
		stack.LocalPath(second.Directory) + "/sales/orders/manifests/region=eu/manifest", stack.LocalPath(second.DDL),
	}, l.exported())
	require.ErrorContains(t, l.delete(first, false), "there is no export")

	require.NoError(t, l.delete(second, true))
	l.athena.Throws(ms.NoSuchObject, "get_table", "sales", "orders")
	require.Empty(t, l.exported())
	require.Empty(t, l.exports())
	require.Len(t, l.Files(), data)
}

func TestATableThatIsGoneIsDroppedFromTheRegistry(t *testing.T) {
	l := start(t)
	for _, name := range []string{"old", "other"} {
		l.create(name, false)
	}
	l.insert("old", "1/eu")
	l.export()
	l.REST("main").Rename("sales.old", "sales.new")
	l.export(func(r *client.ExportRequest) { r.Tables = []string{"sales.new"} })
	l.sees("old", "1/eu")

	export := l.export(func(r *client.ExportRequest) { r.Exclude = []string{"sales.other"} })
	require.Equal(t, []string{"sales.old was dropped, as the commit has no table sales.old."}, export.Notes)
	require.ElementsMatch(t, []string{"new", "other"}, stack.Ask[[]string](l.athena, "get_all_tables", "sales"))
	l.sees("new", "1/eu")
}

func TestSomeoneElsesTableStopsTheWholeExport(t *testing.T) {
	l := start(t)
	l.create("a", false)
	l.export()
	l.insert("a", "1/eu")
	l.create("b", false)
	l.athena.Do("create_table", ms.Table{Database: "sales", Name: "b", Storage: ms.Storage{Columns: []ms.Column{{Name: "mine", Type: "int"}}}})
	l.refused("cannot export sales.b")
	l.sees("a")
	require.Equal(t, "mine", l.registered("b").Storage.Columns[0].Name)
	l.refused("cannot export 2 tables", func(r *client.ExportRequest) { r.To += "2" })
}

func TestATableDoesNotTakeAnothersPlace(t *testing.T) {
	l := start(t)
	l.create("orders", false)
	l.REST("main").CreateNamespace("other")
	l.REST("main").CreateTable("other.orders")
	only := func(namespace string) func(*client.ExportRequest) {
		return func(r *client.ExportRequest) { r.Namespaces, r.Database = []string{namespace}, "sales" }
	}
	l.export(only("sales"))
	l.refused("other.orders would take the place of sales.orders", only("other"))
}

func TestARefusalOfAnUnchangedTableSwitchesNoOther(t *testing.T) {
	l := start(t)
	for _, name := range []string{"changed", "taken"} {
		l.create(name, false)
		l.insert(name, "1/eu")
	}
	l.export()
	foreign := l.registered("taken")
	delete(foreign.Parameters, "tarn.export.destination")
	l.athena.Do("alter_table", "sales", "taken", foreign)
	l.insert("changed", "2/eu")
	l.refused("sales.taken")
	l.sees("changed", "1/eu")
}

func TestFailedTriesAtOneCommitDoNotPileUp(t *testing.T) {
	l := start(t)
	l.create("orders", true)
	l.insert("orders", "1/eu")
	l.export()
	l.insert("orders", "2/eu")
	for range 3 {
		reached, cut := l.gate.Hold("alter_table", 0)
		go func() { <-reached; cut() }()
		l.refused("not all tables were switched")
	}
	require.Len(t, l.exports(), 2)
	l.sees("orders", "1/eu", "2/eu")
}

func TestAnInterruptedSwitchLosesNothing(t *testing.T) {
	l := start(t)
	l.create("orders", true)
	l.insert("orders", "1/eu", "2/us")
	first := l.export()
	l.insert("orders", "3/eu")

	reached, cut := l.gate.Hold("alter_", 0)
	second := l.export(background)
	<-reached
	running, err := l.API.ExportByID(t.Context(), second.ID)
	require.NoError(t, err)
	require.Equal(t, client.ExportRunning, running.State)
	require.Equal(t, client.ExportProgress{Stage: "registering", TotalTables: 1, InspectedFiles: 1}, *running.Progress)
	l.Jobs.Stop()
	cut()
	l.sees("orders", "1/eu", "2/us")

	l.Server = l.Another()
	require.Equal(t, client.ExportFailed, l.exports()[0].State)
	for _, export := range []client.Export{first, second} {
		require.True(t, client.IsConflict(l.delete(export, false)), "either could be in use")
	}
	third := l.export()
	require.Zero(t, third.Tables[0].WrittenManifests)
	require.NoError(t, l.delete(first, false))
	require.Len(t, l.exports(), 1)
	l.sees("orders", "1/eu", "2/us", "3/eu")
}

func TestDeletingARunningExportStopsIt(t *testing.T) {
	l := start(t)
	l.create("orders", false)
	reached, cut := l.gate.Hold("get_table", 0)
	defer cut()
	running := l.export(background)
	<-reached
	require.NoError(t, l.delete(running, false))
	require.Empty(t, l.exports())
	require.Empty(t, l.exported())
}

func TestExportsAreListedInPages(t *testing.T) {
	l := start(t)
	first, second := l.export(unregistered), l.export(unregistered, func(r *client.ExportRequest) { r.To += "/elsewhere" })
	var page client.ExportPage
	l.Do(http.MethodGet, "/api/v1/exports?limit=1", nil).Into(&page)
	require.Equal(t, second.ID, page.Exports[0].ID)
	token := page.NextPageToken
	page = client.ExportPage{}
	l.Do(http.MethodGet, "/api/v1/exports?limit=1&page_token="+token, nil).Into(&page)
	require.Equal(t, []any{first.ID, ""}, []any{page.Exports[0].ID, page.NextPageToken})
	require.Len(t, stack.Collect(t, l.API.Exports(t.Context(), stack.LocalPath(l.to)+"/")), 1)
}

func TestBadRequestsAreRefusedAndLeaveNothing(t *testing.T) {
	l := start(t)
	l.create("orders", false)
	l.REST("main").CreateNamespace("other")
	l.REST("main").CreateTable("other.orders")
	l.REST("main").CreateView("sales.v", "select 1")
	l.Tag("v1", "main")
	warehouse := l.Config.Files.Warehouse
	type request = client.ExportRequest
	for text, change := range map[string]func(*request){
		"needs a revision":             func(r *request) { r.Revision = "" },
		"nope":                         func(r *request) { r.Revision = "nope" },
		"needs a location":             func(r *request) { r.To = "" },
		"--allow-location":             func(r *request) { r.To = t.TempDir() },
		".. segment":                   func(r *request) { r.To = warehouse + "/a/../hive" },
		"control character":            func(r *request) { r.To += "\nx" },
		"files of Hive tables":         func(r *request) { r.To = warehouse + "/hive/main/sales.db/t" },
		"neither an absolute path":     func(r *request) { r.To = "exports" },
		"invalid kind":                 func(r *request) { r.Kind = "delta" },
		"needs a Glue database":        func(r *request) { r.Kind = client.IcebergExport },
		"takes no metastore":           func(r *request) { r.GlueDatabase = "x" },
		"invalid database":             func(r *request) { r.Database = "{ns}" },
		"would both be exported":       func(r *request) { r.Database = "one" },
		"Table does not exist":         func(r *request) { r.Tables = []string{"sales.nope"} },
		"Namespace does not exist":     func(r *request) { r.Namespaces = []string{"nope"} },
		"sales.ordrs to exclude":       func(r *request) { r.Exclude = []string{"sales.ordrs"} },
		"directory of one export":      func(r *request) { r.To += "/0123456789ab-abcdefgh/x" },
		"takes no revision":            func(r *request) { r.Tables = []string{"sales.orders@v1"} },
		"one of the views":             func(r *request) { r.Tables = []string{"sales.v"} },
		"only for an export that foll": func(r *request) { r.Keep = 2 },
		"only a branch changes":        func(r *request) { r.Revision, r.Follow = "v1", true },
		"between a second and a year":  func(r *request) { r.IntervalSeconds, r.Follow = 1<<62, true },
	} {
		l.refused(text, change)
	}
	require.Empty(t, l.exports())
	l.refused("invalid metastore address", func(r *request) { r.HMS = "nowhere" })
	require.Empty(t, l.exported())
}
