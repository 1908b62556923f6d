package sharedread

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadsAreSharedAndNeverStale(t *testing.T) {
	const callers, calls = 16, 50
	var value, fetches atomic.Int64
	reader := NewReader(func(context.Context, string) (int64, error) {
		defer time.Sleep(time.Millisecond)
		fetches.Add(1)
		return value.Load(), nil
	})
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			for range calls {
				written := value.Add(1)
				got, err := reader.Read(t.Context(), "key")
				assert.NoError(t, err)
				assert.GreaterOrEqual(t, got, written)
			}
		})
	}
	all.Wait()
	require.Less(t, fetches.Load(), int64(callers*calls))
}
