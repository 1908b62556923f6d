package stack

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/access"
)

// Principal gives a principal a role of its own and returns a token. Each grant is RIGHT REFS NAMESPACES.
func (s *Server) Principal(name string, grants ...string) (token string) {
	s.tb.Helper()
	change := access.RoleChange{AddMembers: []string{name}}
	for _, grant := range grants {
		words := strings.Fields(grant)
		change.AddGrants = append(change.AddGrants, access.Grant{Right: words[0], Refs: words[1], Namespaces: words[2]})
	}
	_, err := s.Access.ChangeRole(s.tb.Context(), name, change)
	require.NoError(s.tb, err)
	_, token, err = s.Access.CreateToken(s.tb.Context(), name, "", 0)
	require.NoError(s.tb, err)
	return token
}
