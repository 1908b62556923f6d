package merge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func TestTheErrorShowsTheFirstRowBriefly(t *testing.T) {
	row := func(v string) client.Row { return client.Row{"id": []byte("7"), "v": []byte(`"` + v + `"`)} }
	rows := &client.RowConflicts{
		Key: []string{"id"}, Columns: []client.Column{{Name: "id"}, {Name: "v"}},
		Rows: []client.RowConflict{{Reason: "why", Base: row(`a\n`), Target: row(strings.Repeat("é", 500))}, {Reason: "second"}},
	}
	err := Conflicts{{Name: catalog.Name{"db", "t"}, Reason: "rows conflict", Hint: "Choose.", Rows: rows}}
	require.Regexp(t, `\ndb.t: rows conflict. First row, id=7: why \(base: v="a\\n"; source: no row; target: v="é{117}…\). Choose.$`, err.Error())
}
