package events

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	WebhookStore
	EventStore
}

// Package postgres describes the methods.
type (
	WebhookStore interface {
		PutWebhook(ctx context.Context, w postgres.Webhook, limit int, event postgres.AuditEvent) error
		Webhooks(ctx context.Context, name string) ([]postgres.WebhookStatus, error)
		DeleteWebhook(ctx context.Context, name string, event postgres.AuditEvent) (postgres.WebhookStatus, error)
	}
	EventStore interface {
		ClaimWebhooks(ctx context.Context, lease time.Duration) ([]postgres.WebhookClaim, error)
		Events(ctx context.Context, claim postgres.WebhookClaim, limit int) ([]postgres.Event, error)
		MarkDelivered(ctx context.Context, claim postgres.WebhookClaim, event postgres.Event, lease time.Duration) error
		MarkFailed(ctx context.Context, claim postgres.WebhookClaim, reason string, pause time.Duration) error
		ReleaseWebhook(ctx context.Context, claim postgres.WebhookClaim) error
		DeleteStrayEvents(ctx context.Context) error
	}
)
