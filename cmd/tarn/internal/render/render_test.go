package render

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func printed(use func(*Printer)) string {
	var out strings.Builder
	use(New(&out))
	return out.String()
}

func TestRowsLineUpAndKeepEveryDigit(t *testing.T) {
	rows := client.Rows{Columns: []client.Column{{Name: "city", Type: "string"}, {Name: "n", Type: "long"}}}
	require.NoError(t, json.Unmarshal([]byte(`[["東京",9007199254740993],["a\nb",null],["NULL",1.10]]`), &rows.Rows))
	require.Equal(t, `city                   n
東京    9007199254740993
a\nb                NULL
"NULL"              1.10
(3 rows)
`, printed(func(p *Printer) { p.Rows(rows) }))
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	commit := client.Commit{ID: "abc", Message: "a\x1b[2Jb\u009bc\u202ed\re\x7f %d"}
	require.Equal(t, `abc a\x1b[2Jb\u009bc\u202ed\re\x7f %d`+"\n", printed(func(p *Printer) { p.CommitLine(commit) }))

	asJSON := printed(func(p *Printer) { p.JSON(commit) })
	require.False(t, strings.ContainsAny(asJSON, "\x1b\u009b\u202e\r\x7f"))
	var decoded client.Commit
	require.NoError(t, json.Unmarshal([]byte(asJSON), &decoded))
	require.Equal(t, commit, decoded)
}

func TestColourTakesNoWidth(t *testing.T) {
	require.Equal(t, "\x1b[31ma\x1b[0m    x\nbbb  y\n", printed(func(p *Printer) {
		p.colour = true
		p.grid("", [][]span{{red.of("a"), plain("x")}, {plain("bbb"), plain("y")}})
	}))
}

func TestRewrittenRowsAreNeverShownAsChanged(t *testing.T) {
	file := client.FileCounts{DataFiles: 1, Rows: 150, FileRows: 150, Bytes: 900}
	update, compaction := client.DataChange{Added: file, Removed: file}, client.DataChange{Added: file, Removed: file}
	update.SetRows(client.RowCounts{Changed: 1})
	compaction.SetRows(client.RowCounts{})
	unknown := client.DataChange{Added: file, Removed: file, RowsUnknown: true, RowsProblem: "it is ORC"}
	for data, want := range map[*client.DataChange][2]string{
		&update:     {"1 row changed", "~1 row"},
		&compaction: {"the same rows, in other files", "same rows"},
		&unknown:    {"rows not compared: it is ORC", "rows not compared"},
	} {
		d := client.Difference{Change: client.Change{Entry: client.Entry{Kind: "table", Name: "s.t"}, Change: client.Changed}, Data: data}
		require.Equal(t, "changed table s.t\n  ~ "+want[0]+"\n  - 1 data file (900 B)\n  + 1 data file (900 B)\n", printed(func(p *Printer) { p.Difference(d) }))
		require.Equal(t, "changed  table  s.t  "+want[1]+"\n", printed(func(p *Printer) { p.DiffStat([]client.Difference{d}) }))
	}
}

func TestDifferenceShowsEveryDetail(t *testing.T) {
	difference := client.Difference{
		Change:     client.Change{Entry: client.Entry{Kind: "table", Name: "s.new"}, Change: client.Changed, OldName: "s.old"},
		Columns:    []client.ColumnChange{{From: &client.Column{Name: "n", Type: "int", Required: true}, To: &client.Column{Name: "n", Type: "long", Doc: "wider"}}},
		Settings:   []client.ValueChange{{Name: "sql (spark)", To: new("select 1\nfrom t")}},
		Properties: []client.ValueChange{{Name: "owner", From: new("ada")}},
		Data: &client.DataChange{
			Added:      client.FileCounts{DataFiles: 2, Rows: 1234567, FileRows: 1234567, DeleteFiles: 1, Deletes: 1, Bytes: 3 << 20},
			Removed:    client.FileCounts{DataFiles: 1, Rows: 100, FileRows: 100, Bytes: 900},
			Partitions: []string{"day=1", "day=2"}, PartitionCount: 5,
		},
		Problem: "a manifest is missing",
	}
	require.Equal(t, `changed table s.old -> s.new
  - column n int not null
  + column n long -- wider
  + sql (spark): select 1
  +     from t
  - property owner = ada
  - 100 rows in 1 data file (900 B)
  + 1,234,567 rows in 2 data files, 1 delete in 1 delete file (3.0 MiB)
    in 5 partitions: day=1, day=2 and 3 more
  ! a manifest is missing
`, printed(func(p *Printer) { p.Difference(difference) }))
}
