// Package model says which rows a commit should have. A commit is a set of rows and its parents: there are no files,
// partitions or snapshots. A test may put the names of tables and columns into the set too. It imports nothing of
// Tarn, so that the two cannot share a mistake.
package model

import "slices"

// Commit is a state of the catalog.
type Commit struct {
	// ID is the server's name for it.
	ID      string
	Parents []*Commit
	Rows    Set
	// Changed has the rows that it added or removed itself, rather than by merging.
	Changed Set
}

// Child returns a commit that follows c and has these rows.
func (c *Commit) Child(rows Set) *Commit {
	return &Commit{Parents: []*Commit{c}, Rows: rows, Changed: rows.Diff(c.Rows)}
}

// Ancestors returns c and all that it descends from.
func (c *Commit) Ancestors() []*Commit {
	all := []*Commit{c}
	for i := 0; i < len(all); i++ {
		for _, parent := range all[i].Parents {
			if !slices.Contains(all, parent) {
				all = append(all, parent)
			}
		}
	}
	return all
}

// Since returns the ancestors of c that other does not have.
func (c *Commit) Since(other *Commit) []*Commit { return without(c.Ancestors(), other.Ancestors()) }

func without(commits, others []*Commit) []*Commit {
	return slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return slices.Contains(others, c) })
}

// Bases returns the common ancestors that no other common ancestor descends from.
func Bases(a, b *Commit) []*Commit {
	common := without(a.Ancestors(), a.Since(b))
	bases := common
	for _, c := range common {
		bases = without(bases, c.Parents)
	}
	return bases
}

// Base returns the merge base. Several are merged into one, as in Git.
func Base(a, b *Commit) *Commit {
	bases := Bases(a, b)
	base := bases[0]
	for _, other := range bases[1:] {
		base = &Commit{Parents: []*Commit{base, other}, Rows: threeWay(Base(base, other).Rows, base.Rows, other.Rows)}
	}
	return base
}

// changedBetween returns the rows that changed on the way from one commit to another, even if they changed back.
func changedBetween(a, b *Commit) Set {
	changed := a.Rows.Diff(b.Rows)
	for _, c := range slices.Concat(a.Since(b), b.Since(a)) {
		changed = changed.With(c.Changed)
	}
	return changed
}

// Apply returns the rows of ours after the change from base to theirs. That is a merge, a cherry-pick (from a commit's
// parent to it) and a revert (from a commit to its parent).
//
// It is the three-way result, but for a row that both sides changed and one changed back, as when it was cherry-picked
// and then deleted. Three sets cannot tell which side is right there. A row is inserted only once, so it must stay
// deleted, unless it is among those that were ever undone. Only then does the model accept what actual has.
func Apply(base, ours, theirs *Commit, undone, actual Set) Set {
	byUs, byThem := changedBetween(base, ours), changedBetween(base, theirs)
	disputed := ours.Rows.Diff(theirs.Rows).Where(func(row string) bool { return byUs[row] && byThem[row] })
	kept := disputed.Where(func(row string) bool { return undone[row] && actual[row] })
	return threeWay(base.Rows, ours.Rows, theirs.Rows).Without(disputed).With(kept)
}
