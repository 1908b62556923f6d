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
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Config is what the service needs.
type Config struct {
	Catalog *catalog.Catalog
	DB      *postgres.DB
	// Logger is told of each failed attempt. The default is slog's.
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
	db     *postgres.DB
	// recording lets one delivery at a time write, so that many webhooks cannot take the connections that commits need.
	recording sync.Mutex

	stop context.CancelFunc
	work sync.WaitGroup
}

// New starts the service, which goes on with the events that are queued. It must be closed.
func New(config Config) *Service {
	config.Logger, config.Poll = cmp.Or(config.Logger, slog.Default()), cmp.Or(config.Poll, time.Second)
	config.Backoff, config.Timeout = cmp.Or(config.Backoff, time.Second), cmp.Or(config.Timeout, 10*time.Second)
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{config: config, db: config.DB, stop: stop}
	s.work.Go(func() { s.watch(ctx) })
	return s
}

// Close interrupts the deliveries under way, and waits for them. Their events stay queued.
func (s *Service) Close() {
	s.stop()
	s.work.Wait()
}
