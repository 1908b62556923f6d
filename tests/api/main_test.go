// Package api tests Tarn's own API through its Go client. Every exchange is checked against the description.
package api

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// start makes the test parallel, and starts a server with some empty tables in the namespace db.
func start(t *testing.T, tables ...string) (*stack.Server, *stack.REST) {
	t.Parallel()
	s := stack.Start(t, stack.Config{Wrap: validating(t)})
	main := s.REST("main")
	main.CreateNamespace("db")
	for _, name := range tables {
		main.CreateTable(name)
	}
	return s, main
}

// fork is start with a branch dev.
func fork(t *testing.T, tables ...string) (s *stack.Server, main, dev *stack.REST) {
	s, main = start(t, tables...)
	s.Branch("dev", "main")
	return s, main, s.REST("dev")
}

// touch changes a table without giving it a snapshot, whose files would have to exist.
func touch(rest *stack.REST, name, value string) {
	rest.Update(name, stack.SetProperties("touched", value)).OK()
}

func refused(t *testing.T, err error, errorType, text string) client.Error {
	t.Helper()
	refusal, ok := errors.AsType[*client.Error](err)
	require.True(t, ok, "not a refusal: %v", err)
	require.Equal(t, errorType, refusal.Type, refusal.Message)
	require.Contains(t, refusal.Message, text)
	return *refusal
}

func each[T, U any](items []T, part func(T) U) (parts []U) {
	for _, item := range items {
		parts = append(parts, part(item))
	}
	return parts
}

func tableNames(t *testing.T, s *stack.Server, revision, namespace string) []string {
	return each(stack.Collect(t, s.API.Tables(t.Context(), revision, namespace)), func(e client.Entry) string { return e.Name })
}

func summary(change client.Change) string { return change.Change + " " + change.Name }
