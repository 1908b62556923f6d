package versioning

import (
	"context"
	"fmt"
	"sync"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Group commit. Transactions for one branch wait in its queue. One goroutine per queue writes them:
// whatever waits when a write ends is the next batch, so there is no timer.
//
//   - A request that has left the queue always gets a verdict, and its caller always waits for it.
//   - Only the holder of a queue's lock writes the branch, or touches last and contended.
//   - The head that a batch is built on may be stale. That is safe: the write names the ref's version
//     and does nothing if it has changed, and the only refusal that a batch gives is "run again".

const (
	maxBatch   = 128
	maxWaiting = 4096
	// A transaction that writes more than this ends its batch, and so is stored as a tree: reading a
	// commit from the middle of a batch replays the patches before it.
	maxPatchBytes = 16 << 10
)

type request struct {
	ctx     context.Context
	txn     *Txn
	verdict chan verdict
}

type verdict struct {
	commit *Commit
	err    error
}

type queue struct {
	// Guarded by queues.mu.
	users    int
	waiting  []*request
	draining bool

	lock chan struct{}
	// last is the ref as this queue last saw it.
	last postgres.Ref
	// contended means that another server writes the branch too, so batches take its lock at once.
	contended bool
}

type queues struct {
	mu    sync.Mutex
	byKey map[string]*queue
}

// join returns a branch's queue, which lasts until everyone has left it.
func (qs *queues) join(branch string) (q *queue, leave func(), err error) {
	key := refKey(branch)
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q = qs.byKey[key]
	if q == nil {
		q = &queue{lock: make(chan struct{}, 1)}
		qs.byKey[key] = q
	}
	if q.users >= maxWaiting {
		return nil, nil, fmt.Errorf("%w for branch %q", ErrOverloaded, branch)
	}
	q.users++
	return q, func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.users--
		if q.users == 0 {
			delete(qs.byKey, key)
		}
	}, nil
}

// transactOnce runs fn outside any lock and sends the result through the branch's queue, unless locked is set.
func (s *Store) transactOnce(ctx context.Context, branch Revision, locked bool, fn txnFunc) (*Commit, error) {
	start, err := s.Branch(ctx, branch)
	if err != nil {
		return nil, err
	}
	q, leave, err := s.queues.join(start.Ref.Name)
	if err != nil {
		return nil, err
	}
	defer leave()
	if locked {
		return s.transactLocked(ctx, q, start.Ref.Name, fn)
	}
	txn, err := s.prepare(ctx, start, false, fn)
	if txn == nil || err != nil {
		return nil, err
	}
	r := &request{ctx: ctx, txn: txn, verdict: make(chan verdict, 1)}
	s.queues.mu.Lock()
	q.waiting = append(q.waiting, r)
	if !q.draining {
		q.draining = true
		go s.drain(context.WithoutCancel(ctx), q)
	}
	s.queues.mu.Unlock()
	result := <-r.verdict
	return result.commit, result.err
}

// transactLocked runs fn while it holds the branch against this server and all others.
func (s *Store) transactLocked(ctx context.Context, q *queue, branch string, fn txnFunc) (*Commit, error) {
	select {
	case q.lock <- struct{}{}:
		defer func() { <-q.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var txn *Txn
	b, err := s.landLocked(context.WithoutCancel(ctx), q, branch,
		func(ctx context.Context, row postgres.Ref) ([]*Txn, error) {
			head, err := s.Commit(ctx, CommitID(row.Head))
			if err == nil {
				txn, err = s.prepare(ctx, Version{Commit: head, Ref: new(refOf(row))}, true, fn)
			}
			if txn == nil {
				return nil, err
			}
			return []*Txn{txn}, err
		})
	if txn == nil || err != nil {
		return nil, err
	}
	return b.verdicts[0].commit, b.verdicts[0].err
}

func (s *Store) drain(ctx context.Context, q *queue) {
	for more := true; more; {
		q.lock <- struct{}{}
		var requests []*request
		requests, more = s.queues.nextBatch(q)
		if len(requests) > 0 {
			txns := make([]*Txn, len(requests))
			for i, r := range requests {
				txns[i] = r.txn
			}
			b, err := s.land(ctx, q, txns)
			for i, r := range requests {
				if err != nil {
					r.verdict <- verdict{err: err}
				} else {
					r.verdict <- b.verdicts[i]
				}
			}
		}
		<-q.lock
	}
}

// nextBatch takes the requests to write next. If none waits, it ends the drain and returns false.
func (qs *queues) nextBatch(q *queue) (requests []*request, more bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.draining = len(q.waiting) > 0
	for len(q.waiting) > 0 && len(requests) < maxBatch {
		r := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		if err := r.ctx.Err(); err != nil {
			r.verdict <- verdict{err: err}
			continue
		}
		requests = append(requests, r)
		if r.txn.isLarge() {
			break
		}
	}
	return requests, q.draining
}

func (t *Txn) isLarge() bool {
	size := 0
	for key, value := range t.writes {
		size += len(key) + len(value)
		if size > maxPatchBytes {
			return true
		}
	}
	return false
}
