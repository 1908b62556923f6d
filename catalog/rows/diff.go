package rows

import (
	"context"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// DiffOptions say which of the rows that differ count, and how many to show.
type DiffOptions struct {
	// Filter, unless nil, keeps a change if the row matches before or after it.
	Filter  *Filter
	Limit   int
	Dropped DroppedColumns
}

// Diff returns the source's change of a Comparison, as counts and rows. Rows that share a key with another stand alone.
func (r *Reader) Diff(ctx context.Context, c *Comparison, options DiffOptions) (client.RowDiff, error) {
	return compare[client.RowDiff](ctx, r, job{Task: diffTask, Comparison: c, Diff: options}, nil, nil)
}

func (c *comparer) diff(options DiffOptions) (diff client.RowDiff, err error) {
	matches, err := c.testsOf(options.Filter)
	if err != nil {
		return diff, err
	}
	changes, err := c.netChanges(matches)
	if err != nil {
		return diff, err
	}
	var counts [removed + 1]atomic.Int64
	var changed atomic.Int64
	rows := c.newJoin()
	judge := func(_ int, g *group) {
		g.verdict = standsAlone
		if g.counts[added] == 1 && g.counts[removed] == 1 {
			g.verdict = replace
		}
		if g.verdict == replace && g.flags&matchesFilter != 0 {
			changed.Add(1)
		}
	}
	err = c.eachGroup(changes, judge, func(lane int, g *group, f fingerprint) error {
		if g.verdict == replace {
			f.flags = g.flags
		}
		if f.role == doomed || f.flags&matchesFilter == 0 {
			return nil
		}
		if g.verdict == standsAlone {
			counts[f.role].Add(1)
		}
		if options.Limit == 0 {
			return nil
		}
		return rows.askFor(lane, g.verdict, f)
	})
	if err != nil {
		return diff, err
	}
	diff.Added, diff.Removed, diff.Changed = counts[added].Load(), counts[removed].Load(), changed.Load()
	diff.Rows, err = c.firstChanges(rows, options)
	return diff, err
}

func (c *comparer) firstChanges(rows *join, options DiffOptions) ([]client.RowChange, error) {
	first := &shortlist{comparer: c, limit: options.Limit}
	err := rows.run(func(_ int, rows *members) error {
		before, after := rows[removed], rows[added]
		return first.offer(shown{versions: [3]record{before.record, after.record}, firstPlace: before.place})
	})
	if err != nil {
		return nil, err
	}
	changes := []client.RowChange{}
	before := map[place]Values{}
	err = first.each(func(item shown, versions [3]Values) error {
		change := client.RowChange{Change: client.Changed, Before: versions[0], After: versions[1]}
		if change.Before == nil {
			change.Change = client.Added
		} else if change.After == nil {
			change.Change = client.Removed
		}
		if change.Before != nil {
			before[item.firstPlace] = change.Before
		}
		changes = append(changes, change)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return changes, c.addDropped(options.Dropped, before)
}

// testsOf returns a test for each lane, or nil for no filter.
func (c *comparer) testsOf(filter *Filter) (tests []func(record) bool, _ error) {
	if filter == nil {
		return nil, nil
	}
	leafOf := map[int]int{}
	for i, leaf := range c.layout.leaves {
		leafOf[leaf.ids[len(leaf.ids)-1]] = i
	}
	for range c.workers {
		matches, err := filter.compile(c.Fields)
		if err != nil {
			return nil, err
		}
		var current record
		cellOf := func(id int) (first cell) {
			if i, isStored := leafOf[id]; isStored {
				first, _ = c.layout.leaves[i].cutCell(current.leaf(i))
			}
			return first
		}
		tests = append(tests, func(r record) bool {
			current = r
			return matches(cellOf)
		})
	}
	return tests, nil
}
