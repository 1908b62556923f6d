package render

import (
	"fmt"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// Reset reports a reset, with the command that undoes it.
func (p *Printer) Reset(r client.ResetResult) {
	p.notes(r.Notes)
	if r.From.ID == r.To.ID {
		p.Line("%s is already at %s %s", bold.of(r.Branch), shortID(r.To.ID), words.Subject(r.To.Message))
		return
	}
	p.Line("%s is now at %s %s", bold.of(r.Branch), shortID(r.To.ID), words.Subject(r.To.Message))
	p.Line("To undo this: tarn reset %s --to %s", r.Branch, shortID(r.From.ID).text)
}

// RefMove prints an entry of the ref log on one line.
func (p *Printer) RefMove(m client.RefMove) {
	var where string
	switch {
	case m.From == "":
		where = "at " + shortID(m.To).text
	case m.To == "":
		where = "was " + shortID(m.From).text
	default:
		where = shortID(m.From).text + " -> " + shortID(m.To).text
	}
	p.Line("%s  %s  %s %s  %s  %s", words.Timestamp(m.Time), fmt.Sprintf("%-6s", m.Action),
		m.Kind, bold.of(m.Name), yellow.of(where), dim.of(m.Author))
}
