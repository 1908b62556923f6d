package lru

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheLeastRecentlyUsedMakeRoom(t *testing.T) {
	c := New[string](10, func(weight int) int { return weight })
	kept := func() (keys string) {
		for _, key := range []string{"a", "b", "c", "d"} {
			if c.Has(key) {
				keys += key
			}
		}
		return keys
	}
	c.Set("a", 4)
	c.Set("b", 9)
	c.Set("b", 4)
	c.Set("a", 4)
	c.Get("b")
	require.Equal(t, "ab", kept())
	c.Set("c", 4)
	require.Equal(t, "bc", kept())
	c.Set("d", 50)
	require.Equal(t, "d", kept())
	c.Remove("d")
	c.Set("a", 5)
	c.Set("b", 5)
	require.Equal(t, "ab", kept())
}
