package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// Commit prints a commit in full.
func (p *Printer) Commit(c client.Commit) {
	p.Line("%s", yellow.of("commit "+c.ID))
	if len(c.Parents) > 1 {
		p.Line("Merge:  %s %s", shortID(c.Parents[0]).text, shortID(c.Parents[1]).text)
	}
	p.Line("Author: %s", c.Author)
	p.Line("Date:   %s", words.Timestamp(c.Time))
	for _, key := range slices.Sorted(maps.Keys(c.Meta)) {
		p.Line("Meta:   %s=%s", key, c.Meta[key])
	}
	for _, erased := range c.Erased {
		p.Line("Erased: rows of %s, on %s", erased.Table, words.Timestamp(erased.Time))
	}
	if c.Message != "" {
		p.Line("")
		p.Text("    ", c.Message)
	}
}

// CommitLine prints a commit on one line.
func (p *Printer) CommitLine(c client.Commit) {
	p.Line("%s %s", shortID(c.ID), words.Subject(c.Message))
}

// Refs lists branches or tags, and marks the one named current.
func (p *Printer) Refs(refs []client.Ref, current string) {
	var rows [][]span
	for _, ref := range refs {
		name, message, expiry := plain(ref.Name), ref.Head.Message, ""
		switch {
		case ref.Kind == client.Tag:
			message = cmp.Or(ref.Message, message)
		case strings.EqualFold(ref.Name, current):
			name = green.of("* " + ref.Name)
		default:
			name = plain("  " + ref.Name)
		}
		if !ref.ExpiresAt.IsZero() {
			expiry = "(expires " + words.Timestamp(ref.ExpiresAt) + ")"
		}
		rows = append(rows, []span{name, shortID(ref.Head.ID), plain(words.Subject(message)), dim.of(expiry)})
	}
	p.grid("", rows)
}

// CreatedRef reports a new branch or tag.
func (p *Printer) CreatedRef(ref client.Ref) {
	p.Line("Created %s %s at %s", ref.Kind, bold.of(ref.Name), shortID(ref.Head.ID))
	if !ref.ExpiresAt.IsZero() {
		p.Line("It will be deleted at %s", words.Timestamp(ref.ExpiresAt))
	}
	p.notes(ref.Notes)
}

// DeletedRef reports a deleted branch or tag, with what would bring it back.
func (p *Printer) DeletedRef(ref client.Ref) {
	p.Line("Deleted %s %s (was %s)", ref.Kind, bold.of(ref.Name), shortID(ref.Head.ID))
	if ref.Kind == client.Branch {
		p.Line("To undo this: tarn branch restore %s", ref.Name)
	}
	p.notes(ref.Notes)
}

// Result prints the outcome of a merge, or of any other command that brings changes to a branch.
func (p *Printer) Result(r client.Result, dryRun bool) {
	switch {
	case r.Commit != nil:
		p.Line("[%s %s] %s", bold.of(r.Branch), shortID(r.Commit.ID), words.Subject(r.Commit.Message))
	case dryRun && len(r.Changes) > 0:
		p.Line("Dry run: no conflicts. This would change on %s:", bold.of(r.Branch))
	default:
		p.Line("Nothing to change on %s.", bold.of(r.Branch))
	}
	var rows [][]span
	for _, change := range r.Changes {
		rows = append(rows, append(changeCells(change), mergedRowCells(change.MergedRows)...))
	}
	p.grid("  ", rows)
	if r.Checks != nil {
		p.landedChecks(*r.Checks)
	}
	p.notes(r.Notes)
}

// Conflicts lists what could not be merged, each with its reason and the way out.
func (p *Printer) Conflicts(conflicts []client.Conflict) {
	for _, c := range conflicts {
		p.Line("%s %s %s: %s", red.of("CONFLICT"), c.Kind, bold.of(c.Name), c.Reason)
		if c.Rows != nil {
			p.rowConflicts(*c.Rows)
		}
		if c.Hint != "" {
			p.Line("    hint: %s", c.Hint)
		}
	}
}

func shortID(id string) span { return yellow.of(words.ShortID(id)) }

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
