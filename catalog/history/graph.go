package history

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// Frontier is where a walk of the graph goes on: from Wanted, leaving out Unwanted and their ancestors.
type Frontier struct {
	Wanted, Unwanted []Node
}

// Node is a commit, and a reader that has it in its log, whose caller's grants hold for it.
type Node struct {
	*versioning.Commit
	Through *catalog.Reader
}

// Graph returns up to limit commits, newest first, through all parents that the caller may read, and as it may see
// them. It moves the frontier past them, and has more while that has any Wanted.
func Graph(
	ctx context.Context, caller catalog.Caller, c *catalog.Catalog, f *Frontier, limit int,
) (found []*versioning.Commit, err error) {
	passed := map[versioning.CommitID]bool{}
	for len(f.Wanted) > 0 && len(found) < limit && len(passed) < maxExamined {
		all := slices.Concat(f.Wanted, f.Unwanted)
		node := slices.MaxFunc(all, func(a, b Node) int { return a.CompareAge(b.Commit) })
		isNode := func(other Node) bool { return other.ID == node.ID }
		side := &f.Unwanted
		if !slices.ContainsFunc(f.Unwanted, isNode) {
			seen, err := c.Redact(ctx, node.Through, node.Commit)
			if err != nil {
				return nil, err
			}
			side, found = &f.Wanted, append(found, seen)
		}
		f.Wanted, f.Unwanted = slices.DeleteFunc(f.Wanted, isNode), slices.DeleteFunc(f.Unwanted, isNode)
		passed[node.ID] = true
		for i, id := range node.Parents {
			if passed[id] || slices.ContainsFunc(*side, func(other Node) bool { return other.ID == id }) {
				continue
			}
			parent := Node{Through: node.Through}
			parent.Commit, err = c.Commit(ctx, id)
			if err == nil && i > 0 { // whoever reads a commit reads its first parents
				parent.Through, err = c.LocateCommit(ctx, caller, parent.Commit)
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
