package stack

import (
	"context"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
)

// Context is for a test that calls a service directly.
func (s *Server) Context() context.Context { return s.tb.Context() }

// Principal gives a principal a role of its own and returns a token. Each grant is RIGHT REFS NAMESPACES.
func (s *Server) Principal(name string, grants ...string) (token string) {
	s.tb.Helper()
	change := access.RoleChange{AddMembers: []string{name}}
	for _, grant := range grants {
		words := strings.Fields(grant)
		change.AddGrants = append(change.AddGrants, access.Grant{Right: words[0], Refs: words[1], Namespaces: words[2]})
	}
	_, err := s.Access.ChangeRole(s.Context(), catalog.Server, name, change)
	require.NoError(s.tb, err)
	_, token, err = s.Access.CreateToken(s.Context(), catalog.Server, name, "", 0)
	require.NoError(s.tb, err)
	return token
}
