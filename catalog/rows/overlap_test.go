package rows

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func boundOf[T int32 | int64 | float32 | float64](number T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, number) // numbers cannot fail
	return data
}

func boundedBy(lower, upper []byte) datatype.Statistics {
	return datatype.Statistics{Lower: lower, Upper: upper}
}

func TestFilterSkipsFiles(t *testing.T) {
	statistics := map[int]datatype.Statistics{
		1: boundedBy(boundOf[int32](3), boundOf[int32](7)), 2: boundedBy([]byte("abc"), []byte("abe")),
		3: boundedBy(boundOf[float32](0), boundOf[float32](2)), 4: boundedBy([]byte{0x9c}, []byte{100}), 5: {Nulls: 10},
		6: boundedBy(boundOf[int32](1), boundOf[int32](1)), 7: boundedBy([]byte{1}, []byte{1}), 8: {Nulls: -1, NaNs: -1},
		13: {NaNs: -1, Lower: boundOf[float32](1), Upper: boundOf[float32](1)}, 14: boundedBy(make([]byte, 16), make([]byte, 16)),
	}
	for want, texts := range map[bool][]string{
		false: {
			"false", "n < 3", "n > 7", "not n >= 3", "n in (2, 8)", "n is null", "n = 3 and n = 8", "n = 2 or n = 8",
			"s like 'b%'", "s like 'aa%'", "s not like 'ab%'", "x < 0", "x > 2", "x is nan", "price < -1", "price > 1",
			"day is not null", "day != '2024-01-01'", "at != '1970-01-02'", "not ok", "größe > 1",
		},
		true: {
			"", "n <= 3", "n in (2, 5, 8)", "n != 3", "n = 2 or n = 7", "s like 'a%'", "s like 'abcd%'", "s not like 'abc%'", "x <= -0.0",
			"price = -1", "day is null", "at = '1970-01-02'", `"a.b" is null`, `"a.b" = 1`, "a.b is null", "größe != 1", "größe is nan",
			"u = 'ffffffff-0000-0000-0000-000000000001'",
		},
	} {
		for _, text := range texts {
			filter, err := ParseFilter(text, filterFields)
			require.NoError(t, err, text)
			assert.Equal(t, want, filter.MayMatch(filterFields, func(id int) datatype.Statistics { return statistics[id] }, 10), text)
		}
	}
}

func TestRangesShare(t *testing.T) {
	longs := func(lower, upper int64) Range { return RangeOf("long", boundedBy(boundOf(lower), boundOf(upper)), 5) }
	only := func(primitive string, bound ...byte) Range { return RangeOf(primitive, boundedBy(bound, bound), 5) }
	nulls, nans := RangeOf("long", datatype.Statistics{Nulls: 5}, 5), RangeOf("double", datatype.Statistics{NaNs: 5}, 5)
	for name, c := range map[string]struct {
		a, b Range
		want bool
	}{
		"apart":          {longs(1, 2), longs(3, 4), false},
		"touching":       {longs(1, 3), longs(3, 4), true},
		"reversed":       {longs(9, 1), longs(10, 11), true},
		"one null":       {longs(1, 2).OrNull(), longs(3, 4), false},
		"two nulls":      {longs(1, 2).OrNull(), nulls, true},
		"only nulls":     {longs(1, 2), nulls, false},
		"only NaNs":      {nans, only("double", boundOf(1.0)...), false},
		"a NaN bound":    {nans, only("double", boundOf(math.NaN())...), true},
		"union":          {longs(1, 2).Union(longs(6, 7)), longs(7, 8), true},
		"beside a union": {nulls.Union(longs(1, 2)).Union(longs(6, 7)), longs(8, 9), false},
		"zero":           {Range{}.Union(longs(1, 2)), longs(3, 4), true},
		"no rows":        {RangeOf("long", datatype.Statistics{Nulls: -1}, 0), longs(1, 2).OrNull(), false},
		"fixed":          {only("fixed[1]", 1), only("fixed[1]", 2), false},
		"geometry":       {only("geometry", 1), only("geometry", 2), true},
	} {
		assert.Equal(t, c.want, c.a.MayShare(c.b), name)
		assert.Equal(t, c.want, c.b.MayShare(c.a), name)
		assert.Zero(t, testing.AllocsPerRun(10, func() { c.a.MayShare(c.b) }), name)
	}
}

// boundedValue has each form in which a writer may give the value as a bound.
type boundedValue struct {
	literal string
	bounds  [][]byte
}

