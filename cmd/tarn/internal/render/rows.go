package render

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// RowDiff prints each row that differs on one line, and then the counts.
func (p *Printer) RowDiff(d client.ComparedRows) {
	total := d.Added + d.Removed + d.Changed
	if total == 0 {
		p.Line("No rows differ.")
		return
	}
	columns := client.ColumnNames(d.Columns)
	columnsBefore := slices.Concat(columns, client.ColumnNames(d.DroppedColumns))
	for _, row := range d.Rows {
		switch row.Change {
		case client.Added:
			p.Line("%s", green.of("+ "+words.Cells(row.After, columns)))
		case client.Removed:
			p.Line("%s", red.of("- "+words.Cells(row.Before, columnsBefore)))
		default:
			p.changedRow(d.RowDiff, row)
		}
	}
	p.unshown("", total-int64(len(d.Rows)), len(d.Rows), "--limit")
	p.Line("%s added, %s removed, %s changed",
		words.Count(d.Added, "row"), humanize.Comma(d.Removed), humanize.Comma(d.Changed))
	if len(d.Key) == 0 && d.Changed == 0 {
		p.Line("%s", dim.of("The table has no key, so an update is one row removed and one added. --key names one."))
	}
}

func (p *Printer) changedRow(d client.RowDiff, row client.RowChange) {
	changed := client.DifferingColumns(d.Columns, row.Before, row.After)
	key := d.Key
	if len(key) == 0 { // row ids have paired it, and only its other values say which row it is
		isChanged := func(name string) bool { return slices.Contains(changed, name) }
		key = slices.DeleteFunc(client.ColumnNames(d.Columns), isChanged)
	}
	cells := make([]string, len(changed))
	for i, name := range changed {
		cells[i] = name + " " + words.Value(row.Before[name]) + " -> " + words.Value(row.After[name])
	}
	for _, name := range client.ColumnNames(d.DroppedColumns) {
		cells = append(cells, name+" "+words.Value(row.Before[name])+" -> no column")
	}
	p.Line("%s: %s", yellow.of("~ "+words.Cells(row.After, key)), strings.Join(cells, ", "))
}

// unshown says how to see the rows that follow those shown, if there are any of both.
func (p *Printer) unshown(indent string, count int64, shown int, flag string) {
	if count > 0 && shown > 0 {
		p.Line("%s%s", indent, dim.of("and "+words.Count(count, "more row")+": raise "+flag+" to see more"))
	}
}

// rowConflicts prints each row's key and reason, above its three versions.
func (p *Printer) rowConflicts(c client.RowConflicts) {
	p.Line("    %s:", words.Count(c.Count, "conflicting row"))
	for _, row := range c.Rows {
		if len(c.Key) > 0 {
			p.Line("    %s: %s", bold.of(words.Cells(row.AnyVersion(), c.Key)), row.Reason)
		} else {
			p.Line("    %s", row.Reason)
		}
		columns := c.TellingColumns(row)
		var versions [][]span
		for _, version := range row.Versions() {
			cells := plain(words.Cells(version.Row, columns))
			if version.Row == nil {
				cells = dim.of("no row")
			} else if len(columns) == 0 {
				cells = dim.of("the row")
			}
			versions = append(versions, []span{plain(version.Name), cells})
		}
		p.grid("      ", versions)
	}
	p.unshown("    ", c.Unshown(), len(c.Rows), "--conflict-rows")
}

// Blame prints each row after the commit that wrote it.
func (p *Printer) Blame(b client.Blame) {
	if b.Total == 0 {
		p.Line("No row matches.")
		return
	}
	header := []span{bold.of("commit"), bold.of("author"), bold.of("time")}
	for _, column := range b.Columns {
		header = append(header, span{text: column.Name, style: bold, alignRight: numericType.MatchString(column.Type)})
	}
	rows := [][]span{header}
	for _, row := range b.Rows {
		commit := shortID(row.Commit)
		if row.OrEarlier {
			commit.text += " or earlier"
		}
		cells := []span{commit, plain(row.Author), dim.of(words.Timestamp(row.Time))}
		for _, column := range b.Columns {
			cell := valueCell(row.Row[column.Name])
			cell.alignRight = header[len(cells)].alignRight
			cells = append(cells, cell)
		}
		rows = append(rows, cells)
	}
	p.grid("", rows)
	p.Unblamed(b)
}

// Unblamed says if more rows match than were blamed.
func (p *Printer) Unblamed(b client.Blame) {
	p.unshown("", b.Total-int64(len(b.Rows)), len(b.Rows), "--limit")
}
