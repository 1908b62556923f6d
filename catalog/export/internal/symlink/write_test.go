package symlink

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnyNameIsOneVisibleFolder(t *testing.T) {
	for name, want := range map[string]string{"orders": "orders", "../x": "%2E.%2Fx", "_tmp": "%5Ftmp", "a:b": "a%3Ab"} {
		require.Equal(t, want, segment(name))
	}
	for _, name := range []string{"..", "ends.", strings.Repeat("/", 255)} {
		require.Regexp(t, `^[0-9a-f]{32}$`, segment(name))
	}
}