// ascendingValues is the test's own word on the order of values.
var ascendingValues = map[string][]boundedValue{
	"long": {
		{"-5000000000", [][]byte{boundOf[int64](-5e9)}}, {"-1", [][]byte{boundOf[int32](-1), boundOf[int64](-1)}},
		{"1", [][]byte{boundOf[int32](1), boundOf[int64](1)}}, {"256", [][]byte{boundOf[int32](256)}},
	},
	"double": {
		{"-2", [][]byte{boundOf[float32](-2), boundOf(-2.0)}}, {"-1", [][]byte{boundOf(-1.0)}},
		{"-0.0", [][]byte{boundOf(0.0), boundOf(math.Copysign(0, -1))}}, {"0.5", [][]byte{boundOf[float32](0.5), boundOf(0.5)}},
	},
	"decimal(30, 2)": {{"-2.56", [][]byte{{0xff, 0}}}, {"-0.01", [][]byte{{0xff}}}, {"0", [][]byte{{0}}}, {"1.28", [][]byte{{0, 0x80}}}},
	"timestamp": {
		{"1969-12-31", [][]byte{boundOf[int32](-1)}}, {"1970-01-01 00:00:01", [][]byte{boundOf[int64](1e6)}},
		{"1970-01-02", [][]byte{boundOf[int32](1), boundOf[int64](microsPerDay)}},
	},
	"string": {{"", [][]byte{{}}}, {"a", [][]byte{{'a'}}}, {"aa", [][]byte{[]byte("aa")}}, {"ab", [][]byte{[]byte("ab")}}, {"é", [][]byte{[]byte("é")}}},
}

// drawBoundedFile returns literals, among them "null" and "NaN", and statistics that are true, though loose or missing.
func drawBoundedFile(t *rapid.T, primitive string) (literals []string, s datatype.Statistics) {
	values, least := ascendingValues[primitive], -1
	if isFloat(primitive) {
		least = -2
	}
	var ranks []int
	for _, rank := range rapid.SliceOfN(rapid.IntRange(least, len(values)-1), 1, 3).Draw(t, "ranks") {
		switch rank {
		case -2:
			literals, s.NaNs = append(literals, "NaN"), s.NaNs+1
		case -1:
			literals, s.Nulls = append(literals, "null"), s.Nulls+1
		default:
			literals, ranks = append(literals, values[rank].literal), append(ranks, rank)
		}
	}
	bound := func(from, to int) []byte {
		forms := rapid.SampledFrom(values[from:to]).Draw(t, "bound").bounds
		return rapid.SampledFrom(append(slices.Clip(forms), nil)).Draw(t, "form")
	}
	if len(ranks) > 0 {
		s.Lower, s.Upper = bound(0, slices.Min(ranks)+1), bound(slices.Max(ranks), len(values))
	}
	s.Nulls = rapid.SampledFrom([]int64{s.Nulls, -1}).Draw(t, "nulls")
	s.NaNs = rapid.SampledFrom([]int64{s.NaNs, -1}).Draw(t, "NaNs")
	return literals, s
}

func filtersOn(primitive string) []string {
	tests := []string{"c is null"}
	if isFloat(primitive) {
		tests = append(tests, "c is nan")
	}
	values := ascendingValues[primitive]
	for i, v := range values {
		forms := []string{"c < %s'", "c <= %s'", "c > %s'", "c >= %s'", "c = %s'", "c in (%s', '" + values[i/2].literal + "')", "c between '" + values[i/2].literal + "' and %s'"}
		if primitive == "string" {
			forms = append(forms, "c like %s%%'")
		}
		for _, form := range forms {
			tests = append(tests, fmt.Sprintf(form, "'"+v.literal))
		}
	}
	for _, test := range tests {
		tests = append(tests, "not "+test)
	}
	return tests
}

func TestStatisticsNeverClearWhatMatches(t *testing.T) {
	for primitive := range ascendingValues {
		fields := []*datatype.Field{filterField(1, "c", primitive)}
		cells := map[string]cell{"null": {}, "NaN": {value: value{number: int64(math.Float64bits(math.NaN()))}, hasValue: true}}
		for _, v := range ascendingValues[primitive] {
			parsed, err := parseLiteral(v.literal, primitive)
			require.NoError(t, err)
			cells[v.literal] = cell{value: parsed, hasValue: true}
		}
		filters := map[string]*Filter{}
		for _, text := range filtersOn(primitive) {
			filter, err := ParseFilter(text, fields)
			require.NoError(t, err, text)
			filters[text] = filter
		}
		rapid.Check(t, func(t *rapid.T) {
			draw := func() ([]string, Range) {
				literals, s := drawBoundedFile(t, primitive)
				for text, filter := range filters {
					matches, err := filter.compile(fields)
					require.NoError(t, err)
					if slices.ContainsFunc(literals, func(l string) bool { return matches(func(int) cell { return cells[l] }) }) {
						require.True(t, filter.MayMatch(fields, func(int) datatype.Statistics { return s }, int64(len(literals))), text)
					}
				}
				return literals, RangeOf(primitive, s, int64(len(literals)))
			}
			a, rangeA := draw()
			b, rangeB := draw()
			_, rangeC := draw()
			if slices.ContainsFunc(a, func(literal string) bool { return slices.Contains(b, literal) }) {
				require.True(t, rangeA.MayShare(rangeB))
				require.True(t, rangeA.MayShare(rangeC.Union(rangeB)))
				require.True(t, rangeA.Union(rangeC).MayShare(rangeB))
			}
		})
	}
}
