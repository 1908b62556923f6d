package tree

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

// Item is a key with its value. The empty value stands for an absent key.
type Item struct {
	Key, Value string
}

// Node is an immutable run of items in key order. At level 0 they are the tree's own. Above it,
// each is a child's last key and address.
type Node struct {
	level int
	items []Item
	hash  wire.Hash
	size  int
}

// Hash returns the node's address.
func (n *Node) Hash() wire.Hash { return n.hash }

// Children returns the addresses of the nodes below it.
func (n *Node) Children() (hashes []wire.Hash) {
	for i := 0; i < len(n.items) && n.level > 0; i++ {
		hashes = append(hashes, childHash(n.items[i]))
	}
	return hashes
}

// MemorySize estimates the bytes that the node keeps alive.
func (n *Node) MemorySize() int { return n.size + 32*len(n.items) + 256 }

// Encode returns the stored form: format, level, count, then each key and value after its length.
func (n *Node) Encode() []byte {
	buf := append(make([]byte, 0, n.size+16), wire.Format)
	buf = binary.AppendUvarint(buf, uint64(n.level))
	buf = binary.AppendUvarint(buf, uint64(len(n.items)))
	for _, item := range n.items {
		buf = wire.AppendString(wire.AppendString(buf, item.Key), item.Value)
	}
	return buf
}

// Decode parses a stored node after checking it against its address.
func Decode(hash wire.Hash, data []byte) (*Node, error) {
	r, err := wire.NewReader(hash, data)
	if err != nil {
		return nil, err
	}
	node := &Node{level: int(r.Uint()), hash: hash, size: len(data)}
	node.items = make([]Item, r.Count())
	for i := range node.items {
		node.items[i] = Item{Key: r.String(), Value: r.String()}
	}
	if len(node.items) == 0 {
		return nil, fmt.Errorf("%w: node %s is empty", wire.ErrCorrupt, hash)
	}
	return node, r.Close()
}

// newNode copies items into one block of memory, so that a cached node keeps no other alive.
func newNode(level int, items []Item, size int) (*Node, error) {
	data := (&Node{level: level, items: items, size: size}).Encode()
	return Decode(wire.Sum(data), data)
}

func (n *Node) lastKey() string { return n.items[len(n.items)-1].Key }

// search returns the index of the first item whose key is not below key.
func (n *Node) search(key string) int {
	index, _ := slices.BinarySearchFunc(n.items, key, func(item Item, key string) int {
		return strings.Compare(item.Key, key)
	})
	return index
}

func childHash(item Item) (hash wire.Hash) {
	copy(hash[:], item.Value)
	return hash
}
