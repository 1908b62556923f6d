package metadata

import (
	"slices"
	"strconv"
	"strings"
)

// tableRequirement checks the table that a commit finds, which is nil if there is none.
type tableRequirement func(*Table) error

func (c *TableCommit) readRequirement(v value) tableRequirement {
	o := v.object()
	switch kind := o.get("type").text(); kind {
	case "assert-create":
		c.creates = true
		return func(t *Table) error {
			if t != nil {
				return requirementFailed("table already exists")
			}
			return nil
		}
	case "assert-table-uuid":
		want := o.get("uuid").text()
		c.uuid = want
		return ofExistingTable(func(t *Table) error { return requireUUID("UUID", t.UUID, want) })
	case "assert-ref-snapshot-id":
		name := o.get("ref").text()
		c.assertedRefs[name] = true
		return requireRef(name, nullable(o.get("snapshot-id"), value.long))
	case "assert-last-assigned-field-id":
		return requireID("last assigned field id", o.get("last-assigned-field-id"),
			func(t *Table) int { return t.LastColumnID })
	case "assert-current-schema-id":
		return requireID("current schema", o.get("current-schema-id"), func(t *Table) int { return t.CurrentSchemaID })
	case "assert-last-assigned-partition-id":
		return requireID("last assigned partition id", o.get("last-assigned-partition-id"),
			func(t *Table) int { return t.LastPartitionID })
	case "assert-default-spec-id":
		return requireID("default partition spec", o.get("default-spec-id"),
			func(t *Table) int { return t.DefaultSpecID })
	case "assert-default-sort-order-id":
		return requireID("default sort order", o.get("default-sort-order-id"),
			func(t *Table) int { return t.DefaultSortOrderID })
	default:
		v.check(invalid("Unknown table requirement: %.80s", kind))
		return nil
	}
}

func requirementFailed(format string, args ...any) error {
	return conflict("Requirement failed: "+format, args...)
}

func ofExistingTable(check tableRequirement) tableRequirement {
	return func(t *Table) error {
		if t == nil {
			return requirementFailed("table does not exist")
		}
		return check(t)
	}
}

func requireUUID(what, actual, want string) error {
	if !strings.EqualFold(actual, want) {
		return requirementFailed("%s does not match: expected %s != %s", what, actual, want)
	}
	return nil
}

func requireID(what string, v value, actual func(*Table) int) tableRequirement {
	want := v.int()
	return ofExistingTable(func(t *Table) error {
		if actual(t) != want {
			return requirementFailed("%s changed: expected id %d != %d", what, want, actual(t))
		}
		return nil
	})
}

// requireRef takes a nil want to mean that the ref must not exist.
func requireRef(name string, want *int64) tableRequirement {
	return func(t *Table) error {
		switch ref, exists := orZero(t).Refs[name]; {
		case exists && want == nil:
			return requirementFailed("%s %s was created concurrently", ref.Type, name)
		case exists && *want != ref.SnapshotID:
			return requirementFailed("%s %s has changed: expected id %d != %d", ref.Type, name, *want, ref.SnapshotID)
		case !exists && want != nil:
			return requirementFailed("branch or tag %s is missing, expected %d", name, *want)
		}
		return nil
	}
}

// checkLineage refuses to put a branch at a new snapshot that was not built on its head, since that loses the rows
// written in between, or brings back those that were undone. A client that asserts the head knows what it replaces.
func (c *TableCommit) checkLineage(t *Table, name string, to Ref) error {
	if c.creates || c.assertedRefs[name] || c.added[to.SnapshotID] == nil || to.Type != "branch" {
		return nil
	}
	head, hasHead := t.Refs[name]
	// The bound ends a cycle of parents.
	ancestor := &to.SnapshotID
	for steps := 0; ancestor != nil && steps <= len(c.added); steps++ {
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
