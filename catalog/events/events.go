// Package events tells webhooks of commits, merges, resets and tags. It may import catalog and what is below.
//
// The statement that moves a ref also queues its events. One server at a time holds a lease on a
// webhook, sends its queue in order, and takes an event off only once the receiver has accepted it.
package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/webhook"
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

const (
	maxBackoff = 5 * time.Minute
	// recordTime is how long the database has to note how an attempt went.
	recordTime    = 5 * time.Second
	sweepInterval = time.Hour
	eventPage     = 100
)

// lease outlasts one attempt, and each delivery renews it.
func (s *Service) lease() time.Duration { return diffTime + s.config.Timeout + recordTime }

// backoff returns the pause after a failure that follows so many others.
func backoff(first time.Duration, failures int) time.Duration {
	for ; failures > 0 && first < maxBackoff; failures-- {
		first *= 2
	}
	return min(first, maxBackoff)
}

// startDue gives each webhook that is due a task of its own, so that none waits for another's receiver.
func (s *Service) startDue(ctx context.Context) error {
	claims, err := s.db.ClaimWebhooks(ctx, s.lease())
	for _, claim := range claims {
		serve := func(ctx context.Context) { s.serve(ctx, claim) }
		if s.config.Runner.Go(serve) != nil {
			serve(ctx) // the server is stopping, so this only ends the claim
		}
	}
	if err != nil || time.Since(s.swept) <= sweepInterval {
		return err
	}
	s.swept = time.Now()
	return s.db.DeleteStrayEvents(ctx)
}

// serve delivers a webhook's events until none is left or one fails, and ends the claim.
func (s *Service) serve(ctx context.Context, claim postgres.WebhookClaim) {
	failure := s.drain(ctx, &claim)
	if errors.Is(failure, postgres.ErrClaimLost) {
		return
	}
	end := func(ctx context.Context) error { return s.db.ReleaseWebhook(ctx, claim) }
	if failure != nil && ctx.Err() == nil {
		pause := backoff(s.config.Backoff, claim.Failures)
		// Postgres takes neither NUL nor broken UTF-8.
		reason := strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.500s", failure), "\x00", "?"), "?")
		s.config.Logger.Warn("cannot deliver an event",
			"webhook", claim.Name, "failures", claim.Failures+1, "retry_in", pause, "error", reason)
		end = func(ctx context.Context) error { return s.db.MarkFailed(ctx, claim, reason, pause) }
	}
	if err := s.record(ctx, end); err != nil && !errors.Is(err, postgres.ErrClaimLost) {
		s.config.Logger.Warn("cannot release a webhook, which will wait for its lease to end",
			"webhook", claim.Name, "error", err)
	}
}

func (s *Service) drain(ctx context.Context, claim *postgres.WebhookClaim) error {
	for {
		events, err := s.db.Events(ctx, *claim, eventPage)
		if err != nil || len(events) == 0 {
			return err
		}
		for _, event := range events {
			if err := s.send(ctx, *claim, event); err != nil {
				return fmt.Errorf("event %s: %w", event.ID, err)
			}
			mark := func(ctx context.Context) error { return s.db.MarkDelivered(ctx, *claim, event, s.lease()) }
			if err := s.record(ctx, mark); err != nil {
				return err
			}
			claim.Failures = 0
		}
	}
}

func (s *Service) send(ctx context.Context, claim postgres.WebhookClaim, event postgres.Event) error {
	body, err := s.describe(ctx, event)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	// The reply's body is never shown: an error page often repeats the URL's path.
	status, _, err := webhook.Endpoint{URL: claim.URL, Secret: claim.Secret}.Post(ctx, event.ID, body)
	switch {
	case status/100 == 2:
		return nil
	case status != 0:
		return fmt.Errorf("%s answered with status %d", webhook.Host(claim.URL), status)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer within %s", webhook.Host(claim.URL), s.config.Timeout)
	}
	return err
}

// record writes even while the server stops, which spares the receiver a repeat and the next server a wait.
func (s *Service) record(ctx context.Context, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTime)
	defer cancel()
	s.recording.Lock()
	defer s.recording.Unlock()
	return write(ctx)
}
