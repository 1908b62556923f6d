package metadata

import "strings"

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
