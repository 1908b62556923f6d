package partition

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTableFilter(t *testing.T) {
	table := map[string]string{
		"owner__": "etl", "last_access__": "90", "tableName__": "orders", "tableType__": "VIRTUAL_VIEW",
		"params__comment": "Presto View", "params__spark.sql.Version": "4",
	}
	field := func(name string) (string, bool) {
		value, ok := table[strings.TrimPrefix(name, "hive_filter_field_")]
		return value, ok
	}
	for filter, want := range map[string]bool{
		``: true, `#params__comment = "Presto View"`: true, `#params__comment LIKE "Presto View"`: true,
		`#params__Comment = "Presto View"`: false, `#params__spark.sql.Version = 4`: true,
		`#params__none != "x"`: false, `#params__none like ".*"`: false, `#params__none = ""`: false,
		`#last_access__ < 100 and #last_access__ > 9`: true, `#owner__ = "x" or #owner__ like "e.*"`: true,
		`#tableName__ like "(?i)OR.*" and #tableType__ <> "MANAGED_TABLE"`: true,
	} {
		matches, err := TableFilter(strings.ReplaceAll(filter, "#", "hive_filter_field_"))
		require.NoError(t, err, filter)
		assert.Equal(t, want, matches(field), filter)
	}
	for filter, message := range map[string]string{
		`owner = "x"`: `"owner" is not a field of tables`, `hive_filter_field_params__ = "x"`: "is not a field",
		`hive_filter_field_last_access__ like "9.*"`: "LIKE does not apply", `hive_filter_field_last_access__ = "x"`: "does not fit",
	} {
		_, err := TableFilter(filter)
		assertInvalid(t, err, message)
	}
}

func TestPattern(t *testing.T) {
	const all = "a a$b a_b axb Sales sales2"
	for pattern, want := range map[string]string{
		"": all, "*": all, ".*": all, "  SALES  ": "Sales", "sal*": "Sales sales2", "a|*2|": "a sales2",
		"a_b": "a_b", "a.b": "a$b a_b axb", "a$b": "a$b", "sales[0-9]": "sales2", "a%": "",
	} {
		matches, err := Pattern(pattern)
		require.NoError(t, err, pattern)
		kept := slices.DeleteFunc(strings.Fields(all), func(name string) bool { return !matches(name) })
		assert.Equal(t, want, strings.Join(kept, " "), pattern)
	}
	_, err := Pattern("(a|b)")
	assertInvalid(t, err, `invalid pattern "(a|b)"`)
	_, err = Pattern(strings.Repeat("a|", 1<<20))
	assertInvalid(t, err, "limit of 500000 steps")
	_, err = Pattern(strings.Repeat(`[A-\x{1e942}]`, 101))
	assertInvalid(t, err, "limit of 500000 steps")
}
