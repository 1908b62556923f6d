package tree

import (
	"crypto/sha256"
	"encoding/binary"
)

// These numbers and endsNode are part of the stored format.
const (
	minNodeSize  = 1024
	maxNodeSize  = 2048
	itemOverhead = 2
)

// chunker cuts a level's items into nodes. Where it cuts depends only on the items since the last
// cut, which makes the tree's shape a function of its contents.
type chunker struct {
	level   int
	pending []Item
	size    int
	nodes   []*Node
}

func (c *chunker) add(item Item) error {
	before := c.size
	c.size += len(item.Key) + len(item.Value) + itemOverhead
	c.pending = append(c.pending, item)
	// An inner node takes at least two children, so that every level is smaller than the last.
	if (c.level == 0 || len(c.pending) > 1) && endsNode(c.level, item.Key, before, c.size) {
		return c.cut()
	}
	return nil
}

func (c *chunker) cut() error {
	if len(c.pending) == 0 {
		return nil
	}
	node, err := newNode(c.level, c.pending, c.size)
	if err != nil {
		return err
	}
	c.nodes = append(c.nodes, node)
	c.pending, c.size = c.pending[:0], 0
	return nil
}

// endsNode decides whether the item that grew a node from before to after bytes is its last. The
// chance is the item's share of the room left, which spreads sizes evenly between the two limits.
// The key's hash stands in for the dice, so the cuts after an edit soon fall where they did before.
func endsNode(level int, key string, before, after int) bool {
	if after <= minNodeSize {
		return false
	}
	if after >= maxNodeSize {
		return true
	}
	before = max(before, minNodeSize)
	sum := sha256.Sum256(append([]byte{byte(level)}, key...))
	dice := uint64(binary.BigEndian.Uint32(sum[:]))
	return dice*uint64(maxNodeSize-before) < uint64(after-before)<<32
}
