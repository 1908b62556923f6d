package postgres

import (
	"context"
	"errors"
	"time"
)

// EventStore keeps each webhook's queue.
type EventStore struct{ *conn }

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
func (s EventStore) ClaimWebhooks(ctx context.Context, lease time.Duration) ([]WebhookClaim, error) {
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
func (s EventStore) Events(ctx context.Context, claim WebhookClaim, limit int) ([]Event, error) {
	return queryAll[Event](ctx, s, `
		SELECT position, id::text, kind, ref, at, author, old_head, new_head
		FROM tarn_events WHERE webhook = $1 ORDER BY position LIMIT $2`, claim.Webhook, limit)
}

// MarkDelivered takes an event off its queue and renews the lease, or returns ErrClaimLost.
func (s EventStore) MarkDelivered(ctx context.Context, claim WebhookClaim, event Event, lease time.Duration) error {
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
func (s EventStore) MarkFailed(ctx context.Context, claim WebhookClaim, reason string, pause time.Duration) error {
	return s.execOne(ctx, ErrClaimLost, `
		UPDATE tarn_deliveries
		SET due_at = statement_timestamp() + $4::interval, failures = failures + 1, last_error = $3
		WHERE webhook = $1 AND claim = $2`, claim.Webhook, claim.Number, reason, pause)
}

// ReleaseWebhook ends a claim, and makes the webhook due at once.
func (s EventStore) ReleaseWebhook(ctx context.Context, claim WebhookClaim) error {
	return s.execOne(ctx, ErrClaimLost, `
		UPDATE tarn_deliveries SET due_at = statement_timestamp() WHERE webhook = $1 AND claim = $2`,
		claim.Webhook, claim.Number)
}

// DeleteStrayEvents deletes what commits queued for a webhook while it was being deleted.
func (s EventStore) DeleteStrayEvents(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM tarn_events WHERE webhook NOT IN (SELECT id FROM tarn_webhooks)`)
}
