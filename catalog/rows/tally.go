package rows

import (
	"context"
	"maps"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// An engine that does a merge elsewhere gets the verdict on rows without a key from here, so that there is one rule.

// Tally counts the rows of one file that have changed, and have no key to be paired by.
type Tally struct {
	// Added and Removed are by side. Rows that both sides added count for neither.
	Added, Removed [2]int64
	// Shared is how many of those that the source removed the target removed too. BaseRows are all that the base has.
	Shared, BaseRows int64
}

// JudgeTallies takes one for each of a Comparison's files. Of the result it sets NeedsWhole, HasEmptied, and a
// Conflict without rows. Those lie in the files that inDoubt has for the base, the source and the target.
func JudgeTallies(c *Comparison, options MergeOptions, tallies []Tally) (merged Merged, inDoubt [3][]int) {
	m := &merger{comparer: &comparer{Comparison: c, files: make([]fileState, len(c.Files))}, MergeOptions: options}
	for file, tally := range tallies {
		m.files[file].baseRows = tally.BaseRows
		m.loose.shared.addFirst(file, tally.Shared)
		for side := range tally.Added {
			m.loose.byRole[added+role(side)].addFirst(file, tally.Added[side])
			m.loose.byRole[removed+role(side)].addFirst(file, tally.Removed[side])
		}
	}
	if m.loose.needsWhole(m) {
		return Merged{NeedsWhole: true}, inDoubt
	}
	conflict, sets := m.loose.doubt(m)
	for version, set := range sets {
		if set != nil {
			conflict.Count += set.count
			inDoubt[version] = slices.Sorted(maps.Keys(set.files))
		}
	}
	return Merged{Conflict: conflict, HasEmptied: m.loose.hasEmptied(m)}, inDoubt
}

// addFirst adds the first rows of a file that the set has none of.
func (s *rowSet) addFirst(file int, count int64) {
	if count == 0 {
		return
	}
	if s.files == nil {
		s.files = map[int]*roaring.Bitmap{}
	}
	s.files[file] = roaring.New()
	s.files[file].AddRange(0, uint64(count))
	s.count += count
}

// SampledRows is how many of the rows that a side added, or removed, SuggestKey looks at.
const SampledRows = sampledRows

// SuggestKey returns columns that tell changed rows apart, if any do. The sample has four versions, and each file is
// in one: the rows that the source added, that the target added, that the source removed and that the target removed.
func (r *Reader) SuggestKey(ctx context.Context, sample *Comparison) ([]string, error) {
	return compare[[]string](ctx, r, job{Task: suggestTask, Comparison: sample}, nil, nil)
}

func (c *comparer) suggestFromSample() ([]string, error) {
	var changed [doomed]rowSet
	for i, file := range c.Files {
		changed[bits.TrailingZeros64(uint64(file.In))].addFirst(i, file.Rows)
	}
	return c.suggestKey(&changed)
}
