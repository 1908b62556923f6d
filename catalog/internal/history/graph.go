package history

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// Frontier is where a walk of the graph goes on: from Wanted, leaving out Unwanted and their ancestors.
type Frontier struct {
	Wanted, Unwanted []*versioning.Commit
}

// Graph returns up to limit commits, newest first, through all parents that the caller may read. It moves the
// frontier past them, and has more while that has any Wanted.
func Graph(ctx context.Context, c *catalog.Catalog, f *Frontier, limit int) (found []*versioning.Commit, err error) {
	passed := map[versioning.CommitID]bool{}
	for len(f.Wanted) > 0 && len(found) < limit && len(passed) < maxExamined {
		all := slices.Concat(f.Wanted, f.Unwanted)
		commit := slices.MaxFunc(all, (*versioning.Commit).CompareAge)
		isCommit := func(other *versioning.Commit) bool { return other.ID == commit.ID }
		side := &f.Unwanted
		if !slices.ContainsFunc(f.Unwanted, isCommit) {
			side, found = &f.Wanted, append(found, commit)
		}
		f.Wanted, f.Unwanted, passed[commit.ID] = slices.DeleteFunc(f.Wanted, isCommit), slices.DeleteFunc(f.Unwanted, isCommit), true
		for i, id := range commit.Parents {
			if passed[id] || slices.ContainsFunc(*side, func(other *versioning.Commit) bool { return other.ID == id }) {
				continue
			}
			parent, err := c.Commit(ctx, id)
			if err == nil && i > 0 { // whoever reads a commit reads its first parents
				err = c.CheckSees(ctx, parent)
			}
			if err == nil {
				*side = append(*side, parent)
			} else if catalog.KindOf(err) != catalog.Forbidden {
				return nil, err
			}
		}
	}
	return found, nil
}
