package metadata

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// maxUpdates bounds the updates of one commit. A run of snapshot removals counts as one.
const maxUpdates = 20_000

// TableCommit is a parsed request to change one table. It may be applied any number of times.
type TableCommit struct {
	requirements []tableRequirement
	updates      []tableUpdate

	creates       bool
	uuid          string
	formatVersion int // the first that an update names, at which a created table starts
	actions       []string
	snapshots     []*Snapshot
	added         map[int64]*Snapshot
	assertedRefs  map[string]bool
	removalRun    map[int64]bool // while parsing, the ids of the run of removals in progress
}

type tableUpdate func(*tableEdit) error

// ParseTableCommit reads the two JSON arrays of a REST commit. Either may be absent.
func ParseTableCommit(requirements, updates json.RawMessage) (*TableCommit, error) {
	c := &TableCommit{added: map[int64]*Snapshot{}, assertedRefs: map[string]bool{}}
	var err error
	c.requirements, c.updates, err = parseCommit(requirements, updates, c.readRequirement, c.readUpdate)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// parseCommit reads the arrays of a table's or a view's commit. It leaves out the updates that read as nil.
func parseCommit[R any, U ~func(E) error, E any](
	requirements, updates []byte, readRequirement func(value) R, readUpdate func(value) U,
) ([]R, []U, error) {
	required, err := decodeList(requirements, "requirements", readRequirement)
	if err != nil {
		return nil, nil, err
	}
	edits, err := decodeList(updates, "updates", readUpdate)
	edits = slices.DeleteFunc(edits, func(u U) bool { return u == nil })
	if len(edits) > maxUpdates {
		err = invalid("Invalid commit: more than %d updates", maxUpdates)
	}
	return required, edits, err
}

func decodeList[T any](data []byte, name string, read func(value) T) ([]T, error) {
	if len(data) == 0 {
		return nil, nil
	}
	readAll := func(v value) []T { return list(v, read) }
	return decode(data, name, func(v value) []T { return orZero(nullable(v, readAll)) })
}

// Creates reports whether the commit asserts that the table does not exist yet.
func (c *TableCommit) Creates() bool { return c.creates }

// UUID returns the one that the commit requires of the table or assigns to it, or "".
func (c *TableCommit) UUID() string { return c.uuid }

// AddedSnapshots returns the snapshots that the commit adds, in order.
func (c *TableCommit) AddedSnapshots() []*Snapshot { return c.snapshots }

// AddsFiles reports whether the commit names files that its client has written for it.
func (c *TableCommit) AddsFiles() bool {
	return len(c.snapshots) > 0 ||
		slices.Contains(c.actions, "set-statistics") || slices.Contains(c.actions, "set-partition-statistics")
}

// Actions returns the action of each update, in order.
func (c *TableCommit) Actions() []string { return c.actions }

// LandedIn reports whether the commit adds snapshots and t has them all, which makes it a retry of
// a commit that succeeded.
func (c *TableCommit) LandedIn(t *Table) bool {
	if t == nil {
		return false
	}
	for _, added := range c.snapshots {
		s := t.Snapshot(added.ID)
		if s == nil {
			return false
		}
		written, isMoved := s.Summary[WrittenListKey]
		isSame := s.ManifestList == added.ManifestList && slices.Equal(s.Manifests, added.Manifests)
		if !isSame && (!isMoved || written != added.ManifestList) {
			return false
		}
	}
	return len(c.snapshots) > 0
}

// Apply checks the requirements against base, a valid table stored at baseLocation, and returns the
// valid result of the updates, or base itself if they change nothing. A nil base means that the
// table does not exist, which only a commit that Creates accepts.
func (c *TableCommit) Apply(base *Table, baseLocation string, now time.Time) (*Table, error) {
	for _, check := range c.requirements {
		if err := check(base); err != nil {
			return nil, err
		}
	}
	if base == nil && !c.creates {
		return nil, requirementFailed("table does not exist")
	}
	start := base
	if base == nil {
		version := cmp.Or(c.formatVersion, defaultFormatVersion)
		if err := checkFormatVersion(version); err != nil {
			return nil, err
		}
		start = &Table{FormatVersion: version, LastPartitionID: firstPartitionFieldID - 1}
	}
	e := &tableEdit{Table: start.Clone(), base: base}
	for _, update := range c.updates {
		if err := update(e); err != nil {
			return nil, err
		}
	}
	if base == nil {
		e.completeLayout()
	} else if e.unchanged() {
		return base, nil
	}
	if err := e.checkSnapshotSchemas(); err != nil {
		return nil, err
	}
	e.Succeed(base, baseLocation, now)
	if err := e.validate(orZero(base).Schemas); err != nil {
		return nil, err
	}
	return e.Table, nil
}

// readUpdate returns nil for an update that it has folded into an earlier one.
func (c *TableCommit) readUpdate(v value) tableUpdate {
	o := v.object()
	action := o.get("action").text()
	c.actions = append(c.actions, action)
	// Java puts the removal of a snapshot's statistics between removals of snapshots.
	if action != "remove-snapshots" && action != "remove-statistics" && action != "remove-partition-statistics" {
		c.removalRun = nil
	}
	switch action {
	case "assign-uuid":
		c.uuid = o.get("uuid").text()
		return with((*tableEdit).assignUUID, c.uuid)
	case "upgrade-format-version":
		version := o.get("format-version").int()
		c.formatVersion = cmp.Or(c.formatVersion, version)
		return with((*tableEdit).upgrade, version)
	case "add-schema":
		schema, lastColumnID := readSchema(o.get("schema")), orZero(nullable(o.get("last-column-id"), value.int))
		return func(e *tableEdit) error { return e.addSchema(schema, lastColumnID) }
	case "set-current-schema":
		return with((*tableEdit).setCurrentSchema, o.get("schema-id").int())
	case "remove-schemas":
		return with((*tableEdit).removeSchemas, o.get("schema-ids").ints())
	case "add-spec":
		return with((*tableEdit).addSpec, readSpec(o.get("spec")))
	case "set-default-spec":
		return with((*tableEdit).setDefaultSpec, o.get("spec-id").int())
	case "remove-partition-specs":
		return with((*tableEdit).removeSpecs, o.get("spec-ids").ints())
	case "add-sort-order":
		return with((*tableEdit).addSortOrder, readSortOrder(o.get("sort-order")))
	case "set-default-sort-order":
		return with((*tableEdit).setDefaultSortOrder, o.get("sort-order-id").int())
	case "add-snapshot":
		snapshot := readSnapshot(o.get("snapshot"))
		c.snapshots = append(c.snapshots, snapshot)
		c.added[snapshot.ID] = snapshot
		return with((*tableEdit).addSnapshot, snapshot)
	case "remove-snapshots":
		return c.extendRemovalRun(list(o.get("snapshot-ids"), value.long))
	case "set-snapshot-ref":
		name, ref := o.get("ref-name").text(), readRefFields(o)
		return func(e *tableEdit) error {
			if err := c.checkLineage(e.Table, name, ref); err != nil {
				return err
			}
			return e.setRef(name, ref)
		}
	case "remove-snapshot-ref":
		return always((*tableEdit).removeRef, o.get("ref-name").text())
	case "set-statistics":
		file := readStatistics(o.get("statistics"))
		if id := nullable(o.get("snapshot-id"), value.long); id != nil && *id != file.SnapshotID {
			v.check(invalid("Cannot set statistics of snapshot %d for snapshot %d", file.SnapshotID, *id))
		}
		return always((*tableEdit).setStatistics, file)
	case "remove-statistics":
		return always((*tableEdit).removeStatistics, o.get("snapshot-id").long())
	case "set-partition-statistics":
		return always((*tableEdit).setPartitionStatistics, readPartitionStatistics(o.get("partition-statistics")))
	case "remove-partition-statistics":
		return always((*tableEdit).removePartitionStatistics, o.get("snapshot-id").long())
	case "add-encryption-key":
		return with((*tableEdit).addEncryptionKey, readEncryptionKey(o.get("encryption-key")))
	case "remove-encryption-key":
		return always((*tableEdit).removeEncryptionKey, o.get("key-id").text())
	}
	return readCommonUpdate[*tableEdit](o, action, "table")
}

// commonEdit is what the edits of tables and views share.
type commonEdit interface {
	setLocation(string)
	setProperties(map[string]string) error
	removeProperties([]string)
}

func readCommonUpdate[E commonEdit](o object, action, kind string) func(E) error {
	switch action {
	case "set-location":
		return always(E.setLocation, o.get("location").text())
	case "set-properties":
		return with(E.setProperties, currentOrLegacy(o, "updates", "updated").textMap())
	case "remove-properties":
		return always(E.removeProperties, currentOrLegacy(o, "removals", "removed").texts())
	}
	o.check(invalid("Unknown %s update action: %.80s", kind, action))
	return nil
}

// with binds the argument of an edit's method.
func with[E, A any](method func(E, A) error, argument A) func(E) error {
	return func(edit E) error { return method(edit, argument) }
}

// always is with for a method that cannot fail.
func always[E, A any](method func(E, A), argument A) func(E) error {
	return func(edit E) error {
		method(edit, argument)
		return nil
	}
}

// extendRemovalRun lets one pass over the table serve a whole run of removals: Java sends an update
// per expired snapshot.
func (c *TableCommit) extendRemovalRun(ids []int64) tableUpdate {
	if c.removalRun != nil {
		maps.Copy(c.removalRun, setOf(ids))
		return nil
	}
	c.removalRun = setOf(ids)
	return always((*tableEdit).RemoveSnapshots, c.removalRun)
}
