package versioning

import (
	"context"
	"sync"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// refReader lets requests share a read of a ref, but only one that is sent after they all arrived.
// Joining a read already in flight could miss a commit that had been acknowledged before.
type refReader struct {
	db *postgres.DB
	mu sync.Mutex
	// next has a key while a read of it is in flight, and holds the read to send after that, if any.
	next map[string]*refRead
}

type refRead struct {
	done chan struct{}
	row  postgres.Ref
	err  error
}

func newRefReader(db *postgres.DB) *refReader {
	return &refReader{db: db, next: map[string]*refRead{}}
}

func (r *refReader) read(ctx context.Context, key string) (postgres.Ref, error) {
	r.mu.Lock()
	read, inFlight := r.next[key]
	if read == nil {
		read = &refRead{done: make(chan struct{})}
		r.next[key] = read
	}
	r.mu.Unlock()
	if !inFlight {
		go r.send(context.WithoutCancel(ctx), key)
	}
	select {
	case <-read.done:
		return read.row, read.err
	case <-ctx.Done():
		return postgres.Ref{}, ctx.Err()
	}
}

func (r *refReader) send(ctx context.Context, key string) {
	for {
		r.mu.Lock()
		read := r.next[key]
		if read == nil {
			delete(r.next, key)
			r.mu.Unlock()
			return
		}
		r.next[key] = nil
		r.mu.Unlock()
		read.row, read.err = r.db.Ref(ctx, key)
		close(read.done)
	}
}
