package metadata

import (
	"slices"
	"strconv"
)

// checkLineage refuses to put a branch at a new snapshot that was not built on its head, since that loses the rows
// written in between, or brings back those that were undone. A client that asserts the head knows what it replaces.
func (c *TableCommit) checkLineage(t *Table, name string, to Ref) error {
	if c.creates || c.assertedRefs[name] || c.added[to.SnapshotID] == nil || to.Type != "branch" {
		return nil
	}
	head, hasHead := t.Refs[name]
	// The bound ends a cycle of parents.
	ancestor := &to.SnapshotID
	for range len(c.added) + 1 {
		if ancestor == nil {
			break
		}
		if hasHead && *ancestor == head.SnapshotID {
			return nil
		}
		if c.added[*ancestor] == nil {
			break
		}
		ancestor = c.added[*ancestor].ParentID
	}
	switch {
	case ancestor == nil && (!hasHead || name == MainBranch && c.replacesTable()):
		return nil
	case !hasHead && name != MainBranch && t.Snapshot(*ancestor) != nil: // a new branch may start anywhere
		return nil
	}
	var current *int64
	if hasHead {
		current = &head.SnapshotID
	}
	return conflict("Cannot set branch %s to snapshot %d: that was built on %s, and the branch is at %s. "+
		"Load the table again and retry",
		name, to.SnapshotID, describeSnapshotID(ancestor), describeSnapshotID(current))
}

// replacesTable recognises Java's CREATE OR REPLACE, which asserts no branch and removes main only if it saw it.
func (c *TableCommit) replacesTable() bool {
	return slices.Contains(c.actions, "set-current-schema") &&
		slices.Contains(c.actions, "set-default-spec") &&
		slices.Contains(c.actions, "set-default-sort-order")
}

func describeSnapshotID(id *int64) string {
	if id == nil {
		return "no snapshot"
	}
	return "snapshot " + strconv.FormatInt(*id, 10)
}
