package tree

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

var ctx = context.Background()

// shelf keeps encoded nodes, so that every read goes through the stored form.
type shelf struct {
	nodes map[wire.Hash][]byte
	loads int
}

func newShelf() *shelf { return &shelf{nodes: map[wire.Hash][]byte{}} }

func (s *shelf) load(_ context.Context, hash wire.Hash, _ ...wire.Hash) (*Node, error) {
	s.loads++
	return Decode(hash, s.nodes[hash])
}

func (s *shelf) save(tree Tree) Tree {
	for _, node := range tree.Unsaved() {
		s.nodes[node.Hash()] = node.Encode()
	}
	return New(tree.Root(), s.load)
}

func (s *shelf) build(t require.TestingT, contents map[string]string) Tree {
	tree, err := New(wire.Hash{}, s.load).Apply(ctx, Sorted(contents))
	require.NoError(t, err)
	return s.save(tree)
}

func collect[T any](t require.TestingT, seq func(func(T, error) bool)) []T {
	all := []T{}
	for item, err := range seq {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func TestTreeMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		padding := strings.Repeat("k", rapid.SampledFrom([]int{0, 150, 2100}).Draw(t, "key padding"))
		space := rapid.SampledFrom([]int{4, 40, 300}).Draw(t, "keys")
		key := func(i int) string { return fmt.Sprintf("%04d%s", i, padding) }
		s := newShelf()
		model := map[string]string{}
		tree := s.build(t, model)

		for range rapid.IntRange(1, 6).Draw(t, "rounds") {
			edits := map[string]string{}
			start, deleteOdds := random.IntN(space), random.IntN(5)
			for i := range rapid.IntRange(1, space).Draw(t, "edits") {
				value := strings.Repeat("v", 1+random.IntN([]int{3, 300, 3000}[random.IntN(3)]))
				if random.IntN(4) < deleteOdds {
					value = ""
				}
				edits[key([]int{random.IntN(space), (start + i) % space}[start%2])] = value
			}
			changes := []Change{}
			for _, edit := range Sorted(edits) {
				if model[edit.Key] != edit.Value {
					changes = append(changes, Change{edit.Key, model[edit.Key], edit.Value})
				}
			}
			maps.Copy(model, edits)
			maps.DeleteFunc(model, func(_, value string) bool { return value == "" })

			next, err := tree.Apply(ctx, Sorted(edits))
			require.NoError(t, err)
			if rapid.Bool().Draw(t, "save") {
				next = s.save(next)
			}
			require.Equal(t, newShelf().build(t, model).Root(), next.Root(), "the shape depends on history")
			require.Equal(t, changes, collect(t, Diff(ctx, tree, next, "")))
			probe := key(random.IntN(space + 1))
			prefix := probe[:1+random.IntN(4)]
			within := slices.DeleteFunc(changes, func(change Change) bool { return !strings.HasPrefix(change.Key, prefix) })
			require.Equal(t, within, collect(t, Diff(ctx, tree, next, prefix)))
			value, err := next.Get(ctx, probe)
			require.NoError(t, err)
			require.Equal(t, model[probe], value)
			tail := slices.DeleteFunc(Sorted(model), func(item Item) bool { return item.Key < probe })
			require.Equal(t, tail, collect(t, next.From(ctx, probe)))
			tree = next
		}
	})
}

func numbered(count int) map[string]string {
	contents := make(map[string]string, count)
	for i := range count {
		contents[fmt.Sprintf("key-%07d", i)] = fmt.Sprintf("%0*d", 100+i%50, i)
	}
	return contents
}

// A failure here means that stored catalogs no longer match what this code writes.
func TestFormatIsPinned(t *testing.T) {
	s := newShelf()
	small := s.build(t, map[string]string{"a": "1", "bc": "23"})
	require.Equal(t, "\x01\x00\x02\x01a\x011\x02bc\x0223", string(s.nodes[small.Root()]))
	require.Equal(t, "2013dd0946bebd461e9968777ea8ba29c57a1771", s.build(t, numbered(5000)).Root().String())
}

func TestAnEditTouchesFewNodes(t *testing.T) {
	s := newShelf()
	tree := s.build(t, numbered(30_000))
	bytes := 0
	for _, data := range s.nodes {
		bytes += len(data)
		require.Less(t, len(data), maxNodeSize+200)
	}
	require.InDelta(t, 1536, bytes/len(s.nodes), 200)

	const edits = 200
	written, read := 0, 0
	for i := range edits {
		next, err := tree.Apply(ctx, []Item{{fmt.Sprintf("key-%07d+", i*149), strings.Repeat("v", 120)}})
		require.NoError(t, err)
		written += len(next.Unsaved())
		next, s.loads = s.save(next), 0
		require.Len(t, collect(t, Diff(ctx, tree, next, "")), 1)
		read += s.loads
	}
	t.Logf("per insert: %.1f nodes written, %.1f read by the diff", float64(written)/edits, float64(read)/edits)
	require.Less(t, written, 8*edits)
	require.Less(t, read, 20*edits)
}

func TestDecodeRefusesDamagedAndNewerNodes(t *testing.T) {
	decode := func(data string) error {
		_, err := Decode(wire.Sum([]byte(data)), []byte(data))
		return err
	}
	require.ErrorIs(t, decode("\x02\x00\x01\x01a\x011"), wire.ErrNewerFormat)
	require.ErrorIs(t, decode("\x01\x00\x01\x01a\x091"), wire.ErrCorrupt)
	require.ErrorIs(t, decode("\x01\x00\x01\x01a\x011extra"), wire.ErrCorrupt)
	_, err := Decode(wire.Hash{1}, []byte("\x01\x00\x01\x01a\x011"))
	require.ErrorIs(t, err, wire.ErrCorrupt)
}
