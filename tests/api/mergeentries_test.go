package api

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// setOnNamespace sets a property of db.
func setOnNamespace(rest *stack.REST, key, value string) {
	rest.Do(http.MethodPost, "/namespaces/db/properties", stack.Object{"updates": stack.Object{key: value}}).OK()
}

func namespaceProperties(rest *stack.REST) map[string]string {
	var namespace struct{ Properties map[string]string }
	rest.Do(http.MethodGet, "/namespaces/db", nil).Into(&namespace)
	return namespace.Properties
}

func replaceView(rest *stack.REST, name, sql string) {
	rest.Do(http.MethodPost, stack.ViewPath(name), stack.Object{"updates": []stack.Object{
		{"action": "add-view-version", "view-version": stack.ViewVersion(sql, "db")},
		{"action": "set-current-view-version", "view-version-id": -1},
	}}).OK()
}

// sqlOf returns the SQL of a view's newest version.
func sqlOf(rest *stack.REST, name string) string {
	var view struct {
		Metadata struct {
			Versions []struct{ Representations []struct{ SQL string } }
		}
	}
	rest.Do(http.MethodGet, stack.ViewPath(name), nil).Into(&view)
	return view.Metadata.Versions[len(view.Metadata.Versions)-1].Representations[0].SQL
}

func TestMergeOfARenameAndAChange(t *testing.T) {
	s, main, dev := fork(t, "db.a", "db.b", "db.c")
	dev.Rename("db.a", "db.a2")
	insert(t, s, "main", "db.a", 1)
	main.Rename("db.b", "db.b2")
	insert(t, s, "dev", "db.b", 2)
	merge(t, s, devIntoMain(client.MergeOptions{}))
	require.Equal(t, []string{"db.a2", "db.b2", "db.c"}, tableNames(t, s, "main", ""))
	require.Equal(t, []int{1}, idsIn(t, s, "db.a2"))
	require.Equal(t, []int{2}, idsIn(t, s, "db.b2"))

	dev.Rename("db.c", "db.ours")
	main.Rename("db.c", "db.theirs")
	_, err := s.API.Merge(t.Context(), devIntoMain(client.MergeOptions{}))
	refused(t, err, "conflict", "dev names it db.ours, and main names it db.theirs")
}

func TestNamespacesMergeByProperty(t *testing.T) {
	s, main, dev := fork(t)
	setOnNamespace(dev, "owner", "ann")
	setOnNamespace(main, "tier", "gold")
	merge(t, s, devIntoMain(client.MergeOptions{}))
	require.Subset(t, namespaceProperties(main), map[string]string{"owner": "ann", "tier": "gold"})

	dev.Do(http.MethodPost, "/namespaces/db/properties", stack.Object{"removals": []string{"owner"}}).OK()
	merge(t, s, devIntoMain(client.MergeOptions{}))
	require.NotContains(t, namespaceProperties(main), "owner")

	setOnNamespace(dev, "tier", "tin")
	_, err := s.API.Merge(t.Context(), devIntoMain(client.MergeOptions{}))
	refused(t, err, "conflict", "the property tier")
	merge(t, s, devIntoMain(client.MergeOptions{Take: map[string]client.Side{"db": client.Source}}))
	require.Equal(t, "tin", namespaceProperties(main)["tier"])
}

func TestViewsMergeWhole(t *testing.T) {
	s, main, dev := fork(t)
	dev.CreateView("db.v", "SELECT 1")
	merge(t, s, devIntoMain(client.MergeOptions{}))
	replaceView(dev, "db.v", "SELECT 2")
	main.Do(http.MethodPost, "/views/rename", stack.Object{"source": stack.Identifier("db.v"), "destination": stack.Identifier("db.w")}).OK()
	merge(t, s, devIntoMain(client.MergeOptions{}))
	require.Equal(t, "SELECT 2", sqlOf(main, "db.w"))

	replaceView(dev, "db.v", "SELECT 3")
	replaceView(main, "db.w", "SELECT 4")
	_, err := s.API.Merge(t.Context(), devIntoMain(client.MergeOptions{}))
	refused(t, err, "conflict", "both dev and main changed the view")
	merge(t, s, devIntoMain(client.MergeOptions{Take: map[string]client.Side{"db.v": client.Source}}))
	require.Equal(t, "SELECT 3", sqlOf(main, "db.v"))
}

func TestAViewThatNamesTheSourceBranchIsAConflict(t *testing.T) {
	s, _, dev := fork(t)
	naming := []string{
		"FROM sales.`t@dev`", `FROM "sales@dev".t`, "FROM `sales@DEV`.t", "FROM sales.`t@dev~1`", "FROM t@dev",
		"FROM sales__dev.t", "FROM `sales__dev` . t",
	}
	harmless := []string{
		"FROM sales.`t@dev2`", "FROM `sales@dev-2`.t", "FROM `sales@dev/x`.t", "FROM `sales@dev.2`.t", "FROM sales__dev2.t", "FROM dev.t",
		"FROM t WHERE mail = 'bob@dev.example.com'", "AS cost__dev FROM t",
	}
	sql := map[string]string{}
	for i, text := range append(harmless, naming...) {
		name := fmt.Sprint("db.v", i)
		dev.CreateView(name, "SELECT 1 "+text)
		sql[name] = text
	}
	_, err := s.API.Merge(t.Context(), devIntoMain(client.MergeOptions{}))
	take := map[string]client.Side{}
	require.ElementsMatch(t, naming, each(refused(t, err, "conflict", "names the branch dev").Conflicts, func(conflict client.Conflict) string {
		take[conflict.Name] = client.Source
		return sql[conflict.Name]
	}))
	_, err = s.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: "dev", Branch: "main"})
	refused(t, err, "conflict", "names the branch dev")
	require.Len(t, merge(t, s, devIntoMain(client.MergeOptions{Take: take})).Changes, len(sql))
}
