package rows

import (
	"github.com/tarn-catalog/tarn/catalog"
)

// A side's change is net: a row that leaves one file and comes into another is no change. To find what is left, each
// row that counts is reduced to a fingerprint, and those are spread over buckets by their hashes. Equal rows then lie
// in one bucket, which is small enough to add up in memory. What is left is spread again, by key.

// netChanges returns the rows that the two sides have added and removed, with their roles, in buckets by key.
// Matches, unless nil, has a test for each lane, by which rows get the flag matchesFilter.
func (c *comparer) netChanges(matches []func(record) bool) (buckets, error) {
	byHash := c.newBuckets()
	defer byHash.close()
	err := c.scanChanged(func(lane int, row *storedRow, weights [2]int) error {
		f := c.fingerprintOf(row)
		f.weights = [2]int8{int8(weights[Source]), int8(weights[Target])}
		if matches == nil || matches[lane](row.record) {
			f.flags |= matchesFilter
		}
		return byHash.put(lane, f.hash.Lo, &f)
	})
	byKey := c.newBuckets()
	if err != nil {
		return byKey, err
	}
	nets := make([]net, c.workers)
	return byKey, c.inParallel(byHash.count, func(lane, bucket int) error {
		n := &nets[lane]
		n.hasKey = len(c.Key) > 0
		return n.settle(byHash, bucket, func(f *fingerprint) error { return byKey.put(lane, f.key, f) })
	})
}

// net adds up one bucket after another.
type net struct {
	hasKey bool
	index  hashIndex
	sums   []sum
	// order has the index of the sum for each fingerprint, as the second pass meets them in the same order.
	order []int32
}

// sum is for all copies of one row.
type sum struct {
	change [2]int32
	// wanted is how many of them are yet to get each role.
	wanted [roles]int32
	// removedKey is the key for all that are removed, whose ids may differ.
	removedKey         uint64
	hasKey, isLoose    bool
	isAddedByBothSides bool
}

// errInconsistent is for a base that is made up of several versions, if those do not add up to a table.
var errInconsistent = catalog.Invalidf("the changes that both sides already share cannot be told from their own")

func (n *net) settle(from buckets, bucket int, emit func(*fingerprint) error) error {
	if err := n.addUp(from, bucket); err != nil {
		return err
	}
	open := 0
	for i := range n.sums {
		open += n.sums[i].assignRoles()
	}
	next := 0
	var f fingerprint
	err := from.eachIn(bucket, func(row fingerprint) error {
		s := &n.sums[n.order[next]]
		next++
		if s.change == [2]int32{} {
			return nil
		}
		for _, r := range []role{added, added + Target, removed, removed + Target, doomed, revivable} {
			f = row
			f.role = r
			if s.wanted[r] == 0 || !f.suitsRole() {
				continue
			}
			s.wanted[r]--
			open--
			if r == added+Target {
				row.flags &^= isInTarget // so that it is not doomed as well
			}
			if !n.hasKey {
				s.giveKey(&f)
			}
			if err := emit(&f); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && open > 0 {
		return errInconsistent
	}
	return err
}

func (n *net) addUp(from buckets, bucket int) error {
	n.index.clear()
	n.sums, n.order = n.sums[:0], n.order[:0]
	return from.eachIn(bucket, func(f fingerprint) error {
		index := n.index.numberOf(f.hash)
		if int(index) == len(n.sums) {
			n.sums = append(n.sums, sum{})
		}
		n.order = append(n.order, index)
		s := &n.sums[index]
		s.change[Source] += int32(f.weights[Source])
		s.change[Target] += int32(f.weights[Target])
		if !s.hasKey && min(f.weights[Source], f.weights[Target]) < 0 {
			s.removedKey, s.hasKey, s.isLoose = f.key, true, f.flags&isLoose != 0
		}
		return nil
	})
}

// assignRoles returns how many there are.
func (s *sum) assignRoles() (count int) {
	if s.change == [2]int32{} {
		return 0
	}
	for side, change := range s.change {
		s.wanted[added+role(side)], s.wanted[removed+role(side)] = max(change, 0), max(-change, 0)
	}
	s.wanted[doomed] = max(s.wanted[removed]-s.wanted[removed+Target], 0)
	s.wanted[revivable] = max(s.wanted[removed+Target]-s.wanted[removed], 0)
	s.isAddedByBothSides = min(s.change[Source], s.change[Target]) > 0
	for _, wanted := range s.wanted {
		count += int(wanted)
	}
	return count
}

func (f *fingerprint) suitsRole() bool {
	switch f.role {
	case added:
		return f.weights[Source] > 0
	case added + Target:
		return f.weights[Target] > 0 && f.flags&isInTarget != 0
	case removed:
		return f.weights[Source] < 0
	case doomed:
		return f.flags&isInTarget != 0
	}
	return f.weights[Target] < 0
}

// giveKey is for a table without a key, where equal rows must meet whatever their ids.
func (s *sum) giveKey(f *fingerprint) {
	switch {
	case f.role >= removed:
		f.key, f.flags = s.removedKey, f.flags&^isLoose
		if s.isLoose {
			f.flags |= isLoose
		}
	case s.isAddedByBothSides:
		f.key, f.flags = f.hash.Hi, f.flags|isLoose
	}
}

// group is what the two sides did to the rows that have one key.
type group struct {
	counts [roles]int32
	// hashes has the sum of those of the rows that each side added and removed.
	hashes [4]uint64
	flags  uint8
	// verdict, asked and dropped are for whoever judges it.
	verdict verdict
	asked   [roles]bool
	dropped int32
}

// eachGroup has judge see each group whole, and then gives act its rows.
func (c *comparer) eachGroup(
	changes buckets, judge func(lane int, g *group), act func(lane int, g *group, f fingerprint) error,
) error {
	return c.inParallel(changes.count, func(lane, bucket int) error {
		groups := map[uint64]*group{}
		err := changes.eachIn(bucket, func(f fingerprint) error {
			g := groups[f.key]
			if g == nil {
				g = &group{}
				groups[f.key] = g
			}
			g.counts[f.role]++
			g.flags |= f.flags
			if f.role < doomed {
				g.hashes[f.role] += f.hash.Lo
			}
			return nil
		})
		if err != nil {
			return err
		}
		for _, g := range groups {
			judge(lane, g)
		}
		return changes.eachIn(bucket, func(f fingerprint) error { return act(lane, groups[f.key], f) })
	})
}
