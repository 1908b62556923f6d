package rows

import (
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"
)

// A merge whose target has moved meanwhile still holds if the move has nothing to do with the rows that the source
// changed. So a merge returns a hash of each of those, or of its key.

const (
	maxTouched = 1 << 20
	touchBytes = 8
)

type touchedRows struct {
	lanes [][]byte
	count atomic.Int64
}

func (c *comparer) touchOf(f fingerprint) uint64 {
	if len(c.Key) > 0 {
		return f.key
	}
	return f.hash.Lo
}

func (t *touchedRows) add(lane int, touch uint64) {
	if t.count.Add(1) <= maxTouched {
		t.lanes[lane] = binary.LittleEndian.AppendUint64(t.lanes[lane], touch)
	}
}

func (t *touchedRows) all() []byte {
	if t.count.Load() > maxTouched {
		return nil
	}
	return append([]byte{}, slices.Concat(t.lanes...)...)
}

// Meets reports whether any row that differs in a Comparison is among those that an earlier merge Touched, or has the
// key of one. The Comparison must have that merge's fields, key and seed.
func (r *Reader) Meets(ctx context.Context, c *Comparison, touched []byte) (bool, error) {
	return compare[bool](ctx, r, job{Task: meetsTask, Comparison: c, Touched: touched}, nil, nil)
}

func (c *comparer) meets(touched []byte) (bool, error) {
	touches := make([]uint64, 0, len(touched)/touchBytes)
	for touch := range slices.Chunk(touched, touchBytes) {
		touches = append(touches, binary.LittleEndian.Uint64(touch))
	}
	slices.Sort(touches)
	var isMet atomic.Bool
	err := c.scanChanged(func(_ int, row *storedRow, _ [2]int) error {
		if _, isTouched := slices.BinarySearch(touches, c.touchOf(c.fingerprintOf(row))); isTouched {
			isMet.Store(true)
		}
		if isMet.Load() {
			return errEnough
		}
		return nil
	})
	return isMet.Load(), err
}
