package postgres

import (
	"context"
	"errors"
	"time"
)

// WebhookStore keeps subscriptions, and the queue of each.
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

// ErrClaimLost means that a webhook has been claimed again, replaced or deleted.
var ErrClaimLost = errors.New("the claim on the webhook has ended")

// Event is a move of a ref that a webhook has yet to be told of. MoveRef and CreateRef queue them.
type Event struct {
	Position         int64
	ID, Kind, Ref    string
	At               time.Time
	Author           string
	OldHead, NewHead []byte
}

// WebhookClaim is the sole right to deliver a webhook's events, for as long as its lease lasts.
type WebhookClaim struct {
	Webhook, Number   int64
	Name, URL, Secret string
	Failures          int
}

// ClaimWebhooks leases every webhook that has events and is due.
func (s WebhookStore) ClaimWebhooks(ctx context.Context, lease time.Duration) ([]WebhookClaim, error) {
	return queryAll[WebhookClaim](ctx, s, `
		WITH due AS MATERIALIZED (
			SELECT webhook FROM tarn_deliveries d
			WHERE due_at <= statement_timestamp()
			AND (SELECT min(position) FROM tarn_events WHERE webhook = d.webhook) IS NOT NULL
			FOR UPDATE SKIP LOCKED)
		UPDATE tarn_deliveries d SET claim = claim + 1, due_at = statement_timestamp() + $1::interval
		FROM due JOIN tarn_webhooks ON id = due.webhook WHERE d.webhook = due.webhook
		RETURNING d.webhook, claim, name, url, secret, failures`, lease)
}

// Events returns the first limit events of a webhook's queue.
func (s WebhookStore) Events(ctx context.Context, claim WebhookClaim, limit int) ([]Event, error) {
	return queryAll[Event](ctx, s, `
		SELECT position, id::text, kind, ref, at, author, old_head, new_head
		FROM tarn_events WHERE webhook = $1 ORDER BY position LIMIT $2`, claim.Webhook, limit)
}

// MarkDelivered takes an event off its queue and renews the lease, or returns ErrClaimLost.
func (s WebhookStore) MarkDelivered(ctx context.Context, claim WebhookClaim, event Event, lease time.Duration) error {
	return s.execOne(ctx, ErrClaimLost, `
		WITH renewed AS (
			UPDATE tarn_deliveries
			SET due_at = statement_timestamp() + $4::interval, delivered_at = statement_timestamp(), failures = 0,
				last_error = ''
			WHERE webhook = $1 AND claim = $2 RETURNING webhook)
		DELETE FROM tarn_events WHERE webhook = (SELECT webhook FROM renewed) AND position = $3`,
		claim.Webhook, claim.Number, event.Position, lease)
}

// MarkFailed ends a claim, and makes the webhook due after a pause.
func (s WebhookStore) MarkFailed(ctx context.Context, claim WebhookClaim, reason string, pause time.Duration) error {
	return s.execOne(ctx, ErrClaimLost, `
		UPDATE tarn_deliveries
		SET due_at = statement_timestamp() + $4::interval, failures = failures + 1, last_error = $3
		WHERE webhook = $1 AND claim = $2`, claim.Webhook, claim.Number, reason, pause)
}

// ReleaseWebhook ends a claim, and makes the webhook due at once.
func (s WebhookStore) ReleaseWebhook(ctx context.Context, claim WebhookClaim) error {
	return s.execOne(ctx, ErrClaimLost, `
		UPDATE tarn_deliveries SET due_at = statement_timestamp() WHERE webhook = $1 AND claim = $2`,
		claim.Webhook, claim.Number)
}

// DeleteStrayEvents deletes what commits queued for a webhook while it was being deleted.
func (s WebhookStore) DeleteStrayEvents(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM tarn_events WHERE webhook NOT IN (SELECT id FROM tarn_webhooks)`)
}
