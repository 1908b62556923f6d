package render

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func decoded[T any](t *testing.T, text string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

const someColumns = `"columns":[{"name":"id","type":"long"},{"name":"v\u001b"},{"name":"same"}]`

func TestAChangedRowShowsItsKeyAndTheCellsThatChanged(t *testing.T) {
	diff := decoded[client.ComparedRows](t, `{"added":1200,"changed":1,"key":["id"],`+someColumns+`,"rows":[
		{"change":"changed","before":{"id":1,"v\u001b":"NULL","same":0},"after":{"id":1,"v\u001b":null,"same":0}},
		{"change":"added","after":{"id":9007199254740993,"v\u001b":"\u001b[2J","same":[1]}}]}`)
	require.Equal(t, `~ id=1: v\x1b "NULL" -> NULL
+ id=9007199254740993, v\x1b="\x1b[2J", same=[1]
and 1,199 more rows: raise --limit to see more
1,200 rows added, 0 removed, 1 changed
`, printed(func(p *Printer) { p.RowDiff(diff) }))
}

func TestAConflictShowsTheCellsThatDiffer(t *testing.T) {
	conflicts := decoded[[]client.Conflict](t, `[{"kind":"table","name":"db.t","reason":"rows conflict","hint":"Choose.",
		"rows":{"count":3,"key":["id"],`+someColumns+`,"rows":[
		{"reason":"removed and changed","base":{"id":1,"v\u001b":"a","same":0},"target":{"id":1,"v\u001b":"\r","same":0}}]}}]`)
	require.Equal(t, `CONFLICT table db.t: rows conflict
    3 conflicting rows:
    id=1: removed and changed
      base    v\x1b="a"
      source  no row
      target  v\x1b="\r"
    and 2 more rows: raise --conflict-rows to see more
    hint: Choose.
`, printed(func(p *Printer) { p.Conflicts(conflicts) }))
}
