package events

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestBackoffDoublesUpToItsCap(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: time.Second, 1: 2 * time.Second, 8: 256 * time.Second, 9: maxBackoff, math.MaxInt32: maxBackoff} {
		require.Equal(t, want, backoff(time.Second, failures), failures)
	}
}
