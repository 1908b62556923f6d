package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// Import prints an import's report, with what needs attention last. Of what is unchanged, it lists
// only the entries that it has something to say about.
func (p *Printer) Import(r client.ImportResult, dryRun bool) {
	switch {
	case r.Commit != nil:
		p.Line("[%s %s] %s", bold.of(r.Branch), shortID(r.Commit.ID), words.Subject(r.Commit.Message))
	case dryRun && len(r.Added)+len(r.Updated) > 0:
		p.Line("Dry run. This would change on %s:", bold.of(r.Branch))
	default:
		p.Line("Nothing to change on %s.", bold.of(r.Branch))
	}
	var rows [][]span
	list := func(outcome span, lines []client.Imported, all bool) {
		for _, line := range lines {
			if all || line.Reason != "" {
				rows = append(rows, []span{outcome, plain(line.Kind), bold.of(line.Name),
					plain(cmp.Or(line.Reason, importedPartitions(line.Partitions)))})
			}
		}
	}
	list(green.of("added"), r.Added, true)
	list(cyan.of("updated"), r.Updated, true)
	list(dim.of("unchanged"), r.Unchanged, false)
	list(yellow.of("gone"), r.Gone, true)
	list(red.of("SKIPPED"), r.Skipped, true)
	p.grid("  ", rows)
	p.Line("%s added, %s updated, %s unchanged, %s skipped, %s gone from the source",
		len(r.Added), len(r.Updated), len(r.Unchanged), len(r.Skipped), len(r.Gone))
	var sum client.ImportedPartitions
	for _, line := range slices.Concat(r.Added, r.Updated, r.Unchanged) {
		if n := line.Partitions; n != nil {
			sum.Total += n.Total
			sum.Added += n.Added
			sum.Changed += n.Changed
			sum.Dropped += n.Dropped
		}
	}
	if sum != (client.ImportedPartitions{}) {
		p.Line("%s. Column statistics are not imported.", importedPartitions(&sum))
	}
}

func importedPartitions(n *client.ImportedPartitions) string {
	if n == nil {
		return ""
	}
	text := fmt.Sprintf("%d partitions", n.Total)
	if n.Total == 1 {
		text = "1 partition"
	}
	if n.Added == n.Total && n.Dropped == 0 {
		return text
	}
	return fmt.Sprintf("%s: %d added, %d changed, %d dropped", text, n.Added, n.Changed, n.Dropped)
}
