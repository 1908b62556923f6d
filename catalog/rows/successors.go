package rows

import (
	"bytes"
	"slices"
)

// maxResemblances bounds how many pairs of rows are compared to show one side's successors.
const maxResemblances = 10_000_000

// findSuccessors gives each shown row of the base, as its version on a side, the most similar of the rows that the side
// added. That is a guess for the user to judge, and decides nothing. key has the paths of the columns that weigh most.
func (c *comparer) findSuccessors(items []shown, side role, addedRows *rowSet, key []string) error {
	if len(items) == 0 {
		return nil
	}
	weights := make([]int, len(c.layout.leaves))
	for i, leaf := range c.layout.leaves {
		weights[i] = 1
		if slices.Contains(key, leaf.path) {
			weights[i] = len(weights)
		}
	}
	best := slices.Repeat([]int{-1}, len(items))
	return c.scanFirst(addedRows, maxResemblances/len(items), func(row record) error {
		var kept record
		for i := range items {
			score := resemblance(items[i].versions[0], row, weights)
			if score <= best[i] {
				continue
			}
			if kept.bytes == nil {
				kept = row.clone()
			}
			best[i], items[i].versions[1+side] = score, kept
		}
		return nil
	})
}

// resemblance adds up the weights of the leaves that two rows have alike.
func resemblance(a, b record, weights []int) (score int) {
	for i, weight := range weights {
		if bytes.Equal(a.leaf(i), b.leaf(i)) {
			score += weight
		}
	}
	return score
}
