package partition

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// schemeOf names its columns a, b, c and so on.
func schemeOf(types ...string) (s Scheme) {
	for i, hiveType := range types {
		s = append(s, Column{string(rune('a' + i)), hiveType})
	}
	return s
}

func assertInvalid(t *testing.T, err error, message string) {
	t.Helper()
	assert.ErrorIs(t, err, ErrInvalid)
	assert.ErrorContains(t, err, message)
}

func TestKeyFormatIsPinned(t *testing.T) {
	for _, c := range []struct{ hiveType, value, key string }{
		{"string", "é/7", "sé/7\x00"},
		{"varchar(10)", "7", "s7\x00"},
		{"char(3)", "a  ", "sa  \x00"},
		{"decimal(10,2)", "1.50", "s1.50\x00"},
		{"double", "1", "s1\x00"},
		{"boolean", "true", "strue\x00"},
		{"timestamp", "2024-01-02 03:04:05", "s2024-01-02 03:04:05\x00"},
		{"tinyint", "7", "n80000000000000077\x00"},
		{"smallint", "007", "n8000000000000007007\x00"},
		{"INT", "-1", "n7fffffffffffffff-1\x00"},
		{"integer", " +7.9", "n8000000000000007 +7.9\x00"},
		{"int", "-.5", "n8000000000000000-.5\x00"},
		{"bigint", "9223372036854775807", "nffffffffffffffff9223372036854775807\x00"},
		{"bigint", "9223372036854775808", "s9223372036854775808\x00"},
		{"int", "1e3", "s1e3\x00"},
		{"int", "1.x", "s1.x\x00"},
		{"int", Null, "s__HIVE_DEFAULT_PARTITION__\x00"},
		{"date", "1970-01-02", "n80000000000000011970-01-02\x00"},
		{"date", "1969-12-31 23:00", "n7fffffffffffffff1969-12-31 23:00\x00"},
		{"date", "1970-2-1T", "n800000000000001f1970-2-1T\x00"},
		{"date", "1970-02", "n800000000000001f1970-02\x00"},
		{"date", "1970", "n80000000000000001970\x00"},
		{"date", "+10000-01-01", "n80000000002cc0a1+10000-01-01\x00"},
		{"date", "2023-02-29", "s2023-02-29\x00"},
		{"date", "20240102", "s20240102\x00"},
	} {
		key, err := schemeOf(c.hiveType, "string").Key([]string{c.value, "x"})
		require.NoError(t, err)
		assert.Equal(t, c.key+"sx\x00", key, c)
		assert.Equal(t, []string{c.value, "x"}, Values(key))
	}
}

func TestKeyRefusals(t *testing.T) {
	s := schemeOf("string", "int")
	for message, values := range map[string][]string{
		"number of values, 1, does not fit the partition columns (a, b)": {"x"},
		"number of values, 3":                {"x", "1", "2"},
		"column b is empty":                  {"x", ""},
		`"x\x00" of partition column a`:      {"x\x00", "1"},
		`"\xff" of partition column b`:       {"x", "\xff"},
		"2001 bytes as a key, and the limit": {strings.Repeat("x", 1980), "1"},
	} {
		_, err := s.Key(values)
		assertInvalid(t, err, message)
	}
	_, err := s.Key([]string{strings.Repeat("x", 1979), "1"})
	assert.NoError(t, err)
}

func TestSameKeys(t *testing.T) {
	s := schemeOf("int", "string", "date")
	assert.True(t, s.SameKeys(schemeOf("BIGINT", "decimal(3,1)", "date")))
	assert.False(t, s.SameKeys(schemeOf("string", "string", "date")))
	assert.False(t, s.SameKeys(schemeOf("date", "string", "date")))
	assert.False(t, s.SameKeys(schemeOf("int", "string", "timestamp")))
	assert.False(t, s.SameKeys(s[:2]))
}

func TestNames(t *testing.T) {
	s := Scheme{{"Day", "date"}, {"b", "string"}}
	assert.Equal(t, "day=1/b=x%2Fy", s.Name([]string{"1", "x/y"}))
	assert.Equal(t, "day="+Null, s.Name([]string{""}))
	assert.Equal(t, "%01%1F%22%23%25%27%2A%2F%3A%3D%3F%5C%7F%7B%5B%5D%5E} +é<|", metastore.Escape("\x01\x1f\"#%'*/:=?\\\x7f{[]^} +é<|"))

	values, err := s.ParseName("DAY=%e9%zz%4/b=x=%2f/")
	require.NoError(t, err)
	assert.Equal(t, []string{"é%zz%4", "x=/"}, values)
	for name, message := range map[string]string{
		"": "must have the columns (Day, b)", "day=1": "must have", "b=1/day=1": "in that order", "day=1/b=2/c=3": "must have",
		"day=1/b": `"b" is not column=value`, "day=/b=1": `"day=" is not`, "day=1//b=1": `"" is not`,
		strings.Repeat("a=1/", 20_000): "the limit is 65536",
	} {
		_, err := s.ParseName(name)
		assertInvalid(t, err, message)
	}

	columns, values, err := SplitName("A%3D=1/b=2")
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"A=", "b"}, {"1", "2"}}, [][]string{columns, values})
}
