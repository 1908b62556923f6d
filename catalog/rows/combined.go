package rows

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// combinedRows are those that a merge has put together, which no file has yet. They wait in streams that each take
// the place of a stretch of some file, so that they can be written in that file's order, and with its narrow bounds.
type combinedRows struct {
	*comparer
	spool *spool

	mu          sync.Mutex
	count       int64
	streamOf    map[stretch]int
	streamRows  []int64
	partitionOf map[string]int
}

type stretch struct{ partition, file, number int }

func (c *comparer) newCombinedRows() *combinedRows {
	return &combinedRows{comparer: c, spool: c.newSpool(), streamOf: map[stretch]int{}}
}

// add keeps a row that stands for the one at some place, and has its id.
func (c *combinedRows) add(lane int, row []byte, id int64, at place, partition int) error {
	number := int64(at.position) * (c.recordBytes() + memberOverhead) / joinBytes
	own := stretch{partition, int(at.file), int(number)}
	c.mu.Lock()
	stream, isKnown := c.streamOf[own]
	if !isKnown {
		stream = len(c.streamOf)
		c.streamOf[own], c.streamRows = stream, append(c.streamRows, 0)
	}
	c.count++
	c.streamRows[stream]++
	c.mu.Unlock()
	m := member{fingerprint{place: at}, record{bytes: row}, lineage{id, NoRowID}}
	return c.spool.add(lane, stream, m.appendTo(nil))
}

// stretches returns all that have rows, in the order in which to write them.
func (c *combinedRows) stretches() []stretch {
	return slices.SortedFunc(maps.Keys(c.streamOf), func(a, b stretch) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.number, b.number))
	})
}

func (c *combinedRows) each(of stretch, use func([]byte, lineage) error) error {
	data, err := c.spool.read(c.streamOf[of])
	rows := cutMembers(data)
	slices.SortFunc(rows, func(a, b member) int { return cmp.Compare(a.position, b.position) })
	for i := 0; i < len(rows) && err == nil; i++ {
		err = use(rows[i].bytes, rows[i].lineage)
	}
	return err
}

// place finds the partition of a row whose columns each come from one of two others. Each partition value is then one
// of theirs. It fails only if both sides moved the row, under partitionings that do not share those fields.
func (c *combinedRows) place(merged record, source, target member) (partition int, isPlaced bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pair := range [][2]member{{target, source}, {source, target}} {
		home, other := c.Files[pair[0].file].Partition, c.Files[pair[1].file].Partition
		values, isMoved, isPlaced := c.valuesFor(merged, pair[0].record, c.Partitions[home], c.Partitions[other])
		if !isMoved {
			return home, true
		}
		if isPlaced {
			return c.indexOf(Partition{Spec: c.Partitions[home].Spec, Values: values}), true
		}
	}
	return 0, false
}

// valuesFor returns the values of home's fields for merged, given a row that lies there.
func (c *combinedRows) valuesFor(
	merged, resident record, home, other Partition,
) (values []PartitionValue, isMoved, isPlaced bool) {
	for _, own := range home.Values {
		differs := func(i int) bool { return !bytes.Equal(merged.leaf(i), resident.leaf(i)) }
		if slices.ContainsFunc(c.layout.leavesOf([]int{own.SourceID}), differs) {
			at := slices.IndexFunc(other.Values, func(v PartitionValue) bool { return v.Field == own.Field })
			if at < 0 {
				return nil, true, false
			}
			own, isMoved = other.Values[at], true
		}
		values = append(values, own)
	}
	return values, isMoved, true
}

func (c *combinedRows) indexOf(partition Partition) int {
	keyOf := func(p Partition) string { return fmt.Sprintf("%d %#v", p.Spec, p.Values) }
	if c.partitionOf == nil {
		c.partitionOf = map[string]int{}
		for i, known := range c.Partitions {
			c.partitionOf[keyOf(known)] = i
		}
	}
	index, isKnown := c.partitionOf[keyOf(partition)]
	if !isKnown {
		index = len(c.Partitions)
		c.partitionOf[keyOf(partition)], c.Partitions = index, append(c.Partitions, partition)
	}
	return index
}
