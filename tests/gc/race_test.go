package gc

import (
	"iter"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/random"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// The steps before each collection run beside it instead, which finds a write or a new ref that it overlooks. A seed
// fixes the steps but not their order. So there is no model: a commit must keep the rows that were first read there.
func TestRandomWorkAndCollectionsAtOnce(t *testing.T) {
	t.Parallel()
	var deleted int64
	run := func(tb testing.TB, workers int, steps iter.Seq[step]) {
		w := newWorld(tb)
		collector := w.Another()
		var round []step
		for s := range steps {
			if s.Kind != "collect" {
				round = append(round, s)
				continue
			}
			tb.Log("collect after", s.pause(), "beside", round)
			w.wait(s.pause())
			deleted += w.race(collector, workers, round)
			round = nil
		}
		w.age()
		w.checkStops()
		w.checkNoGarbage()
	}
	random.Machine[int, step]{Start: rapid.IntRange(2, 4), Step: stepsWith(10), Steps: 70, Run: run}.Check(t)
	t.Log("files deleted beside work:", deleted)
	if random.IsDefault() {
		require.Positive(t, deleted, "no collection has raced with anything")
	}
}

func (w *world) race(collector *stack.Server, workers int, steps []step) (deleted int64) {
	var all sync.WaitGroup
	for first := range workers {
		all.Go(func() {
			for i := first; i < len(steps); i += workers {
				w.attempt(steps[i])
			}
		})
	}
	collection, err := collector.API.Collect(w.t.Context(), client.CollectRequest{Confirm: true})
	all.Wait()
	require.NoError(w.t, err)
	return w.checkCollection(collection)
}

// attempt takes a step. Many are refused, which is fine as long as no row is lost.
func (w *world) attempt(s step) {
	switch s.Kind {
	case "append":
		if _, missing := w.table(s).TryLoad(); missing != nil {
			_ = w.create(s)
		}
		_, _ = w.append(s)
	case "delete":
		rows, _ := w.read(s.Branch)
		_, _ = w.deleteOne(s, rows)
	case "branch":
		w.request(s, w.from(s))
	case "tag":
		w.request(step{Kind: "untag"}, "")
		w.request(s, w.past(s))
	default:
		w.request(s, w.past(s))
	}
	ref, err := w.API.Ref(w.t.Context(), client.Branch, s.Branch)
	if err != nil {
		return
	}
	rows, err := w.read(ref.Head.ID)
	if err != nil { // a ref has reached it just as it expired, and the collection will take that back
		assert.ErrorContains(w.t, err, "has expired")
	}
	w.stand(ref.Head.ID, rows)
}
