package tablemerge

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNameMappingsUnite(t *testing.T) {
	const a = `[{"field-id":1,"names":["a"]}]`
	for _, c := range []struct{ name, source, target, want string }{
		{"only the source has one", a, "", a},
		{"the source removed it", "", a, a},
		{"nothing new keeps the target's text", a, `[ {"names": ["a"], "field-id": 1} ]`, `[ {"names": ["a"], "field-id": 1} ]`},
		{"a rename and a new column", `[{"field-id":1,"names":["a","x"]}]`, `[{"field-id":1,"names":["a"]},{"field-id":2,"names":["b"]}]`,
			`[{"field-id":1,"names":["a","x"]},{"field-id":2,"names":["b"]}]`},
		{"nested", `[{"field-id":1,"names":["s"],"fields":[{"field-id":3,"names":["s"]}]}]`, `[{"field-id":1,"names":["s"],"fields":[{"field-id":2,"names":["x"]}]}]`,
			`[{"field-id":1,"names":["s"],"fields":[{"field-id":2,"names":["x"]},{"field-id":3,"names":["s"]}]}]`},
		{"names without an id", `[{"names":["u"]},{"names":["v"]}]`, `[{"names":["u"]}]`, `[{"names":["u"]},{"names":["v"]}]`},
		{"one name for two ids", `[{"field-id":2,"names":["a"]}]`, a, ""},
		{"one nested name for two ids", `[{"field-id":1,"names":["s"],"fields":[{"field-id":3,"names":["x"]}]}]`,
			`[{"field-id":1,"names":["s"],"fields":[{"field-id":2,"names":["x"]}]}]`, ""},
		{"a null field", `[null]`, a, ""},
		{"not JSON", `[`, a, ""},
	} {
		united, ok := uniteNameMappings(c.source, c.target)
		if require.Equal(t, c.want != "", ok, c.name); ok {
			require.Equal(t, c.want, united, c.name)
		}
	}
}
