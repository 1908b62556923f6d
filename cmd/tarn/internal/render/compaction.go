package render

import (
	"fmt"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// Compaction reports the files that have left a table, and those that have come in their place.
func (p *Printer) Compaction(c client.Compaction) {
	switch {
	case c.Removed == client.CompactedFiles{}:
		p.Line("Nothing to compact in %s on %s.", c.Table, c.Branch)
	case c.DryRun:
		p.Line("A compaction of %s on %s would replace %s.", c.Table, c.Branch, compactedFiles(c.Removed))
	default:
		p.Line("Compacted %s on %s in commit %s.", c.Table, c.Branch, words.ShortID(c.Commits[len(c.Commits)-1]))
		p.Line("  before: %s", compactedFiles(c.Removed))
		p.Line("  after:  %s", compactedFiles(c.Added))
	}
	p.notes(c.Notes)
}

func compactedFiles(c client.CompactedFiles) string {
	return fmt.Sprintf("%s and %s (%s), in %s", words.Count(c.DataFiles, "data file"),
		words.Count(c.DeleteFiles, "delete file"), words.Size(c.Bytes), words.Count(c.Manifests, "manifest"))
}
