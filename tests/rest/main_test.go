// Package rest tests the Iceberg REST protocol as clients speak it.
package rest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	get, head, post, del = http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete

	tablesPath = "/namespaces/sales/tables"
	ordersPath = tablesPath + "/orders"
)

type object = stack.Object

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop starts a server with the empty table sales.orders on main, and makes the test parallel.
func shop(t *testing.T) (*stack.Server, *stack.REST) {
	t.Parallel()
	s := stack.New(t)
	main := s.REST("main")
	main.CreateNamespace("sales")
	main.CreateTable("sales.orders")
	return s, main
}

// unchanged notes main's head and the warehouse's files, and returns the check that they still stand.
func unchanged(t *testing.T, s *stack.Server) func() {
	commit, files := s.Head("main").ID, s.Files()
	return func() {
		t.Helper()
		require.Equal(t, commit, s.Head("main").ID)
		require.Equal(t, files, s.Files())
	}
}

func newTable(name string, more object) object {
	body := object{"name": name, "schema": stack.Schema()}
	for key, value := range more {
		body[key] = value
	}
	return body
}

func move(from, to string) object {
	return object{"source": stack.Identifier(from), "destination": stack.Identifier(to)}
}

func table(reply stack.Reply) (loaded stack.Table) {
	reply.Into(&loaded)
	return loaded
}

type listing struct {
	Namespaces  [][]string
	Identifiers []struct {
		Namespace []string
		Name      string
	}
	Next string `json:"next-page-token"`
}

func list(rest *stack.REST, path string) (page listing) {
	rest.Do(get, path, nil).Into(&page)
	return page
}

// names returns the last part of everything listed.
func (l listing) names() (names []string) {
	for _, namespace := range l.Namespaces {
		names = append(names, namespace[len(namespace)-1])
	}
	for _, id := range l.Identifiers {
		names = append(names, id.Name)
	}
	return names
}
