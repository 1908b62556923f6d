package ui

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestConflictsShowTheirRowsAsText(t *testing.T) {
	var problem client.Error
	require.NoError(t, json.Unmarshal([]byte(`{"conflicts":[{"name":"db.whole"},{"name":"db.t","rows":{"count":3,"key":["id"],
		"columns":[{"name":"id"},{"name":"v"},{"name":"alike"}],
		"rows":[{"reason":"why","base":{"id":1,"v":null,"alike":0},"target":{"id":1,"v":"<script>","alike":0}}]}}]}`), &problem))
	for name, data := range map[string]any{"problem": &problem, "conflicts": settlement{Conflicts: problem.Conflicts}} {
		var page strings.Builder
		require.NoError(t, templates()["compare"].ExecuteTemplate(&page, name, data))
		for _, part := range []string{"3 conflicting rows (1 shown)", "id=1</b>: why", ">null<", "no row", "<td>&lt;script&gt;</td>"} {
			require.Contains(t, page.String(), part, name)
		}
		require.NotContains(t, page.String(), "alike", name)
	}
}
