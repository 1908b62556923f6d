package postgres

import (
	"context"
	"errors"
	"time"
)

// WebhookStore keeps subscriptions.
type WebhookStore struct{ *conn }

// ErrTooManyWebhooks means that there is no room for another, and nothing was written.
var ErrTooManyWebhooks = errors.New("too many webhooks")

// Webhook subscribes a URL to some kinds of event on the refs that match a pattern, in which * is any text.
type Webhook struct {
	Name, URL, Secret, Refs string
	Kinds                   []string
}

// WebhookStatus is a webhook with the state of its queue.
type WebhookStatus struct {
	Webhook
	CreatedAt     time.Time
	Pending       int64
	OldestPending *time.Time
	// Failures counts the attempts since the last delivery, and LastError is the newest one's.
	Failures    int
	LastError   string
	DeliveredAt *time.Time
}

// PutWebhook adds a webhook if there are fewer than limit, and logs that. One that has the name is
// replaced, keeps its queue and is due at once.
func (s WebhookStore) PutWebhook(ctx context.Context, w Webhook, limit int, event AuditEvent) error {
	return s.execOne(ctx, ErrTooManyWebhooks, `
		WITH put AS (
			INSERT INTO tarn_webhooks (name, url, secret, refs, kinds)
			SELECT $5::text, $6, $7, $8, $9
			WHERE (SELECT count(*) FROM tarn_webhooks WHERE lower(name) <> lower($5 COLLATE "C")) < $10
			ON CONFLICT (lower(name)) DO UPDATE
			SET name = excluded.name, url = excluded.url, secret = excluded.secret, refs = excluded.refs,
				kinds = excluded.kinds
			RETURNING id
		), due AS (
			INSERT INTO tarn_deliveries (webhook) SELECT id FROM put
			ON CONFLICT (webhook) DO UPDATE
			SET claim = tarn_deliveries.claim + 1, due_at = excluded.due_at, failures = 0, last_error = ''
		)
		`+auditFrom+`put`, event.with(w.Name, w.URL, w.Secret, w.Refs, w.Kinds, limit)...)
}

// Webhooks returns the webhook with a name or, given none, all of them by name.
func (s WebhookStore) Webhooks(ctx context.Context, name string) ([]WebhookStatus, error) {
	return queryAll[WebhookStatus](ctx, s, `
		SELECT name, url, secret, refs, kinds, created_at, pending, oldest, failures, last_error, delivered_at
		FROM tarn_webhooks w JOIN tarn_deliveries ON webhook = id,
		LATERAL (SELECT count(*) AS pending, min(at) AS oldest FROM tarn_events WHERE webhook = w.id) queue
		WHERE $1 = '' OR lower(name) = lower($1 COLLATE "C") ORDER BY lower(name)`, name)
}

// WebhookLag is how long a webhook's next event has waited.
type WebhookLag struct {
	Name    string
	Seconds float64
}

// WebhookLags costs the same however long the queues are.
func (s WebhookStore) WebhookLags(ctx context.Context) ([]WebhookLag, error) {
	return queryAll[WebhookLag](ctx, s, `
		SELECT name, coalesce((
			SELECT extract(epoch FROM statement_timestamp() - at)::float8
			FROM tarn_events WHERE webhook = w.id ORDER BY position LIMIT 1), 0)
		FROM tarn_webhooks w`)
}

// DeleteWebhook removes a webhook with its queue, and returns it as it last stood, or ErrNotFound. It
// logs the event with the number of events dropped at the end of its Detail.
func (s WebhookStore) DeleteWebhook(ctx context.Context, name string, event AuditEvent) (WebhookStatus, error) {
	// Each step reads the one before, so that rows are locked in the order in which a delivery locks them.
	return queryOne[WebhookStatus](ctx, s, `
		WITH deleted AS (DELETE FROM tarn_webhooks WHERE lower(name) = lower($5 COLLATE "C") RETURNING *),
		stopped AS (DELETE FROM tarn_deliveries WHERE webhook = (SELECT id FROM deleted) RETURNING *),
		dropped AS (DELETE FROM tarn_events WHERE webhook = (SELECT webhook FROM stopped) RETURNING at),
		queue AS (SELECT count(*) AS pending, min(at) AS oldest FROM dropped),
		logged AS (
			INSERT INTO tarn_audit (actor, action, subject, detail)
			SELECT $1, $2, $3, $4::text || pending FROM deleted, queue)
		SELECT name, url, secret, refs, kinds, created_at, pending, oldest, failures, last_error, delivered_at
		FROM deleted, stopped, queue`, event.with(name)...)
}
