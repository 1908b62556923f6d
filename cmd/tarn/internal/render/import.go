package render

import "github.com/tarn-catalog/tarn/catalog/api/client"

// Import prints an import's report, with what needs attention last. Of what is unchanged, it lists
// only the entries that it has something to say about.
func (p *Printer) Import(r client.ImportResult, dryRun bool) {
	switch {
	case r.Commit != nil:
		p.Line("[%s %s] %s", bold.of(r.Branch), shortID(r.Commit.ID), subject(r.Commit.Message))
	case dryRun && len(r.Added)+len(r.Updated) > 0:
		p.Line("Dry run. This would change on %s:", bold.of(r.Branch))
	default:
		p.Line("Nothing to change on %s.", bold.of(r.Branch))
	}
	var rows [][]span
	list := func(outcome span, lines []client.Imported, all bool) {
		for _, line := range lines {
			if all || line.Reason != "" {
				rows = append(rows, []span{outcome, plain(line.Kind), bold.of(line.Name), plain(line.Reason)})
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
}
