package render

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// Webhook prints a subscription and the state of its queue.
func (p *Printer) Webhook(w client.Webhook) {
	p.Line("%s: %s on %s to %s, signed with %s", bold.of(w.Name),
		strings.Join(w.Events, ", "), cyan.of(w.Refs), w.Host, w.Secret)
	switch {
	case w.OldestPending != nil:
		p.Line("  %s pending, the oldest from %s", words.Count(w.Pending, "event"), words.Timestamp(*w.OldestPending))
	case w.DeliveredAt != nil:
		p.Line("  nothing pending, last delivered at %s", words.Timestamp(*w.DeliveredAt))
	default:
		p.Line("  nothing pending")
	}
	if w.Failures > 0 {
		p.Line("  %s: %s", red.of(words.Count(w.Failures, "failed attempt")), w.LastError)
	}
}

// DeletedWebhook says what went with a webhook.
func (p *Printer) DeletedWebhook(w client.Webhook) {
	p.Line("Deleted webhook %s", w.Name)
	if w.Pending > 0 {
		p.Line("  dropped %s", words.Count(w.Pending, "pending event"))
	}
}
