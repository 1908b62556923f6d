package render

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

func (p *Printer) health(h client.Health) {
	var facts [][]span
	fact := func(name, value string) {
		if value != "" {
			facts = append(facts, []span{plain(name + ":"), plain(value)})
		}
	}
	if h.SmallFiles != nil && h.DataFiles != nil {
		fact("Small files", fmt.Sprintf("%s of %s, for a target of %s",
			countIfKnown(h.SmallFiles), countIfKnown(h.DataFiles), words.Size(h.TargetFileSize)))
	}
	fact("Delete files", countIfKnown(h.DeleteFiles))
	fact("Manifests", countIfKnown(h.Manifests))
	fact("Snapshots", humanize.Comma(int64(h.Snapshots)))
	fact("Not counted", h.Problem)
	if h.Storage != nil {
		fact("Only in history", amount(h.Storage.History))
		for _, use := range h.Storage.OnlyOn {
			fact("Only on "+use.Kind+" "+use.Ref, amount(use.Amount))
		}
		fact("Measured", words.Timestamp(h.Storage.MeasuredAt))
	}
	fact("Last compaction", timeOrNone(h.LastCompaction))
	fact("Last collection", timeOrNone(h.LastCollection))
	fact("Compaction", h.Compaction)
	p.Line("\nHealth:")
	p.grid("  ", facts)
}

func countIfKnown(count *int64) string {
	if count == nil {
		return ""
	}
	return humanize.Comma(*count)
}

func timeOrNone(at *time.Time) string {
	if at == nil {
		return "none"
	}
	return words.Timestamp(*at)
}
