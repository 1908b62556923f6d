package rows

import (
	"bytes"
	"encoding/gob"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func filterField(id int, name, primitive string) *datatype.Field {
	return &datatype.Field{ID: id, Name: name, Type: &datatype.Type{Primitive: primitive}}
}

var filterFields = []*datatype.Field{
	filterField(1, "n", "int"), filterField(2, "s", "string"), filterField(3, "x", "double"),
	filterField(4, "price", "decimal(30, 2)"), filterField(5, "day", "date"), filterField(6, "at", "timestamptz"),
	filterField(7, "ok", "boolean"), filterField(8, "a.b", "long"),
	{ID: 9, Name: "a", Type: structOf(filterField(10, "b", "long"))},
	{ID: 11, Name: "tags", Type: &datatype.Type{Kind: datatype.List, Fields: []*datatype.Field{filterField(12, "element", "int")}}},
	filterField(13, "größe", "float"), filterField(14, "u", "uuid"), filterField(15, "g", "geometry"), filterField(16, "v", "variant"),
}

func TestFilterChoosesRows(t *testing.T) {
	// The third row is all nulls.
	table := []map[int]string{
		{1: "-1", 2: "", 3: "-0.0", 4: "-2.50", 5: "2024-02-29", 6: "2024-01-01 00:00:00", 7: "false", 8: "1", 10: "2", 13: "0.1"},
		{1: "10", 2: "it's 5%", 3: "NaN", 4: "3", 5: "2024-03-01", 6: "2024-01-01 10:00:00.5", 7: "true", 8: "2", 10: "1", 14: "ffffffff-0000-0000-0000-000000000001"},
		{},
	}
	for text, want := range map[string]string{
		" \u00a0": "012", "TRUE": "012", "false": "", "not false": "012", "n\u00a0=\u00a010 ;": "1",
		"n == -1": "0", "n <> -1": "1", "n != 3": "01", "n<10": "0", "n<=10": "01", "n>-1": "1", "n>=-1": "01",
		"10 > n": "0", "10 >= n": "01", "-1 < n": "1", "-1 <= n": "01", "10 != n": "0",
		"N = 010": "1", "n = 10.0": "1", "n = 1e1": "1", "n = '10'": "1",
		"n in (10, 3, -1)": "01", "n not in (10)": "0", "not n in (10)": "0", "n is null": "2", "n IS NOT NULL": "01",
		"n between -1 and 9 and ok = false": "0", "n not between -1 and 9": "1",
		"n = -1 or n = 10 and ok": "01", "(n = -1 or n = 10) and ok": "1", "not n = 10 and not ok": "0",
		"not (n = 10 and false)": "012", "not (n = 10 or false)": "0", "n = 1 or not n = 1": "01", "not not ok": "1", "True = ok": "1",
		"s = ''": "0", "s = 'it''s 5%'": "1", "s like 'it%'": "1", "s not like 'it%'": "0", "s like '%'": "01", "s like 'it'": "",
		`s like 'it''s 5\%'`: "1", `s like 'it''s \%'`: "", "s like 'i_%'": "",
		"x = 0": "0", "x < 1": "0", "x > -1": "0", "x != 0": "1", "not x < 1": "1", "x is nan": "1", "x is not nan": "0", "größe = .1": "0",
		"price = 3": "1", "price < -2.49": "0", "price in (3, -2.5)": "01",
		"day < '2024-03-01'": "0", "at = '2024-01-01'": "0", "at = '2024-01-01T12:00:00.5+02:00'": "1", "at = '2024-01-01 02:00:00+02'": "0",
		"a.b = 1": "1", `"a"."b" = 1`: "1", `"a.b" = 1`: "0", "u = 'FFFFFFFF-0000-0000-0000-000000000001'": "1", "g is null": "012",
	} {
		filter, err := ParseFilter(text, filterFields)
		require.NoError(t, err, text)
		var wire bytes.Buffer
		var sent struct{ Filter *Filter }
		require.NoError(t, gob.NewEncoder(&wire).Encode(struct{ Filter *Filter }{filter}))
		require.NoError(t, gob.NewDecoder(&wire).Decode(&sent))
		matches, err := sent.Filter.compile(filterFields)
		require.NoError(t, err, text)
		got := ""
		for i, row := range table {
			cellOf := func(id int) cell {
				require.Contains(t, filter.FieldIDs(), id)
				literal, hasValue := row[id]
				if !hasValue {
					return cell{}
				}
				_, primitive := PathTo(filterFields, id)
				v, err := parseLiteral(literal, primitive)
				require.NoError(t, err)
				return cell{value: v, hasValue: true}
			}
			if matches(cellOf) {
				got += "012"[i : i+1]
			}
		}
		assert.Equal(t, want, got, text)
	}
}

func TestFilterErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"größe = 1 and m = 1": "at character 15, the table has no column m",
		"n = 1.5":             `at character 5, "1.5" is no value of the column n, of type int: write a whole number`,
		"n = 4294967297":      "32 bits", "a.b = 9223372036854775808": "64 bits", "größe = 1e39": "in its range", "x = 'NaN'": "a number",
		"price = 1.001": "precision and scale", "price = 1e40": "precision and scale", "price = '1e999999'": "precision and scale",
		"day = '2023-02-29'": "'2025-01-31'", "day = 20240101": "'2025-01-31'", "day = 2024-01-01": "'2025-01-31'",
		"at = '2024-01-01 00:00:00.0000001'": "is no value", "s = 1": "single quotes", "n = true": "is no value", "n = ''": "is no value",
		"s = ‘a’": "curly quote", `s = "a"`: "write a string in single quotes", `"word" = s`: "if that is a string", "`s` = 'a'": "backtick",
		"s = 'it''s": "never closed", "n = NULL": `write "is null"`, "n is nan": "has no NaN", "n like '1%'": "needs a string",
		"s like '%a'": "only at the end", "s like 'a%%'": "only at the end", "ok && ok": "no operator", "s = '\xff'": "UTF-8",
		"a is null": "not a primitive", "tags.element = 1": "outside lists", "g = '00'": "can only be tested", "v is null": "cannot read",
		"n in ()": "expected a value", "n in (1": `ends where it needs ")"`, "n = 1 and": "needs a column", "n": "needs a comparison",
		"ok; ok": "nothing after the semicolon", ";": "expected a column", "ok)": `or the end, and found ")"`,
		strings.Repeat("(", 101) + "ok": "more than 100 deep", strings.Repeat("not ", 101) + "ok": "more than 100 deep",
		strings.Repeat(" ", 64<<10+1): "64 KiB",
	} {
		_, err := ParseFilter(text, filterFields)
		assert.ErrorContains(t, err, want, "%.50s", text)
		assert.Equal(t, catalog.Invalid, catalog.KindOf(err), "%.50s", text)
	}
}

func TestFilterFollowsItsColumnIntoAnotherSchema(t *testing.T) {
	filter, err := ParseFilter("größe = 0.5", filterFields)
	require.NoError(t, err)
	matches, err := filter.compile([]*datatype.Field{filterField(13, "size", "double")})
	require.NoError(t, err)
	require.True(t, matches(func(int) cell { return cell{value: value{number: int64(math.Float64bits(0.5))}, hasValue: true} }))
	_, err = filter.compile(nil)
	require.ErrorContains(t, err, "größe, which this version of the table lacks")
	require.True(t, filter.MayMatch(nil, nil, 1))
}
