package partition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// selected keeps the rows that a filter matches, and checks that its ranges hold them. A row has its
// values between semicolons, rows are between bars, and ~ is the default partition.
func selected(t *testing.T, s Scheme, filter, rows string) string {
	t.Helper()
	sel, err := s.Filter(strings.ReplaceAll(filter, "~", Null))
	require.NoError(t, err, filter)
	var kept []string
	for row := range strings.SplitSeq(rows, "|") {
		values := strings.Split(strings.ReplaceAll(row, "~", Null), ";")
		key, err := s.Key(values)
		require.NoError(t, err)
		if sel.Match(values) {
			kept = append(kept, row)
			assert.True(t, contains(sel.Ranges(), key), "the ranges of %.80s lose %s", filter, row)
		}
	}
	return strings.Join(kept, "|")
}

func assertSelects(t *testing.T, s Scheme, rows string, cases map[string]string) {
	t.Helper()
	for filter, want := range cases {
		assert.Equal(t, want, selected(t, s, filter, rows), "%.200s", filter)
	}
}

func TestGrammar(t *testing.T) {
	assertSelects(t, schemeOf("int", "string"), "1;x|1;y|2;x|3;z", map[string]string{
		" \n":                                    "1;x|1;y|2;x|3;z",
		`a = 1 and b = "x"`:                      "1;x",
		"`A`==1 AnD(B<>'x')":                     "1;y",
		`a = 3 or a = 1 and b != "x"`:            "1;y|3;z",
		`((a = 3 OR a = 1) and b != "y")`:        "1;x|3;z",
		`2 < a`:                                  "3;z",
		`2 >= a and "x" = b`:                     "1;x|2;x",
		`a > - 1 and a<=1`:                       "1;x|1;y",
		`a between 2 and 3 and b = 'x'`:          "2;x",
		`a NOT BETWEEN 2 AND 2`:                  "1;x|1;y|3;z",
		`(a) in (2, 3)`:                          "2;x|3;z",
		`((b) not in ("x", "z") or a IN(3))`:     "1;y|3;z",
		`a != 1 and a != 2 and b not in ('q')`:   "3;z",
		`(struct(b,a)) in (const struct('x',2))`: "2;x",
		`(STRUCT(a, b) IN (struct(1, 'y'), struct(2, 'y'), struct(3, 'z')))`: "1;y|3;z",
		`(struct(a,b)) not in (const struct(1,'x'), const struct(2,'x'))`:    "1;y|3;z",
	})
}

func TestColumnsMayBeNamedLikeKeywords(t *testing.T) {
	for _, name := range []string{"date", "timestamp", "struct", "in", "not", "and", "true", "2024", "_p", "año", "a-b"} {
		for _, filter := range []string{`# = "x"`, `"x" = #`, `(#) in ("x")`, `(# like "x.*" or # < "a")`} {
			assert.Equal(t, "x", selected(t, Scheme{{name, "string"}}, strings.ReplaceAll(filter, "#", name), "x|y"))
		}
	}
	assert.Equal(t, "1", selected(t, Scheme{{"a `b", "int"}}, "`a ``b` = 1", "1|2"))
}

func TestTypedComparison(t *testing.T) {
	assertSelects(t, schemeOf("tinyint"), "-10|-2|7|007|10|junk|~", map[string]string{
		`a = 7`: "7|007", `a < -2`: "-10", `a > "7"`: "10", `a < 100000`: "-10|-2|7|007|10",
		`a != 7`: "-10|-2|10", `(a) not in (7, 10)`: "-10|-2", `a not between -2 and 10`: "-10",
		`a = "~"`: "~", `a != "~"`: "-10|-2|7|007|10|junk", `a in (10, "~")`: "10|~", `a not in (7, "~")`: "-10|-2|10",
	})
	assertSelects(t, schemeOf("date"), "2024-01-02|2024-1-2|2024-01-10|+10000-01-01|~", map[string]string{
		`a = "2024-01-02"`: "2024-01-02|2024-1-2", `a > 2024-01-02`: "2024-01-10|+10000-01-01",
		`DATE'2024-01-10' = a`: "2024-01-10", `a >= "+10000-01-01"`: "+10000-01-01", `a = 2024-01-10 00:00:00`: "2024-01-10",
	})
	assertSelects(t, schemeOf("timestamp"), "2024-01-02|2024-01-02 9:00:00.0|2024-01-02T10:00:00.5|~", map[string]string{
		`a = 2024-01-02 09:00:00`: "2024-01-02 9:00:00.0", `a <= date '2024-01-02'`: "2024-01-02",
		`a > timestamp '2024-01-02 10:00:00'`: "2024-01-02T10:00:00.5",
	})
	assertSelects(t, schemeOf("decimal(38,2)"), "-10|-1.5|1.50|9|10000000000000000000.01|~", map[string]string{
		`a = 1.5`: "1.50", `a < -1.5`: "-10", `a > 1e19`: "10000000000000000000.01", `a between -2 and "9.0"`: "-1.5|1.50|9",
	})
	assertSelects(t, schemeOf("double"), "-Infinity|-2|-0.0|1.0E10|NaN|~", map[string]string{
		`a = 0`: "-0.0", `a < -1`: "-Infinity|-2", `a > 9`: "1.0E10|NaN", `a = "NaN"`: "NaN",
	})
	assertSelects(t, schemeOf("float"), "0.1|0.10000000149|0.2", map[string]string{`a = 0.1`: "0.1|0.10000000149"})
	assertSelects(t, schemeOf("boolean"), "TRUE|false|~", map[string]string{`true = a`: "TRUE", `a < "true"`: "false"})
	assertSelects(t, schemeOf("char(4)"), "a|a   |a b |b   ", map[string]string{
		`a = "a "`: "a|a   ", `a > "a"`: "a b |b   ", "a < 'a\tb'": "a|a   ", `a like ".*b"`: "a b |b   ",
	})
	// Spark orders text by its UTF-8 bytes. Java's order would put 😀 before ～.
	assertSelects(t, schemeOf("varchar(9)"), "10|2024-01-02|9|A|~|a|a |é|～|😀", map[string]string{
		`a < "9"`: "10|2024-01-02", `a = "a"`: "a", `a > "é"`: "～|😀", `a > "～"`: "😀", `a = ""`: "", `a = 2024-01-02`: "2024-01-02",
		`a != "A" and a between "A" and "a"`: "~|a",
	})
}

