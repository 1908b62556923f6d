// Package tree is an ordered, immutable, content-addressed map. Equal contents give equal nodes,
// whatever edits led to them, so versions share storage and a diff skips what they share.
// It may import only the wire package.
package tree

import (
	"context"
	"iter"

	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

// Loader returns a stored node. next holds those that are likely to be asked for after it.
type Loader func(ctx context.Context, hash wire.Hash, next ...wire.Hash) (*Node, error)

// Tree is one version of the map. It is safe for concurrent use.
type Tree struct {
	root    wire.Hash // zero when the tree is empty
	load    Loader
	unsaved map[wire.Hash]*Node
}

// New returns the stored tree with the given root.
func New(root wire.Hash, load Loader) Tree { return Tree{root: root, load: load} }

// Root returns the address of the whole tree, or zero if it is empty.
func (t Tree) Root() wire.Hash { return t.root }

func (t Tree) isEmpty() bool { return t.root == wire.Hash{} }

func (t Tree) node(ctx context.Context, hash wire.Hash, next ...wire.Hash) (*Node, error) {
	if node, ok := t.unsaved[hash]; ok {
		return node, nil
	}
	return t.load(ctx, hash, next...)
}

// Get returns the value of key, or "" if it has none.
func (t Tree) Get(ctx context.Context, key string) (string, error) {
	if t.isEmpty() {
		return "", nil
	}
	leaf, _, err := t.seek(ctx, 0, key)
	if err != nil {
		return "", err
	}
	if i := leaf.search(key); i < len(leaf.items) && leaf.items[i].Key == key {
		return leaf.items[i].Value, nil
	}
	return "", nil
}

// seek returns the node of a level that key belongs in, and whether it is the level's last.
func (t Tree) seek(ctx context.Context, level int, key string) (node *Node, last bool, err error) {
	last = true
	node, err = t.node(ctx, t.root)
	for err == nil && node.level > level {
		index := min(node.search(key), len(node.items)-1)
		last = last && index == len(node.items)-1
		node, err = t.node(ctx, childHash(node.items[index]))
	}
	return node, last, err
}

// From yields, in order, the items whose key is not below start.
func (t Tree) From(ctx context.Context, start string) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		if !t.isEmpty() {
			t.walk(ctx, []wire.Hash{t.root}, start, yield)
		}
	}
}

func (t Tree) walk(ctx context.Context, siblings []wire.Hash, start string, yield func(Item, error) bool) bool {
	for i, hash := range siblings {
		node, err := t.node(ctx, hash, siblings[i+1:]...)
		if err != nil {
			yield(Item{}, err)
			return false
		}
		var children []wire.Hash
		for _, item := range node.items[node.search(start):] {
			if node.level > 0 {
				children = append(children, childHash(item))
			} else if !yield(item, nil) {
				return false
			}
		}
		if !t.walk(ctx, children, start, yield) {
			return false
		}
	}
	return true
}

// Unsaved returns the nodes that Apply made and the tree still uses. Once they are stored, New can
// open the tree by its root.
func (t Tree) Unsaved() []*Node {
	var nodes []*Node
	if root, ok := t.unsaved[t.root]; ok {
		nodes = append(nodes, root)
	}
	for i := 0; i < len(nodes); i++ {
		for _, hash := range nodes[i].Children() {
			if child, ok := t.unsaved[hash]; ok {
				nodes = append(nodes, child)
			}
		}
	}
	return nodes
}
