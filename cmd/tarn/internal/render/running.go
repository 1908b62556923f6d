package render

import (
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// RunningMerges prints one line for each.
func (p *Printer) RunningMerges(merges []client.RunningMerge) {
	if len(merges) == 0 {
		p.Line("No merge is running.")
	}
	var rows [][]span
	for _, m := range merges {
		kind := m.Kind
		if m.DryRun {
			kind += " (dry run)"
		}
		rows = append(rows, []span{
			yellow.of(m.ID), plain(kind), bold.of(m.Source), plain("on " + m.Target), plain(m.Author),
			dim.of(words.Timestamp(m.StartedAt)), plain(rowWork(m)),
		})
	}
	p.grid("", rows)
}

// MergeProgress prints one line.
func (p *Printer) MergeProgress(m client.RunningMerge, waited time.Duration) {
	line := fmt.Sprintf("%s running for %s", m.Kind, waited.Round(time.Second))
	if m.Table != "" {
		line += ", " + rowWork(m)
	}
	p.Line("%s", line)
}

func rowWork(m client.RunningMerge) string {
	if m.Table == "" {
		return ""
	}
	return fmt.Sprintf("%s: %s of %s", m.Table, words.Size(m.DoneBytes), words.Size(m.TotalBytes))
}
