package rest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestNestedNamespaces(t *testing.T) {
	_, main := shop(t)
	main.CreateNamespace("a.b.c")
	main.CreateNamespace("ab")
	main.CreateTable("a.b.t")
	require.Equal(t, [][]string{{"a"}, {"ab"}, {"sales"}}, list(main, "/namespaces").Namespaces)
	require.Equal(t, [][]string{{"a", "b", "c"}}, list(main, "/namespaces?parent=a%1Fb").Namespaces)
	require.Empty(t, list(main, "/namespaces/a/tables").names())
	for _, path := range []string{"/namespaces?parent=none", "/namespaces/none", "/namespaces/none/tables", "/namespaces/none/views"} {
		main.Do(get, path, nil).Fails(404, "NoSuchNamespaceException", "none")
	}

	drop := func(name string) stack.Reply { return main.Do(del, stack.NamespacePath(name), nil) }
	drop("a.b.c").OK()
	drop("a.b").Fails(409, "NamespaceNotEmptyException", "a.b")
	main.Drop("a.b.t")
	drop("a").Fails(409, "NamespaceNotEmptyException", "a")
	drop("a.b").OK()
	drop("a").OK()
	require.Equal(t, []string{"ab", "sales"}, list(main, "/namespaces").names())
}

func TestNamespaceProperties(t *testing.T) {
	s, main := shop(t)
	location := s.Config.Files.Warehouse + "/custom"
	const path = "/namespaces/hr/properties"
	main.Do(post, "/namespaces", object{"namespace": []string{"hr"}, "properties": object{"old": "1", "kept": "\x00"}}).OK()
	reply := main.Do(post, path, object{"removals": []string{"old", "absent"}, "updates": object{"location": location}}).OK()
	require.JSONEq(t, `{"updated": ["location"], "removed": ["old"], "missing": ["absent"]}`, string(reply.Body))
	main.Do(post, path, object{"removals": []string{"k"}, "updates": object{"k": "v"}}).Fails(422, "UnprocessableEntityException", "[k]")

	var namespace struct{ Properties map[string]string }
	main.Do(get, "/namespaces/hr", nil).Into(&namespace)
	require.Equal(t, map[string]string{"kept": "\x00", "location": location}, namespace.Properties)
	require.Contains(t, main.CreateTable("hr.people").Metadata.Location, location+"/people-")
}

func TestPagesComeFromOneCommit(t *testing.T) {
	_, main := shop(t)
	main.CreateNamespace("p")
	names := []string{"a", "B b", "c", "d"}
	for _, name := range names {
		main.CreateNamespace("p." + name)
		main.CreateTable("p." + name)
		main.CreateView("p."+name+"v", "SELECT 1")
	}
	tokens := map[string]string{}
	for _, path := range []string{"/namespaces?parent=p&pageSize=2", "/namespaces/p/tables?pageSize=2"} {
		require.Equal(t, names, list(main, path).names(), "a client that sends no token cannot follow one")
		first := list(main, path+"&pageToken=")
		require.Equal(t, names[:2], first.names())
		tokens[path] = first.Next
	}
	main.Drop("p.c")
	main.CreateNamespace("p.e")
	for path, token := range tokens {
		second := list(main, path+"&pageToken="+token)
		require.Equal(t, names[2:], second.names())
		require.Empty(t, second.Next)
	}
	views := list(main, "/namespaces/p/views?pageSize=3&pageToken=")
	require.Equal(t, []string{"dv"}, list(main, "/namespaces/p/views?pageToken="+views.Next).names())
}

func TestConfigListsExactlyTheEndpointsThatWork(t *testing.T) {
	s, main := shop(t)
	main.CreateNamespace("empty")
	main.CreateView("sales.report", "SELECT 1")
	const namespace = "/namespaces/{namespace}"
	const table, view = namespace + "/tables/{table}", namespace + "/views/{view}"
	location := func(path string) object {
		var loaded loadedView
		main.Do(get, path, nil).Into(&loaded)
		return object{"name": "new", "metadata-location": loaded.MetadataLocation}
	}
	change := stack.Commit{Updates: []object{stack.SetProperties("a", "b")}}
	bodies := map[string]any{
		"/namespaces":                object{"namespace": []string{"new"}},
		namespace + "/properties":    object{},
		namespace + "/tables":        newTable("new", nil),
		namespace + "/views":         newTable("new", object{"view-version": stack.ViewVersion("SELECT 1")}),
		namespace + "/register":      location(ordersPath),
		namespace + "/register-view": location(reportPath),
		table:                        change,
		view:                         change,
		table + "/metrics":           object{"report-type": "scan-report"},
		"/tables/rename":             move("sales.orders", "sales.new"),
		"/views/rename":              move("sales.report", "sales.new"),
		"/transactions/commit":       stack.Transaction(change.To("sales.orders")),
	}
	paths := []string{ // with those of bodies, every path in the spec
		namespace, table + "/unregister", table + "/credentials", table + "/sign", table + "/plan", table + "/plan/{plan-id}",
		table + "/tasks", namespace + "/functions", namespace + "/functions/{function}",
	}
	for path := range bodies {
		paths = append(paths, path)
	}

	var working []string
	for i, path := range paths {
		in := "sales"
		if path == namespace {
			in = "empty"
		}
		for _, method := range []string{get, head, post, del} {
			on, body := "main", any(nil)
			if method == post || method == del {
				on, body = fmt.Sprint(method, i), bodies[path]
				s.Branch(on, "main")
			}
			filled := strings.NewReplacer("{namespace}", in, "{table}", "orders", "{view}", "report", "{plan-id}", "1", "{function}", "f").Replace(path)
			if reply := s.Do(method, "/iceberg/v1/"+on+filled, body); reply.Err() == nil {
				working = append(working, method+" /v1/{prefix}"+path)
			} else if method != head {
				require.Contains(t, string(reply.Body), "UnsupportedOperationException", "%s %s", method, path)
			}
		}
	}
	var config struct{ Endpoints []string }
	s.Do(get, "/iceberg/v1/config", nil).Into(&config)
	require.ElementsMatch(t, working, config.Endpoints)
}
