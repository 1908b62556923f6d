package rows

import (
	"context"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
)

// Positions is some rows of one file, as a stored bitmap. Nil stands for all of them.
type Positions []byte

// NoPositions returns the set without a row.
func NoPositions() Positions { return positionsOf(nil) }

func positionsOf(bitmap *roaring.Bitmap) Positions {
	if bitmap == nil {
		bitmap = roaring.New()
	}
	bitmap.RunOptimize()
	stored, _ := bitmap.ToBytes() // it writes to memory
	return stored
}

// test returns whether a position is among them.
func (p Positions) test() (func(position int64) bool, error) {
	bitmap := roaring.New()
	if p == nil {
		return func(int64) bool { return true }, nil
	}
	return func(position int64) bool { return bitmap.Contains(uint32(position)) }, bitmap.UnmarshalBinary(p)
}

// Brought is the rows that a change adds or changes, without those that it only moves to another file.
type Brought struct {
	// Rows has them for each of the Comparison's files, and Updates those with the key of a row that is removed.
	// Inserts has the others.
	Rows, Updates, Inserts []Positions
	// Count is how many they are. Deleted counts the removed rows whose key none of them has.
	Count, Deleted int64
}

// FindBrought looks at the source's change of a Comparison.
func (r *Reader) FindBrought(ctx context.Context, c *Comparison) (Brought, error) {
	return compare[Brought](ctx, r, job{Task: broughtTask, Comparison: c}, nil, nil)
}

func (c *comparer) brought() (Brought, error) {
	changes, err := c.netChanges(nil)
	if err != nil {
		return Brought{}, err
	}
	var rows, updates, inserts rowSet
	var deleted atomic.Int64
	judge := func(_ int, g *group) { deleted.Add(int64(max(g.counts[removed]-g.counts[added], 0))) }
	err = c.eachGroup(changes, judge, func(_ int, g *group, f fingerprint) error {
		if f.role != added {
			return nil
		}
		rows.add(f.place)
		if g.counts[removed] > 0 {
			updates.add(f.place)
		} else {
			inserts.add(f.place)
		}
		return nil
	})
	found := Brought{Count: rows.count, Deleted: deleted.Load()}
	for file := range c.Files {
		found.Rows = append(found.Rows, positionsOf(rows.files[file]))
		found.Updates = append(found.Updates, positionsOf(updates.files[file]))
		found.Inserts = append(found.Inserts, positionsOf(inserts.files[file]))
	}
	return found, err
}
