package partition

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 3), func(p []string) string { return strings.Join(p, "") })
}

// literalsOf has few values for each type, so that filters and rows meet often.
var literalsOf = map[string]*rapid.Generator[string]{
	"int":     rapid.SampledFrom([]string{"-1", "0", "7", "007", "+7", "10", "9223372036854775807", "-9223372036854775808"}),
	"date":    rapid.SampledFrom([]string{"1969-12-31", "2024-01-01", "2024-1-1", "2024", "2024-01-10"}),
	"double":  rapid.SampledFrom([]string{"-1", "1", "1.0", "10", "9"}),
	"string":  textOf("a", "b", "\x01", "é"),
	"char(3)": textOf("a", " ", "\t", "!"),
}

func drawFilter(t *rapid.T, s Scheme, depth int) string {
	if depth > 0 && rapid.Bool().Draw(t, "group") {
		return "(" + drawFilter(t, s, depth-1) + rapid.SampledFrom([]string{" and ", " or "}).Draw(t, "join") + drawFilter(t, s, depth-1) + ")"
	}
	column := rapid.SampledFrom(s).Draw(t, "column")
	forms := []string{"# = X", "# = X", "# != X", "# < X", "# <= X", "# > X", "# >= X", "# in (X, Y)", "# not in (X, Y)",
		"# between X and Y", "# not between X and Y", "# = D", "# != D"}
	if kindOf(column.Type).isText() {
		forms = append(forms, "# like P", "# like P")
	}
	return strings.NewReplacer("#", column.Name, "D", `"`+Null+`"`,
		"X", `"`+literalsOf[column.Type].Draw(t, "x")+`"`, "Y", `"`+literalsOf[column.Type].Draw(t, "y")+`"`,
		"P", `"`+textOf("a", "a", "b", " ", ".*", "%", "_", "?", "|", "^", "(?i)A").Draw(t, "pattern")+`"`,
	).Replace(rapid.SampledFrom(forms).Draw(t, "form"))
}

func requireCovers(t require.TestingT, s Scheme, sel Selection, rows [][]string) {
	ranges := sel.Ranges()
	for i, r := range ranges {
		require.True(t, r.From < r.To || r.To == "" && i == len(ranges)-1, "%q", ranges)
		require.True(t, i == 0 || ranges[i-1].To <= r.From, "%q", ranges)
	}
	for _, row := range rows {
		if key, err := s.Key(row); err == nil && sel.Match(row) {
			held := slices.ContainsFunc(ranges, func(r Range) bool { return r.From <= key && (r.To == "" || key < r.To) })
			require.True(t, held, "%q is not in %q", key, ranges)
		}
	}
}

func TestRangesHoldEveryMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := schemeOf(rapid.SliceOfN(rapid.SampledFrom([]string{"int", "date", "double", "string", "char(3)"}), 1, 3).Draw(t, "types")...)
		rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) (row []string) {
			for _, column := range s {
				usual := literalsOf[column.Type]
				row = append(row, rapid.OneOf(usual, usual, usual, rapid.SampledFrom([]string{Null, "junk"})).Draw(t, "value"))
			}
			return row
		}), 50, 50).Draw(t, "rows")
		for range 5 {
			sel, err := s.Filter(drawFilter(t, s, 3))
			require.NoError(t, err)
			requireCovers(t, s, sel, rows)
		}
		spec := slices.Clone(rows[0])
		spec[rapid.IntRange(0, len(s)-1).Draw(t, "wildcard")] = ""
		sel, err := s.Spec(spec)
		require.NoError(t, err)
		require.True(t, sel.Match(rows[0]))
		requireCovers(t, s, sel, rows)
	})
}

func TestKeysKeepOrderAndRoundTrip(t *testing.T) {
	s := schemeOf("string", "bigint", "date")
	rapid.Check(t, func(t *rapid.T) {
		var keys, texts [2]string
		var numbers, days [2]int64
		for i := range keys {
			texts[i] = rapid.OneOf(rapid.Just("a"), textOf("a", "\x01", "é", "%41", "/", "=")).Draw(t, "text")
			numbers[i] = rapid.OneOf(rapid.Just[int64](0), rapid.Int64()).Draw(t, "number")
			days[i] = rapid.Int64Range(-700_000, 2_900_000).Draw(t, "day")
			values := []string{texts[i], strconv.FormatInt(numbers[i], 10), time.Unix(days[i]*secondsPerDay, 0).UTC().Format(time.DateOnly)}
			var err error
			keys[i], err = s.Key(values)
			require.NoError(t, err)
			require.Equal(t, values, Values(keys[i]))
			leading, err := s[:2].Key(values[:2])
			require.NoError(t, err)
			require.True(t, strings.HasPrefix(keys[i], leading))
			named, err := s.ParseName(s.Name(values))
			require.NoError(t, err)
			require.Equal(t, values, named)
		}
		want := cmp.Or(cmp.Compare(texts[0], texts[1]), cmp.Compare(numbers[0], numbers[1]), cmp.Compare(days[0], days[1]))
		require.Equal(t, want, cmp.Compare(keys[0], keys[1]))
	})
}

// sparkCondition spells a test that passes text, with Spark's quoting and its slips.
func sparkCondition(t *rapid.T, column, text string) string {
	quoted := `"` + text + `"`
	if strings.Contains(text, `"`) {
		quoted = "'" + text + "'"
	}
	wildcard := rapid.SampledFrom([]string{".*", "%"}).Draw(t, "wildcard")
	return rapid.SampledFrom([]string{
		column + " = " + quoted, quoted + " >= " + column, fmt.Sprintf("(%s) in (%s, %[2]s)", column, quoted),
		column + " like " + quoted[:len(quoted)-1] + wildcard + `"`,
		column + ` like "` + wildcard + quoted[1:],
		column + ` like "` + wildcard + text + wildcard + `"`,
	}).Draw(t, "condition")
}

func TestSparkFindsAnyText(t *testing.T) {
	pieces := []string{"a", `\`, "+", "(", ")", "[", "|", "?", "%", "_", " ", "\n", "é", "`", "$"}
	texts := rapid.OneOf(textOf(append([]string{`"`}, pieces...)...), textOf(append([]string{"'"}, pieces...)...))
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			row := []string{texts.Draw(t, "a"), texts.Draw(t, "b")}
			form := rapid.SampledFrom([]string{"%s and %s", "(%s and %s)"}).Draw(t, "form")
			filter := fmt.Sprintf(form, sparkCondition(t, "a", row[0]), sparkCondition(t, "b", row[1]))
			sel, err := schemeOf("string", "string").Filter(filter)
			require.NoError(t, err, filter)
			require.True(t, sel.Match(row), filter)
		}
	})
}

func FuzzFilter(f *testing.F) {
	for _, filter := range []string{
		`a = "x" and b > 0`, `(a) not in ("q", 'r\')`, `(a like "x.*" or (b >= -1 and 5 >= b))`, `a like 'a"b%"`,
		"`c` not between 2024-01-02 and date '2024-02-01'", `(struct(a, b)) in (const struct('x', 7))`, `d < 1.5e3`,
	} {
		f.Add(filter, "x", "007")
	}
	s := schemeOf("string", "int", "date", "decimal(9,2)", "timestamp")
	f.Fuzz(func(t *testing.T, filter, text, other string) {
		sel, err := s.Filter(filter)
		if err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			return
		}
		requireCovers(t, s, sel, [][]string{{text, other, other, other, other}, {"x", "7", "2024-01-02", "1", "2024-01-02"}})
	})
}
