// Package lru bounds hashicorp's cache by weight, where that library only counts. The libraries that weigh admit by
// frequency, and so turn away just what is needed next: the newest version of something. It imports nothing of Tarn.
package lru

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu    sync.Mutex
	items *simplelru.LRU[K, V]
	weigh func(V) int
	room  int
}

// New returns a cache whose values weigh up to limit together, unless the newest alone weighs more.
func New[K comparable, V any](limit int, weigh func(V) int) *Cache[K, V] {
	c := &Cache[K, V]{weigh: weigh, room: limit}
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ K, value V) { c.room += weigh(value) }) // the size is valid
	return c
}

// Get returns a value, and counts that as a use.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items.Get(key)
}

// Has counts as no use.
func (c *Cache[K, V]) Has(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items.Contains(key)
}

// Set adds or replaces a value.
func (c *Cache[K, V]) Set(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(key)
	c.items.Add(key, value)
	for c.room -= c.weigh(value); c.room < 0 && c.items.Len() > 1; {
		c.items.RemoveOldest()
	}
}

// Remove forgets a key.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(key)
}

// Len returns the number of values.
func (c *Cache[K, V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items.Len()
}
