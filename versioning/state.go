package versioning

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/versioning/internal/tree"
	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

// Reader looks keys up. A value is never empty, so "" means that the key is absent.
type Reader interface {
	Get(ctx context.Context, key string) (string, error)
}

// State is every key and value at one commit. It never changes. The zero State is empty.
type State struct {
	tree tree.Tree
}

// Item is a key with its value.
type Item = tree.Item

// Change is a key whose value differs between two states. An empty value means absent.
type Change = tree.Change

// State returns the state at a commit.
func (s *Store) State(ctx context.Context, commit *Commit) (_ State, err error) {
	if !commit.isPatch {
		return State{tree.New(commit.root, s.nodesOf(commit))}, nil
	}
	if state, ok := s.patched.Get(commit.ID); ok {
		return state, nil
	}
	edits := map[string]string{}
	base := commit
	for base.isPatch {
		for _, edit := range base.patch {
			if _, later := edits[edit.Key]; !later {
				edits[edit.Key] = edit.Value
			}
		}
		base, err = s.commitWithHistory(ctx, base.Parents[0], historyPage)
		if err != nil {
			return State{}, err
		}
	}
	patched, err := tree.New(base.root, s.nodesOf(commit)).Apply(ctx, tree.Sorted(edits))
	if err != nil {
		return State{}, err
	}
	s.patched.Set(commit.ID, State{patched})
	return State{patched}, nil
}

// nodesOf tells a node that was pruned with its commit from one that is lost.
func (s *Store) nodesOf(commit *Commit) tree.Loader {
	return func(ctx context.Context, hash wire.Hash, next ...wire.Hash) (*tree.Node, error) {
		node, err := s.node(ctx, hash, next...)
		if errors.Is(err, wire.ErrCorrupt) {
			err = cmp.Or(s.CheckUnexpired(ctx, commit.ID), err)
		}
		return node, err
	}
}

// Get returns the value of key, or "".
func (s State) Get(ctx context.Context, key string) (string, error) { return s.tree.Get(ctx, key) }

// Scan yields, in order, the items whose key starts with prefix and is not below from.
func (s State) Scan(ctx context.Context, prefix, from string) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for item, err := range s.tree.From(ctx, max(prefix, from)) {
			if err == nil && !strings.HasPrefix(item.Key, prefix) || !yield(item, err) {
				return
			}
		}
	}
}

// Diff yields the changes from one state to another in key order or, given prefixes, those to the keys
// that start with each in turn. Its cost follows the number of changes, not the size of the states.
func Diff(ctx context.Context, from, to State, prefixes ...string) iter.Seq2[Change, error] {
	if len(prefixes) == 0 {
		prefixes = []string{""}
	}
	return func(yield func(Change, error) bool) {
		for _, prefix := range prefixes {
			for change, err := range tree.Diff(ctx, from.tree, to.tree, prefix) {
				if !yield(change, err) || err != nil {
					return
				}
			}
		}
	}
}

// Incoming is a key that a merge has to act on: the source changed it, and the target differs from
// the source. An empty value means absent.
type Incoming struct {
	Key                  string
	Base, Source, Target string
	// BasesDisagree means that there are several merge bases and they differ on this key, so nothing
	// tells which side changed it. Base is then meaningless.
	BasesDisagree bool
}

// Merge compares source and target with their bases, key by key, and returns what comes in, in key
// order. It reads the target only at the keys that the source changed. Prefixes narrow it as they do Diff.
func Merge(ctx context.Context, bases []State, source State, target Reader, prefixes ...string) ([]Incoming, error) {
	changed := map[string]*Incoming{}
	changedSince := map[string]int{}
	for _, base := range bases {
		for change, err := range Diff(ctx, base, source, prefixes...) {
			if err != nil {
				return nil, err
			}
			changedSince[change.Key]++
			if in, ok := changed[change.Key]; !ok {
				changed[change.Key] = &Incoming{Key: change.Key, Base: change.From, Source: change.To}
			} else if in.Base != change.From {
				in.BasesDisagree = true
			}
		}
	}
	var incoming []Incoming
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		in := changed[key]
		in.BasesDisagree = in.BasesDisagree || changedSince[key] < len(bases)
		var err error
		in.Target, err = target.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if in.Target != in.Source {
			incoming = append(incoming, *in)
		}
	}
	return incoming, nil
}
