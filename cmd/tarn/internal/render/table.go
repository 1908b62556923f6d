package render

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

var numericType = regexp.MustCompile(`^(int|long|float|double|decimal\(.*)$`)

// Entry prints one line of a list of tables and views.
func (p *Printer) Entry(entry client.Entry) {
	if entry.Kind == client.KindTable {
		p.Line("%s", entry.Name)
	} else {
		p.Line("%s  %s", entry.Name, dim.of("("+entry.Kind+")"))
	}
}

// Table describes a table or view.
func (p *Printer) Table(t client.Table) {
	p.Line("%s %s at %s", t.Kind, bold.of(t.Name), shortID(t.Commit))
	var facts, columns [][]span
	fact := func(name, value string) {
		if value != "" {
			facts = append(facts, []span{plain(name + ":"), plain(value)})
		}
	}
	if t.FormatVersion > 0 {
		t.Format = fmt.Sprintf("%s v%d", t.Format, t.FormatVersion)
	}
	fact("Format", t.Format)
	fact("Files", map[string]string{
		client.Isolated: "isolated: each branch has its own",
		client.Shared:   "shared by all revisions, and not versioned",
	}[t.Files])
	fact("Location", t.Location)
	fact("Metadata", t.MetadataLocation)
	fact("Partitioning", strings.Join(t.Partitioning, ", "))
	if s := t.Snapshot; s != nil {
		fact("Snapshot", fmt.Sprintf("%d (%s, %s)", s.ID, s.Operation, words.Timestamp(s.Time)))
		fact("Data", describeTotals(*s))
	}
	p.grid("", facts)
	if t.Health != nil {
		p.health(*t.Health)
	}

	for _, c := range t.Columns {
		var required span
		if c.Required {
			required = plain("not null")
		}
		columns = append(columns, []span{plain(c.Name), cyan.of(c.Type), required, dim.of(c.Doc)})
	}
	if len(columns) > 0 {
		p.Line("\nColumns:")
	}
	p.grid("  ", columns)
	if len(t.Properties) > 0 {
		p.Line("\nProperties:")
	}
	for _, key := range slices.Sorted(maps.Keys(t.Properties)) {
		p.Line("  %s = %s", key, t.Properties[key])
	}
	for _, dialect := range slices.Sorted(maps.Keys(t.SQL)) {
		p.Line("\nSQL (%s):", dialect)
		p.Text("  ", t.SQL[dialect])
	}
}

func describeTotals(s client.Snapshot) string {
	var parts []string
	hasDeletes := s.DeleteFiles != nil && *s.DeleteFiles > 0
	if s.Rows != nil && hasDeletes {
		parts = append(parts, words.Count(*s.Rows, "row")+" before deletes")
	} else if s.Rows != nil {
		parts = append(parts, words.Count(*s.Rows, "row"))
	}
	if s.DataFiles != nil {
		parts = append(parts, words.Count(*s.DataFiles, "data file"))
	}
	if hasDeletes {
		parts = append(parts, words.Count(*s.DeleteFiles, "delete file"))
	}
	if s.Bytes != nil {
		parts = append(parts, words.Size(*s.Bytes))
	}
	return strings.Join(parts, ", ")
}

// Rows prints a table's rows under their column names.
func (p *Printer) Rows(r client.Rows) {
	header := make([]span, len(r.Columns))
	for i, column := range r.Columns {
		header[i] = span{text: column.Name, style: bold, alignRight: numericType.MatchString(column.Type)}
	}
	rows := [][]span{header}
	for _, values := range r.Rows {
		row := make([]span, min(len(values), len(header)))
		for i := range row {
			row[i] = valueCell(values[i])
			row[i].alignRight = header[i].alignRight
		}
		rows = append(rows, row)
	}
	p.grid("", rows)
	p.Line("%s", dim.of("("+words.Count(len(r.Rows), "row")+")"))
}

// valueCell decodes only strings, so a number keeps every digit.
func valueCell(value json.RawMessage) span {
	var text *string
	switch {
	case json.Unmarshal(value, &text) != nil:
		return plain(string(value))
	case text == nil:
		return dim.of("NULL")
	case *text == "NULL":
		return plain(`"NULL"`)
	}
	return plain(*text)
}

// Status prints the changes in working directories, and the commits that recorded them.
func (p *Printer) Status(status client.Status) {
	if len(status.Directories) == 0 {
		p.Line("No unrecorded changes on %s.", bold.of(status.Branch))
	}
	for _, d := range status.Directories {
		if d.Commit != nil {
			p.Line("[%s %s] %s", bold.of(status.Branch), shortID(d.Commit.ID), words.Subject(d.Commit.Message))
		}
		p.Line("%s: %s added, %s removed, %s rewritten", bold.of(d.Name),
			words.Count(d.Added, "file"), d.Removed, d.Rewritten)
		if folders := strings.Join(d.Busy, ", "); len(d.Busy) > 0 {
			p.Line("  %s",
				yellow.of("a job seems to be writing "+d.Location+"/"+folders+", which is not recorded until it ends"))
		}
		for _, warning := range d.Warnings {
			p.Line("  %s", red.of("! "+warning))
		}
		if d.Problem != "" {
			p.Line("  %s", red.of("! "+d.Problem))
		}
	}
	p.notes(status.Notes)
}

// Synced reports the tables whose files are in place.
func (p *Printer) Synced(result client.SyncResult) {
	p.Line("The files of %s are in place.", words.Count(len(result.Tables), "table"))
}

// Adopted reports a table whose files are now Tarn's.
func (p *Printer) Adopted(result client.ModeResult) {
	p.Line("The files of %s are Tarn's own.", result.Name)
	p.notes(result.Notes)
}

// Shared reports a table whose files are no longer versioned.
func (p *Printer) Shared(result client.ModeResult) {
	p.Line("The files of %s are shared by every revision from here on.", result.Name)
	p.notes(result.Notes)
}
