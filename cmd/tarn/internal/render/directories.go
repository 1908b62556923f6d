package render

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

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

func (p *Printer) notes(notes []string) {
	for _, note := range notes {
		p.Text("", note)
	}
}