func TestBackslashesUnderHiveQuoting(t *testing.T) {
	assertSelects(t, schemeOf("string"), `a\"b|a"b|x\'\'`, map[string]string{`a = "a\"b"`: `a\"b`, `a = 'x\'\''`: `x\'\'`})
}

func TestLike(t *testing.T) {
	assertSelects(t, schemeOf("string"), "ab|aab|a+b|a+bc|(x)|a_b|a%b|A\nb", map[string]string{
		`a like "ab"`: "ab", `a like "a"`: "", `a like "a.b"`: "aab|a+b|a_b|a%b", `a like "A.b"`: "A\nb",
		`a like "a+b.*"`: "ab|aab|a+b|a+bc", `a like "(x.*"`: "(x)", `a like ".*)"`: "(x)", `a like ".*+b.*"`: "a+b|a+bc",
		`a like "a_b.*"`: "a_b", `a like "a_b"`: "aab|a+b|a_b|a%b", `a like "a\_b"`: "a_b", `a like "a%c"`: "a+bc",
		`a like "a+%"`: "a+b|a+bc", `a like "%x%"`: "(x)", `a like "(x)"`: "(x)", `a like "(?i)a\sB"`: "A\nb",
		`a like "a|ab|a[+]bc"`: "ab|a+bc", `a like "\Qa+b"`: "a+b",
	})
}

func TestFilterErrors(t *testing.T) {
	s := schemeOf("int", "string", "date", "array<int>")
	for filter, message := range map[string]string{
		`b = "é" and z = 1`:           `invalid filter at character 13: "z" is not one of the partition columns (a, b, c, d)`,
		`a = "x"`:                     `character 5: the string "x" does not fit a, which has the type int`,
		`a = 1.5`:                     `the number "1.5" does not fit`,
		`a = 9223372036854775808`:     "does not fit",
		`a > "` + Null + `"`:          "does not fit",
		`b = 1`:                       `the number "1" does not fit b`,
		`b = date 'x'`:                "does not fit",
		`c = 2024`:                    "does not fit",
		`c = 2023-02-29`:              "does not fit",
		`c < 2024-01-02 10:00:00`:     "does not fit",
		`d = "x"`:                     "a comparison does not apply to d",
		`a like "1.*"`:                "LIKE does not apply to a",
		`b like "(?!a)b"`:             "character 8: in the pattern",
		`"x" like b`:                  "expected a column",
		`a = b`:                       "character 5: expected a value",
		`a = 1 b = 2`:                 `character 7: expected AND, OR or the end, found "b"`,
		`(a = 1`:                      "expected ), found the end",
		`a = 1 and`:                   "expected a column or a value, found the end",
		`b = "x`:                      "character 5: the quote \" is never closed",
		`a ! 1`:                       "character 3: unexpected !",
		`a <=> 1`:                     "expected a comparison",
		`b not like "x"`:              "expected IN or BETWEEN",
		`a in ()`:                     "expected a column or a value",
		`struct(a, b) in (struct(1))`: "number of values, 1, is not the number of columns, 2",
		"b = '\x00'":                  "character 6: it must be UTF-8",
		"b = '\xff'":                  "it must be UTF-8",
		strings.Repeat(" ", 5<<20):    "the limit is 4194304",
		strings.Repeat("(", 4<<20):    "parentheses nest deeper than the limit of 20000",
		`b like "` + strings.Repeat("a.", 5000) + `"`:                              "the limit is 8192",
		`b like "` + strings.Repeat("a{999}", 999) + `"`:                           "limit of 500000 steps",
		"a in (" + strings.Repeat("1,", maxLiterals) + "1)":                        "more values than the limit of 100000",
		strings.Repeat("a=1 or (a=2 and (", 60) + "a=3" + strings.Repeat("))", 60): "deeper than the limit of 100",
	} {
		_, err := s.Filter(filter)
		assertInvalid(t, err, message)
	}
}

func TestLongChains(t *testing.T) {
	const count = 5000
	var terms, prefixes []string
	for i := range count {
		terms, prefixes = append(terms, fmt.Sprintf("a = %d", 2*i)), append(prefixes, fmt.Sprintf(`b like "x.%d-.*"`, i))
	}
	assertSelects(t, schemeOf("int", "string"), "1;y|9998;x.4999-z", map[string]string{
		strings.Join(terms, " or "):                                       "9998;x.4999-z",
		strings.Repeat("(", count) + strings.Join(terms, ") or ") + ")":   "9998;x.4999-z",
		strings.Join(terms, " or (") + strings.Repeat(")", count-1):       "9998;x.4999-z",
		strings.Join(prefixes, " or "):                                    "9998;x.4999-z",
		"(" + strings.Join(terms, ` and b > "x") or (`) + ` and b > "x")`: "9998;x.4999-z",
	})
}
