// Package access tests authentication, roles and protection from outside.
package access

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/storage/postgres/pgtest"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// lake is a server with authentication, whose main has sales.orders and hr.pay.
type lake struct {
	*stack.Server
	t     *testing.T
	admin *stack.Client
}

func start(t *testing.T) *lake { return startWith(t, access.OIDC{}) }

func startWith(t *testing.T, provider access.OIDC) *lake {
	t.Parallel()
	l := &lake{Server: stack.Start(t, stack.Config{Access: access.Config{Required: true, OIDC: provider}}), t: t}
	l.admin = l.WithToken(l.Principal("admin", "admin * *"))
	for _, name := range []string{"sales.orders", "hr.pay"} {
		l.admin.REST("main").CreateNamespace(strings.Split(name, ".")[0])
		l.admin.REST("main").CreateTable(name)
	}
	return l
}

func (l *lake) as(name string, grants ...string) *stack.Client {
	return l.WithToken(l.Principal(name, grants...))
}

func (l *lake) protect(pattern string, exempt ...client.Exemption) {
	l.t.Helper()
	_, err := l.admin.API.Protect(l.t.Context(), client.Protection{Refs: pattern, Exempt: exempt})
	require.NoError(l.t, err)
}

func (l *lake) forbidden(reply stack.Reply, text string) {
	l.t.Helper()
	require.Equal(l.t, http.StatusForbidden, reply.Status, "%s", reply.Body)
	require.Contains(l.t, string(reply.Body), text)
}

func post(c *stack.Client, path string, body stack.Object) stack.Reply {
	return c.Do(http.MethodPost, "/api/v1/"+path, body)
}

func get(c *stack.Client, path string) stack.Reply { return c.Do(http.MethodGet, "/api/v1/"+path, nil) }

func change(rest *stack.REST, table string) stack.Reply {
	return rest.Update(table, stack.SetProperties("changed", rand.Text()))
}
