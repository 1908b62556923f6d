// Package childprocess runs code that reads data files in a child process.
//
// A damaged Parquet file can make Arrow and iceberg-go panic in goroutines of their own, or ask for any
// amount of memory. The child is this same program, which Serve diverts. It opens no data file itself,
// and asks its parent for bytes. The package may import catalog and storage.
package childprocess

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// maxSilence is how long a job may work without reading or writing anything.
const maxSilence = 2 * time.Minute

// Reader gives jobs to one child, which it gets with the first of them, and again after a crash. In and
// Out travel by gob. It is safe for concurrent use.
type Reader[In, Out any] struct {
	ctx        context.Context
	cancel     context.CancelFunc
	name       string
	storage    *files.Store
	maxSilence time.Duration

	mu    sync.Mutex
	child *process
}

// New returns a reader whose jobs go to the function that Serve has under that name. It does no I/O.
func New[In, Out any](ctx context.Context, name string, storage *files.Store) *Reader[In, Out] {
	ctx, cancel := context.WithCancel(ctx)
	r := &Reader[In, Out]{ctx: ctx, cancel: cancel, name: name, storage: storage, maxSilence: maxSilence}
	context.AfterFunc(ctx, r.Close)
	return r
}

// Close ends any job that the child still has, and the child with it.
func (r *Reader[In, Out]) Close() {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.child != nil {
		r.child.release(r.name)
		r.child = nil
	}
}

// running returns a child, which counts one more job as unfinished.
func (r *Reader[In, Out]) running() (_ *process, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	if r.child != nil && r.child.ctx.Err() != nil {
		<-r.child.ended
		r.child = nil
	}
	if r.child == nil {
		r.child, err = obtain(r.name)
	}
	if err == nil {
		r.child.unfinished.Add(1)
	}
	return r.child, err
}

// Run does one job. It calls output, on the caller's goroutine, with each piece that the job emits.
func (r *Reader[In, Out]) Run(ctx context.Context, in In, output func([]byte) error) (out Out, err error) {
	input, err := encode(in)
	if err != nil {
		return out, err
	}
	child, err := r.running()
	if err != nil {
		return out, cmp.Or(r.ctx.Err(), catalog.Errorf(catalog.Internal, "cannot start the reader: %w", err))
	}
	id, box := child.newJob()
	defer child.endJob(id)
	s, ctx := newSession(ctx, r.storage, output)
	defer s.close()
	silence := time.NewTimer(r.maxSilence)
	defer silence.Stop()
	for queue := child.queue; ; silence.Reset(r.maxSilence) {
		select {
		case queue <- Job{id, input}:
			queue = nil
		case call := <-box.calls:
			if call.Action == read {
				s.startRead(call)
				continue
			}
			reply, err := s.answer(ctx, call.Request)
			if err == nil && call.Action == finish {
				child.unfinished.Add(-1)
				err = decode(call.data, &out)
			}
			if err != nil || call.Action == finish {
				return out, err
			}
			call.reply <- reply
		case <-silence.C:
			child.kill()
			<-child.ended
			return out, catalog.Errorf(catalog.Internal, "the reader is stuck%s", s.suspect())
		case <-child.ended:
			return out, cmp.Or(r.ctx.Err(), catalog.Errorf(catalog.Internal, "the reader crashed%s", s.suspect()))
		case <-ctx.Done():
			return out, context.Cause(ctx)
		}
	}
}
