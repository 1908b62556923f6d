package render

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

var changeStyles = map[string]style{
	client.Added: green, client.Removed: red, client.Changed: yellow, client.Renamed: cyan,
}

func changeCells(c client.Change) []span {
	name := c.Name
	if c.OldName != "" {
		name = c.OldName + " -> " + name
	}
	return []span{changeStyles[c.Change].of(c.Change), plain(c.Kind), bold.of(name)}
}

// Difference prints how one entry differs.
func (p *Printer) Difference(d client.Difference) {
	heading := changeCells(d.Change)
	p.Line("%s %s %s", heading[0], heading[1], heading[2])
	for _, column := range d.Columns {
		p.detail("column ", column.From.Describe(), column.To.Describe())
	}
	for _, setting := range d.Settings {
		p.detail(setting.Name+": ", setting.From, setting.To)
	}
	for _, property := range d.Properties {
		p.detail("property "+property.Name+" = ", property.From, property.To)
	}
	if d.Data != nil {
		p.data(*d.Data)
	}
	if d.Problem != "" {
		p.Line("  %s", red.of("! "+d.Problem))
	} else if d.Change.Change == client.Changed && d.Data == nil &&
		len(d.Columns)+len(d.Settings)+len(d.Properties) == 0 {
		p.Line("  %s", dim.of("only its history or statistics differ")) // as after a revert
	}
}

func (p *Printer) detail(label string, from, to *string) {
	if from != nil {
		p.marked(red, "- ", label+*from)
	}
	if to != nil {
		p.marked(green, "+ ", label+*to)
	}
}

func (p *Printer) marked(s style, mark, text string) {
	for line := range strings.Lines(text) {
		p.Line("  %s", s.of(mark+strings.TrimRight(line, "\r\n")))
		mark = mark[:1] + "     "
	}
}

func (p *Printer) data(d client.DataChange) {
	if !d.IsWholeFiles() {
		p.Line("  %s", yellow.of("~ "+describeRows(d)))
		d.Added.Rows, d.Removed.Rows = 0, 0 // they are not the rows of the files
	}
	p.detail("", describeFiles(d.Removed), describeFiles(d.Added))
	if len(d.Partitions) == 0 {
		return
	}
	names := strings.Join(d.Partitions, ", ")
	if more := d.PartitionCount - len(d.Partitions); more > 0 {
		names += " and " + strconv.Itoa(more) + " more"
	}
	p.Line("    in %s: %s", words.Count(d.PartitionCount, "partition"), names)
}

func describeRows(d client.DataChange) string {
	if d.Rows == nil {
		return "rows not compared: " + d.RowsProblem
	}
	var parts []string
	add := func(count int64, verb string) {
		if count > 0 {
			parts = append(parts, words.Count(count, "row")+" "+verb)
		}
	}
	add(d.Rows.Added, "added")
	add(d.Rows.Removed, "removed")
	add(d.Rows.Changed, "changed")
	return cmp.Or(strings.Join(parts, ", "), "the same rows, in other files")
}

func describeFiles(f client.FileCounts) *string {
	var parts []string
	if f.Partitions > 0 {
		parts = append(parts, words.Count(f.Partitions, "partition"))
	}
	if f.Rows > 0 {
		parts = append(parts, words.Count(f.Rows, "row")+" in "+words.Count(f.DataFiles, "data file"))
	} else if f.DataFiles > 0 {
		parts = append(parts, words.Count(f.DataFiles, "data file"))
	}
	if f.DeleteFiles > 0 {
		parts = append(parts, words.Count(f.Deletes, "delete")+" in "+words.Count(f.DeleteFiles, "delete file"))
	}
	if parts == nil {
		return nil
	}
	if f.DataFiles+f.DeleteFiles == 0 {
		return &parts[0]
	}
	return new(strings.Join(parts, ", ") + " (" + words.Size(f.Bytes) + ")")
}

// tally is empty for a zero.
func tally(s style, sign string, n int64, noun string) span {
	if n == 0 {
		return span{}
	}
	return span{text: sign + words.Count(n, noun), style: s, alignRight: true}
}

func mergedRowCells(rows *client.MergedRows) []span {
	switch {
	case rows == nil:
		return nil
	case *rows == client.MergedRows{}:
		return []span{dim.of("same rows")}
	}
	return []span{tally(green, "+", rows.Added, "row"), tally(red, "-", rows.Removed, "row")}
}

// DiffStat prints one line for each entry that differs.
func (p *Printer) DiffStat(differences []client.Difference) {
	var rows [][]span
	for _, d := range differences {
		data := cmp.Or(d.Data, &client.DataChange{})
		counts, remark := cmp.Or(data.Rows, &client.RowCounts{}), ""
		if data.RowsUnknown {
			remark = "rows not compared"
		} else if data.Rows != nil && *counts == (client.RowCounts{}) {
			remark = "same rows"
		}
		rows = append(rows, append(changeCells(d.Change),
			tally(green, "+", counts.Added, "row"), tally(red, "-", counts.Removed, "row"),
			tally(yellow, "~", counts.Changed, "row"),
			tally(green, "+", data.Added.Partitions, "partition"),
			tally(red, "-", data.Removed.Partitions, "partition"),
			tally(yellow, "", int64(len(d.Columns)), "column"), dim.of(remark), red.of(d.Problem)))
	}
	p.grid("", rows)
}
