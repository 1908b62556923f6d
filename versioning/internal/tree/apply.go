package tree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

// Sorted turns a map of edits into the form that Apply takes.
func Sorted(edits map[string]string) []Item {
	items := make([]Item, 0, len(edits))
	for key, value := range edits {
		items = append(items, Item{key, value})
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Key, b.Key) })
	return items
}

// Apply returns the tree with edits made. They must be in key order, each key once; an empty value
// deletes. It rewrites one level at a time: the nodes that change there are the next level's edits.
func (t Tree) Apply(ctx context.Context, edits []Item) (Tree, error) {
	if len(edits) == 0 {
		return t, nil
	}
	height := 0
	if !t.isEmpty() {
		root, err := t.node(ctx, t.root)
		if err != nil {
			return Tree{}, err
		}
		height = root.level + 1
	}
	result := Tree{load: t.load, unsaved: make(map[wire.Hash]*Node, len(t.unsaved))}
	maps.Copy(result.unsaved, t.unsaved)

	for level := 0; ; level++ {
		out := &chunker{level: level}
		above := map[string]string{}
		if level >= height {
			out.addMerged(nil, edits)
		} else if err := t.rewriteLevel(ctx, out, edits, above); err != nil {
			return Tree{}, err
		}
		out.cut()
		if out.err != nil {
			return Tree{}, out.err
		}
		for _, node := range out.nodes {
			result.unsaved[node.hash] = node
			above[node.lastKey()] = string(node.hash[:])
		}
		if level >= height-1 {
			switch len(out.nodes) {
			case 0:
				return New(wire.Hash{}, t.load), nil
			case 1:
				return result.rootedAt(ctx, out.nodes[0])
			}
		}
		edits = Sorted(above)
	}
}

// rewriteLevel feeds out the items of each node that an edit falls in, and of the nodes after it
// until a cut lands on an old boundary. It marks the nodes that it consumed as deleted in above.
func (t Tree) rewriteLevel(ctx context.Context, out *chunker, edits []Item, above map[string]string) error {
	next := edits[0].Key
	for {
		node, last, err := t.seek(ctx, out.level, next)
		if err != nil {
			return err
		}
		inNode := 0
		for inNode < len(edits) && (last || edits[inNode].Key <= node.lastKey()) {
			inNode++
		}
		out.addMerged(node.items, edits[:inNode])
		above[node.lastKey()] = ""
		edits = edits[inNode:]
		switch {
		case len(out.pending) > 0 && !last:
			next = node.lastKey() + "\x00"
		case len(edits) > 0:
			next = edits[0].Key
		default:
			return nil
		}
	}
}

func (c *chunker) addMerged(items, edits []Item) {
	for len(items) > 0 || len(edits) > 0 {
		var item Item
		if len(edits) == 0 || len(items) > 0 && items[0].Key < edits[0].Key {
			item, items = items[0], items[1:]
		} else {
			item, edits = edits[0], edits[1:]
			if len(items) > 0 && items[0].Key == item.Key {
				items = items[1:]
			}
		}
		if item.Value != "" {
			c.add(item)
		}
	}
}

// rootedAt drops the levels that deletions left with a single child.
func (t Tree) rootedAt(ctx context.Context, root *Node) (_ Tree, err error) {
	for root.level > 0 && len(root.items) == 1 {
		root, err = t.node(ctx, childHash(root.items[0]))
		if err != nil {
			return Tree{}, err
		}
	}
	t.root = root.hash
	return t, nil
}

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
	err     error // once it is set, nodes are of no use
}

func (c *chunker) add(item Item) {
	before := c.size
	c.size += len(item.Key) + len(item.Value) + itemOverhead
	c.pending = append(c.pending, item)
	// An inner node takes at least two children, so that every level is smaller than the last.
	if (c.level == 0 || len(c.pending) > 1) && endsNode(c.level, item.Key, before, c.size) {
		c.cut()
	}
}

func (c *chunker) cut() {
	if len(c.pending) == 0 {
		return
	}
	node, err := newNode(c.level, c.pending, c.size)
	c.nodes, c.err = append(c.nodes, node), cmp.Or(c.err, err)
	c.pending, c.size = c.pending[:0], 0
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
