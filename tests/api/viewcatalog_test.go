package api

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func versionThrough(catalog, sql string) stack.Object {
	version := stack.ViewVersion(sql, "db")
	if catalog != "" {
		version["default-catalog"] = catalog
	}
	return version
}

func createThrough(rest *stack.REST, namespace, name, catalog, sql string, headers ...string) {
	body := stack.Object{"name": name, "schema": stack.Schema(), "view-version": versionThrough(catalog, sql), "properties": stack.Object{}}
	rest.Do(http.MethodPost, stack.NamespacePath(namespace)+"/views", body, headers...).OK()
}

func replaceThrough(rest *stack.REST, name, catalog, sql string) {
	rest.Do(http.MethodPost, stack.ViewPath(name), stack.Object{"updates": []stack.Object{
		{"action": "add-view-version", "view-version": versionThrough(catalog, sql)},
		{"action": "set-current-view-version", "view-version-id": -1},
	}}).OK()
}

func TestAViewThatWouldReadThroughABranchesCatalogIsAConflict(t *testing.T) {
	s, main, dev := fork(t, "db.t")
	var want []string
	for i, view := range []struct {
		catalog, from string
		conflicts     bool
	}{
		{"lake_dev", "t", true},
		{"lake_dev", "db.t", true},
		{"lake_dev", `"t$snapshots"`, true},
		{"", "lake_dev.db.t", true},
		{"", "`lake_dev` . /* a note */ `DB`.t.snapshots", true},
		{"spark_catalog", `(SELECT 'it\'s') x, lake_dev.db.t WHERE y = ''`, true},
		{"", "db.t", false},
		{"", "spark_catalog.db.t", false},
		{"", "t WHERE x = 'lake_dev.db.t' -- lake_dev.db.t", false},
		{"lake_dev", "postgres.public.users", false},
	} {
		name := fmt.Sprint("v", i)
		createThrough(dev, "db", name, view.catalog, "SELECT * FROM "+view.from)
		if view.conflicts {
			want = append(want, "db."+name)
		}
	}
	createThrough(main, "db@dev", "by_namespace", "lake", "SELECT * FROM t")
	createThrough(dev, "db", "by_use_branch", "", "SELECT * FROM lake.db.t", "Tarn-Catalog-Revision", "main")
	main.Do(http.MethodPost, stack.ViewPath("db@dev.v0"), stack.Object{"updates": []stack.Object{stack.SetProperties("a", "b")}}).OK()
	s.Branch("third", "dev")
	conflicts := func(source string) []string {
		_, err := s.API.Merge(t.Context(), client.MergeRequest{Source: source, Target: "main"})
		found := refused(t, err, "conflict", `set to dev, and finds its tables through the engine's catalog "lake_dev"`)
		return each(found.Conflicts, func(conflict client.Conflict) string { return conflict.Name })
	}
	for _, source := range []string{"dev", "third", s.Head("dev").ID} {
		require.Equal(t, want, conflicts(source))
	}

	for _, name := range want {
		replaceThrough(main, "db@dev"+name[len("db"):], "lake", "SELECT * FROM t")
	}
	require.Empty(t, merge(t, s, devIntoMain(client.MergeOptions{})).Notes)

	// Those views show that main's readers call their catalog lake.
	createThrough(dev, "db", "same_name", "lake", "SELECT * FROM db.t")
	merge(t, s, devIntoMain(client.MergeOptions{}))
}

func TestAViewThatNamesABranchIsAConflictFromAnySource(t *testing.T) {
	s, _, dev := fork(t, "db.t")
	dev.CreateView("db.v", `SELECT * FROM "db@dev".t`)
	s.Branch("third", "dev")
	for _, source := range []string{"third", s.Head("dev").ID} {
		_, err := s.API.Merge(t.Context(), client.MergeRequest{Source: source, Target: "main"})
		refused(t, err, "conflict", "names the branch dev")
	}
	_, err := s.API.Merge(t.Context(), devIntoMain(taking("db", client.Source)))
	refused(t, err, "conflict", "names the branch dev")
	require.Regexp(t, "names the branch dev", merge(t, s, devIntoMain(taking("db.v", client.Source))).Notes)
}
