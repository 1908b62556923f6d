package rest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const reportPath = "/namespaces/sales/views/report"

type loadedView struct {
	MetadataLocation string `json:"metadata-location"`
	Metadata         struct {
		UUID     string `json:"view-uuid"`
		Location string
		Versions []struct {
			DefaultNamespace []string `json:"default-namespace"`
			Representations  []struct{ SQL string }
		}
	}
}

func view(reply stack.Reply) (loaded loadedView) {
	reply.Into(&loaded)
	return loaded
}

func newVersion(sql string, defaultNamespace ...string) []object {
	return []object{
		{"action": "add-view-version", "view-version": stack.ViewVersion(sql, defaultNamespace...)},
		{"action": "set-current-view-version", "view-version-id": -1},
	}
}

func TestViewsAreVersionedLikeTables(t *testing.T) {
	s, main := shop(t)
	main.CreateView("sales.report", "SELECT 1")
	first := view(main.Do(get, reportPath, nil))
	s.Branch("dev", "main")
	dev := s.REST("dev")
	require.Equal(t, []string{"report"}, list(dev, "/namespaces/sales/views").names())
	require.Equal(t, []string{"orders"}, list(dev, tablesPath).names())

	// Trino gives a view a new location each time it replaces it.
	location := first.Metadata.Location + "-2"
	replace := stack.Commit{
		Requirements: []object{{"type": "assert-view-uuid", "uuid": first.Metadata.UUID}},
		Updates:      append(newVersion("SELECT 2", "sales"), object{"action": "set-location", "location": location}),
	}
	second := view(dev.Do(post, reportPath, replace))
	require.Equal(t, "SELECT 2", second.Metadata.Versions[1].Representations[0].SQL)
	require.Contains(t, second.MetadataLocation, location+"/metadata/")
	replace.Requirements[0]["uuid"] = "00000000-0000-0000-0000-000000000000"
	dev.Do(post, reportPath, replace).Fails(409, "CommitFailedException", "Requirement failed")

	dev.Do(post, "/views/rename", move("sales.report", "sales.summary")).OK()
	require.Equal(t, second, view(dev.Do(get, stack.ViewPath("sales.summary"), nil)))
	dev.Do(del, tablesPath+"/summary", nil).Fails(404, "NoSuchTableException", "sales.summary")
	dev.Do(del, stack.ViewPath("sales.summary"), nil).OK()
	require.Equal(t, 404, dev.Do(head, stack.ViewPath("sales.summary"), nil).Status)
	require.Equal(t, first, view(main.Do(get, reportPath, nil)))
}

func TestViewStoresNoRevisionInItsDefaultNamespace(t *testing.T) {
	s, main := shop(t)
	s.Branch("dev", "main")
	main.CreateView("sales@dev.report", "SELECT * FROM orders")
	stored := view(main.Do(post, reportPath+"@dev", stack.Commit{Updates: newVersion("SELECT id FROM orders", "sales@dev")}))
	require.Len(t, stored.Metadata.Versions, 2)
	for _, version := range stored.Metadata.Versions {
		require.Equal(t, []string{"sales"}, version.DefaultNamespace)
	}
	for name, want := range map[string]string{"sales@dev.report": "sales@dev", "sales.report@dev": "sales"} {
		require.Equal(t, []string{want}, view(main.Do(get, stack.ViewPath(name), nil)).Metadata.Versions[1].DefaultNamespace)
	}
	foreign := foreignCopy(t, stored.MetadataLocation, `["sales"]`, `["sales@dev"]`)
	main.Do(post, "/namespaces/sales/register-view", object{"name": "v", "metadata-location": foreign}).
		Fails(400, "BadRequestException", "sales@dev")
}

func TestRegisterView(t *testing.T) {
	s, main := shop(t)
	main.CreateView("sales.report", "SELECT 1")
	original := view(main.Do(get, reportPath, nil))
	registerView := func(name, location string) stack.Reply {
		return main.Do(post, "/namespaces/sales/register-view", object{"name": name, "metadata-location": location})
	}
	main.Do(del, reportPath, nil).OK()
	require.Equal(t, original, view(registerView("report", original.MetadataLocation)))

	defer unchanged(t, s)()
	orders := main.Load("sales.orders").MetadataLocation
	registerView("report", original.MetadataLocation).Fails(409, "AlreadyExistsException", "View already exists")
	registerView("v", orders).Fails(400, "BadRequestException", orders)
	register(main, "t", original.MetadataLocation, false).Fails(400, "BadRequestException", original.MetadataLocation)
	register(main, "report", orders, true).Fails(409, "AlreadyExistsException", "View with same name")
}
