package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/trino"
)

// The file is stored as text, so whatever a release accepts must keep its meaning.
func TestEveryKeyStillReads(t *testing.T) {
	p, err := Parse(`
trino: {url: "https://trino/", user: u, secret: PASSWORD, catalog: lake, hive-catalog: hive}
checks:
  - &base {name: a, branches: [main, release/*], tables: sales, except: sales.tmp_*, not-null: [id, key], threshold: 0.5%, direct: true}
  - {name: b, tables: s.t, range: {column: n, min: 007, max: 1e3}, severity: quarantine}
  - {name: c, tables: s.t, pattern: {column: n, regex: '\d+'}, severity: warn}
  - {name: d, tables: s.t, allowed-values: {column: n, values: [no, " x", ""]}}
  - {name: e, row-count: {min: 1, max: 1_000, min-change: -5%, max-change: 10}}
  - {name: f, tables: s.t, freshness: {column: at, max-age: 2d}}
  - {name: g, schema: {compatible: true, forbidden-columns: "*ssn*"}}
  - {name: h, sql: "SELECT * FROM {{ s.t }};", timeout: 1h, threshold: 3}
  - {name: i, webhook: {url: "http://h/p", secret: HOOK}}
  - {name: j, status: {reporters: ci}}
  - {<<: *base, name: k}
  - {name: l, tables: s.t, unique: [id, day], threshold: 1%, direct: true}
  - {name: m, unique: {}}
`)
	require.NoError(t, err)
	c := p.Checks
	require.Equal(t, Trino{Server: trino.Server{URL: "https://trino", User: "u", Secret: "PASSWORD"}, Catalog: "lake", HiveCatalog: "hive"}, p.Trino)
	require.True(t, c[0].Guards("Release/1") && c[0].Covers(catalog.Name{"SALES", "eu", "t"}) && !c[0].Covers(catalog.Name{"sales", "tmp_1"}))
	require.True(t, c[1].Guards("main") && !c[1].Guards("dev"))
	require.InDelta(t, 5, c[0].Threshold.Of(1000), 0)
	require.Equal(t, "007", c[1].Condition.Min)
	require.Equal(t, []string{"no", " x", ""}, c[3].Condition.Values)
	require.InDelta(t, 1000, c[4].MaxRows.Number, 0)
	require.Equal(t, 48*time.Hour, c[5].MaxAge)
	require.Equal(t, []catalog.Name{{"s", "t"}}, c[7].Tables)
	require.Equal(t, 30*time.Second, c[8].Timeout)
	require.Equal(t, c[0].Columns, c[10].Columns)
	require.Equal(t, []string{"id", "day"}, c[11].Columns)
	require.True(t, c[12].Kind == Unique && c[12].Columns == nil && c[12].Covers(catalog.Name{"s", "t"}))
}

func TestColumnsNeedNoBrackets(t *testing.T) {
	for line, want := range map[string][]string{
		"unique: id, st":                         {"id", "st"},
		"not-null: id,st,":                       {"id", "st"},
		`unique: "id, st"`:                       {"id, st"},
		"schema:|  forbidden-columns: ssn, pin*": {"ssn", "pin*"},
	} {
		p, err := Parse("checks:\n  - name: a\n    tables: s.t\n    " + strings.ReplaceAll(line, "|", "\n    "))
		require.NoError(t, err)
		require.Equal(t, want, append(p.Checks[0].Columns, p.Checks[0].Forbidden...), line)
	}
}

func TestAMistakeIsReportedWithItsLine(t *testing.T) {
	for lines, want := range map[string]string{
		"not_null: id":                          `line 4: unknown key "not_null"`,
		"not-null: id|severity: fatal":          "line 5: severity must be fail, warn or quarantine",
		"not-null: id|tables: x":                "line 5: tables was already set on line 3",
		"unique: true":                          "line 4: unique must be a list of columns, or {}",
		"unique: id|severity: quarantine":       "line 5: severity can be quarantine only for",
		"not-null:":                             "line 4: not-null has no value",
		"not-null: id|range: {column: a}":       "line 2: a check needs exactly one of",
		"range:|  column: a":                    "line 5: range needs at least one of min, max",
		"pattern:|  column: a|  regex: (":       "line 6: regex is wrong",
		"row-count: {min: 5, max: 1}":           "line 4: min is above the maximum",
		"not-null: id|threshold: 1,5%":          "line 5: threshold must be a whole number",
		"freshness: {column: a, max-age: soon}": "line 4: max-age must be a length of time",
		"sql: SELECT 1 FROM {{table}}":          "line 4: sql needs a trino section",
		"status:|direct: true":                  "line 5: direct is not for",
		"not-null: id|  direct: true":           "line 5: mapping values are not allowed",
	} {
		_, err := Parse("checks:\n  - name: a\n    tables: s.t\n    " + strings.ReplaceAll(lines, "|", "\n    "))
		require.ErrorContains(t, err, want)
	}
	_, err := Parse("# nothing\n")
	require.ErrorContains(t, err, "checks: []")
}
