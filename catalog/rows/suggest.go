package rows

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
)

// A key is suggested from a sample of the changed rows, and has one or two of the first columns.
const (
	sampledRows      = 5000
	candidateColumns = 16
)

// suggestKey returns columns that are unique among the changed rows, and that pair most added rows with removed ones.
func (c *comparer) suggestKey(changed *[doomed]rowSet) (names []string, _ error) {
	var samples [doomed][]record
	for r := range changed {
		err := c.scanFirst(&changed[r], sampledRows, func(row record) error {
			samples[r] = append(samples[r], c.layout.digest(row))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var singles, pairs [][]int
	for i, leaf := range c.layout.leaves {
		if leaf.isRepeated || leaf.isFloat || leaf.primitive == "boolean" || leaf.ids[len(leaf.ids)-1] < 0 ||
			len(singles) == candidateColumns {
			continue
		}
		for _, earlier := range singles {
			pairs = append(pairs, []int{earlier[0], i})
		}
		singles = append(singles, []int{i})
	}
	best := -1
	for _, key := range slices.Concat(singles, pairs) {
		if paired := pairedBy(key, samples); paired > best {
			best, names = paired, nil
			for _, i := range key {
				names = append(names, c.layout.leaves[i].path)
			}
		}
	}
	return names, nil
}

// digest returns a record with a hash in the place of each leaf, or nothing for a null.
func (l *layout) digest(row record) (digested record) {
	for i, leaf := range l.leaves {
		if first, _ := leaf.cutCell(row.leaf(i)); first.hasValue {
			digested.bytes = binary.LittleEndian.AppendUint64(digested.bytes, xxh3.Hash(row.leaf(i)))
		}
		digested.ends = append(digested.ends, len(digested.bytes))
	}
	return digested
}

// pairedBy counts the added rows that have the key of a removed one, or returns -1 if that is null or repeats.
func pairedBy(key []int, samples [doomed][]record) (paired int) {
	var seen [doomed]map[string]record
	for _, r := range []role{removed + Target, removed, added, added + Target} {
		seen[r] = map[string]record{}
		for _, row := range samples[r] {
			text := ""
			for _, i := range key {
				if len(row.leaf(i)) == 0 {
					return -1
				}
				text += string(row.leaf(i))
			}
			_, repeats := seen[r][text]
			other, isShared := seen[removed+Target][text]
			if repeats || r == removed && isShared && !bytes.Equal(other.bytes, row.bytes) {
				return -1
			}
			seen[r][text] = row
			if r < removed && seen[r+removed][text].bytes != nil {
				paired++
			}
		}
	}
	return paired
}
