package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

var exportStyles = map[string]style{client.ExportDone: green, client.ExportFailed: red, client.ExportRunning: cyan}

// Export prints one export with its tables.
func (p *Printer) Export(e client.Export) {
	p.Line("Export %s of %s (%s) to %s: %s", e.ID, bold.of(e.Settings.Revision),
		shortID(e.Commit), e.Destination, exportStyles[e.State].of(e.State))
	var rows [][]span
	for _, t := range e.Tables {
		rows = append(rows,
			[]span{bold.of(t.Name), plain("as " + t.Database + "." + t.Table), plain(describeExported(e, t))})
	}
	p.grid("  ", rows)
	for _, t := range e.Tables {
		for _, note := range t.Notes {
			p.Line("%s: %s", t.Name, note)
		}
	}
	p.notes(e.Notes)
	switch {
	case e.Progress != nil:
		p.ExportProgress(*e.Progress)
	case e.Error != nil:
		p.Text("", e.Error.Message)
	case len(e.Tables) == 0:
		p.Line("It has no tables.")
	case e.Settings.HMS != "" || e.Settings.GlueDatabase != "":
		p.Line("Registered in %s.", cmp.Or(e.Settings.HMS, "Glue"))
	}
	if e.DDL != "" {
		p.Line("Athena's DDL: %s", e.DDL)
	}
	if e.Followed && e.Error == nil {
		p.Line("It belongs to a follow of %s: `tarn export list` shows that.", e.Settings.Revision)
	}
}

func describeExported(e client.Export, t client.ExportedTable) string {
	if e.Settings.Kind == client.IcebergExport {
		return t.Location
	}
	parts := []string{words.Count(t.Files, "file")}
	if t.Partitions > 0 {
		parts[0] += " in " + words.Count(t.Partitions, "partition")
	}
	if t.MaterializedFiles > 0 {
		parts = append(parts, fmt.Sprintf("%d materialized", t.MaterializedFiles))
	}
	return strings.Join(append(parts, words.Count(t.WrittenManifests, "manifest")+" written"), ", ")
}

// ExportProgress prints one line.
func (p *Printer) ExportProgress(progress client.ExportProgress) {
	line := fmt.Sprintf("%s: %d of %s, %s", progress.Stage, progress.Tables,
		words.Count(progress.TotalTables, "table"), words.Count(progress.Partitions, "partition"))
	if progress.InspectedFiles+progress.RewrittenFiles > 0 {
		line += fmt.Sprintf(", %s inspected and %d rewritten",
			words.Count(progress.InspectedFiles, "file"), progress.RewrittenFiles)
	}
	p.Line("%s", line)
}

// Exports lists the followed branches, and then the exports.
func (p *Printer) Exports(follows []client.Follow, exports []client.Export) {
	for _, f := range follows {
		p.Line("Following %s to %s, at most every %s, keeping %s", bold.of(f.Settings.Revision),
			f.Destination, time.Duration(f.IntervalSeconds)*time.Second, f.Keep)
		if f.LastError == "" {
			p.Line("  %s at %s, with export %s", green.of("up to date"), words.Timestamp(f.LastRunAt), f.LastExport)
		} else {
			p.Line("  %s at %s; the last good export is %s", red.of("failed"),
				words.Timestamp(f.LastRunAt), f.LastExport)
			p.Text("  ", f.LastError)
		}
		newest := slices.IndexFunc(exports,
			func(e client.Export) bool { return e.Destination == f.Destination && e.State == client.ExportDone })
		if newest < 0 || exports[newest].ID < f.LastExport {
			p.Line("  that export was deleted; the branch's next commit makes another")
		} else if exports[newest].ID > f.LastExport && !exports[newest].Followed {
			p.Line("  export %s was made by hand since", exports[newest].ID)
		}
	}
	if len(exports) == 0 {
		p.Line("No exports.")
	}
	var rows [][]span
	for _, e := range exports {
		rows = append(rows, []span{
			{text: strconv.FormatInt(e.ID, 10), alignRight: true}, exportStyles[e.State].of(e.State),
			dim.of(words.Timestamp(e.StartedAt)),
			bold.of(e.Settings.Revision), shortID(e.Commit), plain(cmp.Or(e.Directory, e.Destination)),
		})
	}
	p.grid("", rows)
}
