package tree

import (
	"context"
	"iter"
	"math"
	"strings"
)

// Change is a key whose value differs between two trees. An empty value means absent.
type Change struct {
	Key, From, To string
}

// Diff yields the changes from one tree to another in key order, among the keys that start with prefix.
// It skips the subtrees that they share.
func Diff(ctx context.Context, from, to Tree, prefix string) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		a, b := newFrontier(from, prefix), newFrontier(to, prefix)
		for len(a.stack) > 0 || len(b.stack) > 0 {
			var err error
			x, y := a.top(), b.top()
			switch {
			case x == y:
				a.pop()
				b.pop()
			case x.height > 0 && x.height >= y.height:
				err = a.open(ctx)
			case y.height > 0:
				err = b.open(ctx)
			default:
				if !yield(nextChange(a, b), nil) {
					return
				}
			}
			if err != nil {
				yield(Change{}, err)
				return
			}
		}
	}
}

// nextChange consumes the lower of two differing items.
func nextChange(a, b *frontier) Change {
	x, y := a.top(), b.top()
	switch {
	case len(b.stack) == 0 || len(a.stack) > 0 && x.Key < y.Key:
		return Change{Key: x.Key, From: a.pop().Value}
	case len(a.stack) == 0 || y.Key < x.Key:
		return Change{Key: y.Key, To: b.pop().Value}
	}
	return Change{Key: x.Key, From: a.pop().Value, To: b.pop().Value}
}

// piece is an item (height 0) or an unopened subtree.
type piece struct {
	Item
	height int
}

// frontier is the part of a tree that is still to be compared, with the lowest key on top.
type frontier struct {
	tree   Tree
	prefix string
	stack  []piece
}

func newFrontier(t Tree, prefix string) *frontier {
	f := &frontier{tree: t, prefix: prefix}
	if !t.isEmpty() {
		f.stack = []piece{{Item{Value: string(t.root[:])}, math.MaxInt}}
	}
	return f
}

func (f *frontier) top() piece {
	if len(f.stack) == 0 {
		return piece{height: -1}
	}
	return f.stack[len(f.stack)-1]
}

func (f *frontier) pop() piece {
	top := f.top()
	f.stack = f.stack[:len(f.stack)-1]
	return top
}

func (f *frontier) open(ctx context.Context) error {
	node, err := f.tree.node(ctx, childHash(f.pop().Item))
	if err != nil {
		return err
	}
	first := node.search(f.prefix)
	end := first
	for end < len(node.items) && strings.HasPrefix(node.items[end].Key, f.prefix) {
		end++
	}
	if node.level > 0 && end < len(node.items) {
		end++ // a subtree goes by its last key, so the next one can start within the prefix
	}
	for i := end - 1; i >= first; i-- {
		f.stack = append(f.stack, piece{node.items[i], node.level})
	}
	return nil
}
