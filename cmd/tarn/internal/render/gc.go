package render

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

var collectionStyles = map[string]style{
	client.CollectionDone: green, client.CollectionRunning: cyan, client.CollectionStopped: yellow,
}

func amount(a client.Amount) string { return words.Count(a.Files, "file") + ", " + words.Size(a.Bytes) }

// Retentions prints a line for each pattern.
func (p *Printer) Retentions(list client.RetentionList) {
	var rows [][]span
	for _, r := range list.Retentions {
		rows = append(rows, []span{bold.of(r.Refs), plain(duration(r.Seconds))})
	}
	p.grid("", rows)
}

// duration spells seconds as flags take them.
func duration(seconds int64) (text string) {
	for i, unit := range []int64{24 * 3600, 3600, 60, 1} {
		if seconds >= unit {
			text, seconds = fmt.Sprintf("%s%d%c", text, seconds/unit, "dhms"[i]), seconds%unit
		}
	}
	return cmp.Or(text, "0s")
}

// Collection prints a collection that is done.
func (p *Printer) Collection(c client.Collection) {
	expired, fate, deleted := "Expired", "deleted", "Deleted"
	if c.DryRun {
		expired, fate, deleted = "Dry run: would expire", "to delete", "Would delete"
	}
	p.Line("%s %s and %s.", expired, words.Count(c.ExpiredCommits, "commit"),
		words.Count(c.ExpiredSnapshots, "snapshot"))
	p.Garbage(c.Tables, fate)
	p.Line("%s %s, of %s.", deleted, amount(c.Deleted), amount(c.Listed))
	if c.Waiting.Files > 0 {
		p.Line("Left for a run after the grace period: %s.", amount(c.Waiting))
	}
	p.notes(c.Notes)
}

// Garbage prints a line for each table.
func (p *Printer) Garbage(tables []client.Garbage, fate string) {
	rows := [][]span{{dim.of("table"), dim.of(fate), dim.of("waiting")}}
	for _, t := range tables {
		rows = append(rows, []span{bold.of(t.Table), plain(amount(t.Deleted)), plain(amount(t.Waiting))})
	}
	if len(tables) > 0 {
		p.grid("  ", rows)
	}
}

// CollectionProgress prints one line.
func (p *Printer) CollectionProgress(c client.Collection) {
	p.Line("%s: %s read, %s listed, %s of garbage", c.Stage, words.Count(c.ManifestsRead, "manifest"),
		words.Count(c.Listed.Files, "file"), words.Count(c.Deleted.Files+c.Waiting.Files, "file"))
}

// CollectionLine sums up a collection, with what needs a look.
func (p *Printer) CollectionLine(c client.Collection) {
	what := "deleted " + amount(c.Deleted)
	switch {
	case c.State != client.CollectionDone:
		what = "while " + cmp.Or(c.Stage, "starting")
	case c.DryRun:
		what = "a dry run"
	}
	if c.Erases != "" {
		what += ", erasing " + c.Erases
	}
	p.Line("%s  %s  %s  %s  %s", yellow.of(strconv.FormatInt(c.ID, 10)), dim.of(words.Timestamp(c.StartedAt)),
		cmp.Or(collectionStyles[c.State], red).of(c.State), bold.of(c.Author), what)
	p.Text("  ", c.Error)
	p.Text("  ", c.Notes...)
	if c.Scheduled && c.WaitsFor != "" {
		p.Line("  It was scheduled, and asks for %s.", bold.of("`"+c.WaitsFor+"`"))
	}
}

// Erasure prints the pins, and what became of them.
func (p *Printer) Erasure(e client.Erasure) {
	var rows [][]span
	for _, pin := range e.Pins {
		rows = append(rows, []span{cyan.of(pin.Kind), bold.of(pin.Name), plain(pin.Fate)})
	}
	p.grid("", rows)
	if e.Rows != nil {
		p.erasedRows(e)
		return
	}
	if e.Collection == nil {
		p.Line("Nothing was changed. `tarn erase %s --yes` does this, and cannot be undone.", e.Table)
		return
	}
	p.Line("Erased the old versions of %s, and deleted %s.", bold.of(e.Table), amount(e.Collection.Deleted))
	p.notes(e.Collection.Notes)
}

func (p *Printer) erasedRows(e client.Erasure) {
	if e.Rows.Rows == 0 {
		p.noErasedRows(e)
		return
	}
	found := fmt.Sprintf("%s in %s (%s)",
		words.Count(e.Rows.Rows, "row"), words.Count(e.Rows.DataFiles, "data file"), words.Size(e.Rows.Bytes))
	if e.Collection == nil {
		p.Line("Found %s of %s. Nothing was changed. With --yes they are erased, which cannot be undone.",
			found, bold.of(e.Table))
		return
	}
	p.Line("Erased %s from %s, and deleted %s.", found, bold.of(e.Table), amount(e.Collection.Deleted))
	p.notes(e.Collection.Notes)
}

// noErasedRows must not let a mistyped value pass for an erasure.
func (p *Printer) noErasedRows(e client.Erasure) {
	p.Line("No row of %s matches the filter, on any branch, tag or retained commit.", bold.of(e.Table))
	if e.Collection == nil {
		p.Line("Nothing was changed. With --yes, any files of expired commits are still deleted, unsearched.")
		return
	}
	p.Line("Erased no row, and deleted %s.", amount(e.Collection.Deleted))
	p.notes(e.Collection.Notes)
}

// Verdict prints each problem.
func (p *Printer) Verdict(v client.Verdict) {
	for _, problem := range v.Problems {
		if problem.Table == "" {
			p.Line("%s at %s: %s", red.of("the store"), problem.Revision, problem.Message)
		} else {
			p.Line("%s at %s: %s: %s", red.of(problem.Table), problem.Revision, problem.Location, problem.Message)
		}
	}
	p.notes(v.Notes)
	p.Line("Verified %s, with %s and %s: %s.", words.Count(v.Revisions, "revision"),
		words.Count(v.Objects, "stored object"), words.Count(v.Files, "file"), words.Count(v.ProblemCount, "problem"))
}
