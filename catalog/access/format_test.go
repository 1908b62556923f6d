package access

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

func TestStoredRulesStillRead(t *testing.T) {
	stored := &rules{grants: map[string][]catalog.Grant{}}
	require.NoError(t, new(Service).add(stored, postgres.Rule{Kind: "role", Body: []byte(`{"name":"r","members":["etl"],"grants":[{"right":"merge","refs":"dev/*","namespaces":"a.b*"}]}`)}))
	require.NoError(t, new(Service).add(stored, postgres.Rule{Kind: "protection", Body: []byte(`{"refs":"main","exempt":[{"principal":"etl","namespaces":"a"}]}`)}))
	require.Equal(t, []catalog.Grant{{Right: catalog.Merge, Refs: "dev/*", Namespace: catalog.Name{"a", "b*"}}}, stored.grants["etl"])
	require.Equal(t, []catalog.Protection{{Refs: "main", Exempt: []catalog.Exemption{{Principal: "etl", Namespace: catalog.Name{"a"}}}}}, stored.enforced)
	require.ErrorContains(t, new(Service).add(stored, postgres.Rule{Kind: "later"}), "newer release")
}

func TestRulesCanBeChangedAtTheirLimit(t *testing.T) {
	full := &rules{roles: make([]Role, maxRules-1), protections: []Protection{{Refs: "main"}}}
	full.roles[0].Name = "old"
	for _, rule := range []any{Role{Name: "old"}, Protection{Refs: "main"}, checksFile{}} {
		require.True(t, full.haveRoomFor(rule))
	}
	require.False(t, full.haveRoomFor(Role{Name: "new"}))
	require.False(t, full.haveRoomFor(Protection{Refs: "new"}))
}
