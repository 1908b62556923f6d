package hms

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualListsTheServedCalls(t *testing.T) {
	page, err := os.ReadFile("../docs/hive-calls.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "| For | Calls |")
	table, _, _ = strings.Cut(table, "\n\n")

	listed := map[string]bool{}
	for _, found := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(table, -1) {
		assert.Contains(t, slices.Collect(maps.Keys(methods)), found[1])
		listed[found[1]] = true
	}
	for method := range methods {
		assert.True(t, listed[method] || listed[Forms.ReplaceAllString(method, "")], "%s is not listed", method)
	}
}
