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

// Graph returns up to limit commits that some revisions descend from and others do not, newest first, through all
// parents that the caller may read. There are more while the frontier has any Wanted.
func (s Service) Graph(
	ctx context.Context, caller catalog.Caller, wanted, unwanted []versioning.Revision, limit int,
) (found []*versioning.Commit, f Frontier, err error) {
	f.Wanted, err = s.locateAll(ctx, caller, wanted)
	if err == nil {
		f.Unwanted, err = s.locateAll(ctx, caller, unwanted)
	}
	if err != nil {
		return nil, f, err
	}
	passed := map[versioning.CommitID]bool{}
	for len(f.Wanted) > 0 && len(found) < limit && len(passed) < maxExamined {
		all := slices.Concat(f.Wanted, f.Unwanted)
		node := slices.MaxFunc(all, func(a, b Node) int { return a.CompareAge(b.Commit) })
		isNode := func(other Node) bool { return other.ID == node.ID }
		side := &f.Unwanted
		if !slices.ContainsFunc(f.Unwanted, isNode) {
			seen, err := s.Catalog.Redact(ctx, node.Through, node.Commit)
			if err != nil {
				return nil, f, err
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
			parent.Commit, err = s.Catalog.Commit(ctx, id)
			if err == nil && i > 0 { // whoever reads a commit reads its first parents
				parent.Through, err = s.Catalog.LocateCommit(ctx, caller, parent.Commit)
			}
			if err == nil {
				*side = append(*side, parent)
			} else if catalog.KindOf(err) != catalog.Forbidden {
				return nil, f, err
			}
		}
	}
	return found, f, nil
}

func (s Service) locateAll(
	ctx context.Context, caller catalog.Caller, revisions []versioning.Revision,
) (nodes []Node, err error) {
	for _, rev := range revisions {
		reader, err := s.Catalog.Locate(ctx, caller, rev)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, Node{Commit: reader.Commit, Through: reader})
	}
	return nodes, nil
}
