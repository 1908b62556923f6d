package catalog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/versioning"
)

func TestParseName(t *testing.T) {
	for text, want := range map[string]struct {
		name     Name
		revision string
	}{
		"sales":                       {Name{"sales"}, "main"},
		"sales.eu.Big Orders":         {Name{"sales", "eu", "Big Orders"}, "main"},
		"`a.b`.\"c.d\"":               {Name{"a.b", "c.d"}, "main"},
		"`a``b\"`.\"c\"\"d`\"":        {Name{"a`b\"", "c\"d`"}, "main"},
		"sales.orders@release/1.2~3":  {Name{"sales", "orders"}, "release/1.2~3"},
		"sales.`a.b`@dev@{2 days}":    {Name{"sales", "a.b"}, "dev@{2 days}"},
		"`sales@dev`.orders":          {Name{"sales", "orders"}, "dev"},
		"`sales@outer`.`orders@mine`": {Name{"sales", "orders"}, "mine"},
	} {
		name, revision, err := ParseName(text, versioning.Revision{})
		require.NoError(t, err, text)
		require.Equal(t, want.name, name, text)
		require.Equal(t, want.revision, revision.String(), text)
	}
	for _, text := range []string{
		"", ".", "a.", ".a", "a..b", "``", "`a", "a`b`", "`a`b", "a@", "@dev", "a@b c", "a\nb", "a\xff",
		strings.Repeat("a", maxPartBytes+1), strings.Repeat("a.", maxNameDepth) + "a",
	} {
		_, _, err := ParseName(text, versioning.Revision{})
		require.Error(t, err, "%q", text)
		require.Equal(t, Invalid, KindOf(err), "%q", text)
	}
}

func TestNamesSurviveQuoting(t *testing.T) {
	part := rapid.StringMatching("([aB.`\" '%+/\\\\]|[^@\\p{Cc}]){1,8}")
	rapid.Check(t, func(t *rapid.T) {
		name := Name(rapid.SliceOfN(part, 1, 4).Draw(t, "name"))
		suffix := rapid.SampledFrom([]string{"", "@v1.2"}).Draw(t, "suffix")
		parsed, _, err := ParseName(name.String()+suffix, versioning.Revision{})
		require.NoError(t, err)
		require.Equal(t, name, parsed)
	})
}

func TestNamesMatchAsClientsLowerCaseThem(t *testing.T) {
	for typed, byJava := range map[string]string{"Orders": "orders", "ΟΔΟΣ": "οδος", "İl": "i\u0307l", "ÄÖ": "äö"} {
		require.Equal(t, Name{typed}.Key(), Name{byJava}.Key())
	}
	require.NotEqual(t, Name{"a", "b"}.Key(), Name{"a.b"}.Key())
	require.True(t, Name{"Sales", "eu"}.Within(Name{"sales"}))
	require.False(t, Name{"salesforce", "eu"}.Within(Name{"sales"}))
}
