package partition

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRangesAreNarrow(t *testing.T) {
	s := schemeOf("date", "int", "string")
	var keys []string
	for i := range 1000 {
		key, err := s.Key([]string{fmt.Sprintf("2024-01-%02d", 1+i/100), strconv.Itoa(i / 10 % 10), fmt.Sprintf("%dx", i%10)})
		require.NoError(t, err)
		keys = append(keys, key)
	}
	scanned := func(sel Selection, err error) (count int) {
		require.NoError(t, err)
		ranges := sel.Ranges()
		for _, key := range keys {
			if contains(ranges, key) {
				count++
			}
		}
		return count
	}
	for filter, want := range map[string]int{
		``: 1000, `b = 1`: 1000, `a = 2024-01-02 or b = 1`: 1000,
		`a = 2024-01-02`: 100, `a < 2024-01-03`: 200, `a <= 2024-01-03`: 300, `a > 2024-01-09`: 100, `a >= 2024-01-09`: 200,
		`a between 2024-01-02 and 2024-01-04 and b = 1`:                                 300,
		`a in (2024-01-02, 2024-01-05) and b > 7`:                                       40,
		`a = 2024-01-02 and c = "1x"`:                                                   100,
		`a = 2024-01-02 and b = 3 and c like "4.*"`:                                     1,
		`a = 2024-01-02 and b = 3 and (c like "4%" or c > "7x")`:                        3,
		`(a = 2024-01-02 and b = 3) or (a = 2024-01-03 and b < 2) or a > "2024-01-09"`:  130,
		`struct(a, b, c) in (struct(2024-01-02, 1, "1x"), struct(2024-01-03, 2, "2x"))`: 2,
	} {
		assert.Equal(t, want, scanned(s.Filter(filter)), filter)
	}
	assert.Equal(t, 10, scanned(s.Spec([]string{"2024-01-02", "3"})))
	assert.Equal(t, 100, scanned(s.Spec([]string{"2024-01-02", "", "1x"})))

	sel, err := s.Filter(`a < 2024-01-02 and a > 2024-01-02`)
	require.NoError(t, err)
	assert.Empty(t, sel.Ranges())
	assert.Equal(t, []Range{{}}, Selection{}.Ranges())
}

func TestSpecMatchesExactText(t *testing.T) {
	s := schemeOf("int", "string", "string")
	sel, err := s.Spec([]string{"7", "", "x.*"})
	require.NoError(t, err)
	assert.True(t, sel.Match([]string{"7", "any", "x.*"}))
	assert.False(t, sel.Match([]string{"007", "any", "x.*"}))
	assert.False(t, sel.Match([]string{"7", "any", "xy"}))
	assert.False(t, sel.Match([]string{"7"}))

	sel, err = s.Spec(nil)
	require.NoError(t, err)
	assert.True(t, sel.Match([]string{"1", "x", "y"}))
	assert.Equal(t, []Range{{}}, sel.Ranges())

	_, err = s.Spec(make([]string, 4))
	assertInvalid(t, err, "number of values, 4")
}
