// Package events tells webhooks of commits, merges, resets and tags. It may import catalog and what is below.
//
// The statement that moves a ref also queues its events. One server at a time holds a lease on a
// webhook, sends its queue in order, and takes an event off only once the receiver has accepted it.
package events

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Config is what the service needs.
type Config struct {
	Catalog *catalog.Catalog
	DB      Store
	Runner  *jobs.Runner
	// Logger is told of each failed attempt.
	Logger *slog.Logger
	Timing
}

// Timing paces deliveries. Every field has a default.
type Timing struct {
	// Poll is how often the queues are looked at. The default is a second.
	Poll time.Duration
	// Backoff is the pause after a first failure, which doubles with each further one. The default is a second.
	Backoff time.Duration
	// Timeout is how long a receiver has to answer. The default is 10 seconds.
	Timeout time.Duration
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config Config
	db     Store
	// recording lets one delivery at a time write, so that many webhooks cannot take the connections that commits need.
	recording sync.Mutex
	// swept is when stray events were last deleted.
	swept time.Time
}

// New returns the service. Its Jobs deliver the events.
func New(config Config) *Service {
	config.Poll = cmp.Or(config.Poll, time.Second)
	config.Backoff = cmp.Or(config.Backoff, time.Second)
	config.Timeout = cmp.Or(config.Timeout, 10*time.Second)
	return &Service{config: config, db: config.DB}
}

// Jobs returns the service's periodic work. An event whose delivery is interrupted stays queued.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{{Run: s.startDue, Every: s.config.Poll, Warning: "cannot look for events to deliver"}}
}

// Store is what the package needs of the database.
type Store interface {
	PutWebhook(ctx context.Context, w postgres.Webhook, limit int, event postgres.AuditEvent) error
	Webhooks(ctx context.Context, name string) ([]postgres.WebhookStatus, error)
	DeleteWebhook(ctx context.Context, name string, event postgres.AuditEvent) (postgres.WebhookStatus, error)
	ClaimWebhooks(ctx context.Context, lease time.Duration) ([]postgres.WebhookClaim, error)
	Events(ctx context.Context, claim postgres.WebhookClaim, limit int) ([]postgres.Event, error)
	MarkDelivered(ctx context.Context, claim postgres.WebhookClaim, event postgres.Event, lease time.Duration) error
	MarkFailed(ctx context.Context, claim postgres.WebhookClaim, reason string, pause time.Duration) error
	ReleaseWebhook(ctx context.Context, claim postgres.WebhookClaim) error
	DeleteStrayEvents(ctx context.Context) error
}
