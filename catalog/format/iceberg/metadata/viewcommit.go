package metadata

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// NewViewRequest is the part of REST's CreateViewRequest that shapes metadata.
type NewViewRequest struct {
	Location   string            `json:"location,omitempty"`
	Schema     *Schema           `json:"schema"`
	Version    *ViewVersion      `json:"view-version"`
	Properties map[string]string `json:"properties"`
}

// NewView returns the first metadata of a view. Its schema keeps the request's field ids.
func NewView(r NewViewRequest, now time.Time) (*View, error) {
	if r.Schema == nil || r.Version == nil {
		return nil, invalid("Cannot create a view without a schema and a view-version")
	}
	version := *r.Version
	version.ID, version.SchemaID = 1, lastAdded
	commit := &ViewCommit{updates: []viewUpdate{
		always((*viewEdit).setLocation, r.Location),
		with((*viewEdit).setProperties, r.Properties),
		with((*viewEdit).addSchema, r.Schema),
		with((*viewEdit).addVersion, &version),
		with((*viewEdit).setCurrentVersion, lastAdded),
	}}
	return commit.Apply(&View{FormatVersion: viewFormatVersion, UUID: uuid.NewString()}, now)
}

// ViewCommit is a parsed request to change one view. It may be applied any number of times.
type ViewCommit struct {
	requiredUUIDs []string
	updates       []viewUpdate
	versions      []*ViewVersion
}

type viewUpdate func(*viewEdit) error

// ParseViewCommit reads the two JSON arrays of a REST commit. Either may be absent.
func ParseViewCommit(requirements, updates json.RawMessage) (*ViewCommit, error) {
	c := &ViewCommit{}
	var err error
	c.requiredUUIDs, c.updates, err = parseCommit(requirements, updates, readViewRequirement, c.readUpdate)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func readViewRequirement(v value) (requiredUUID string) {
	o := v.object()
	if kind := o.get("type").text(); kind != "assert-view-uuid" {
		v.check(invalid("Unknown view requirement: %.80s", kind))
	}
	return o.get("uuid").text()
}

func (c *ViewCommit) readUpdate(v value) viewUpdate {
	o := v.object()
	switch action := o.get("action").text(); action {
	case "assign-uuid":
		return with((*viewEdit).assignUUID, o.get("uuid").text())
	case "upgrade-format-version":
		return with((*viewEdit).upgrade, o.get("format-version").int())
	case "add-schema":
		return with((*viewEdit).addSchema, readSchema(o.get("schema")))
	case "add-view-version":
		version := readViewVersion(o.get("view-version"))
		c.versions = append(c.versions, version)
		return with((*viewEdit).addVersion, version)
	case "set-current-view-version":
		return with((*viewEdit).setCurrentVersion, o.get("view-version-id").int())
	default:
		return readCommonUpdate[*viewEdit](o, action, "view")
	}
}

// AddedVersions returns the versions that the commit adds. Changes to them take effect in Apply.
func (c *ViewCommit) AddedVersions() []*ViewVersion { return c.versions }

// Apply checks the requirements against base and returns the valid result of the updates, or base
// itself if they change nothing.
func (c *ViewCommit) Apply(base *View, now time.Time) (*View, error) {
	if base == nil {
		return nil, requirementFailed("view does not exist")
	}
	for _, want := range c.requiredUUIDs {
		if err := requireUUID("view UUID", base.UUID, want); err != nil {
			return nil, err
		}
	}
	next := *base
	next.Schemas, next.Versions = slices.Clone(base.Schemas), slices.Clone(base.Versions)
	next.Log, next.Properties = slices.Clone(base.Log), cloneMap(base.Properties)
	e := &viewEdit{View: &next, base: base}
	for _, update := range c.updates {
		if err := update(e); err != nil {
			return nil, err
		}
	}
	if e.unchanged() {
		return base, nil
	}
	if err := e.finish(now); err != nil {
		return nil, err
	}
	return e.View, nil
}

const (
	dropDialectProperty = "replace.drop-dialect.allowed"
	historySizeProperty = "version.history.num-entries"
	defaultHistorySize  = 10
)

// viewEdit is a view part-way through a commit.
type viewEdit struct {
	*View
	base *View

	addedSchema, addedVersion *int // what lastAdded stands for
}

func (e *viewEdit) unchanged() bool {
	a, b := e.View, e.base
	return a.UUID == b.UUID && a.Location == b.Location && a.CurrentVersionID == b.CurrentVersionID &&
		slices.Equal(a.Schemas, b.Schemas) && slices.Equal(a.Versions, b.Versions) &&
		maps.Equal(a.Properties, b.Properties)
}

func (e *viewEdit) assignUUID(id string) error { return assignUUID(&e.UUID, id) }

func (e *viewEdit) upgrade(version int) error {
	if version != viewFormatVersion {
		return invalid("Unsupported format version: %d", version)
	}
	return nil
}

func (e *viewEdit) setLocation(location string) { e.Location = trimLocation(location) }

func (e *viewEdit) setProperties(updates map[string]string) error {
	maps.Copy(e.Properties, updates)
	if text, ok := updates[historySizeProperty]; ok && intProperty(updates, historySizeProperty, 0) <= 0 {
		return invalid("%s must be positive but was %.80s", historySizeProperty, text)
	}
	return nil
}

func (e *viewEdit) removeProperties(keys []string) { removeProperties(e.Properties, keys) }

func (e *viewEdit) addSchema(schema *Schema) error {
	if err := schema.validate(); err != nil {
		return err
	}
	var id int
	e.Schemas, id = WithSchema(e.Schemas, schema)
	e.addedSchema = &id
	return nil
}

func (e *viewEdit) addVersion(requested *ViewVersion) error {
	for _, r := range requested.Representations {
		if !r.isSQL() { // Java could load the view, but not write its metadata again
			return invalid("Invalid view version: unknown representation type %.80q", r.Type)
		}
	}
	version := *requested
	err := setID(&version.SchemaID, requested.SchemaID, e.Schemas, e.addedSchema, "schema",
		"Cannot add version with unknown schema")
	if err != nil {
		return err
	}
	if len(version.Representations) == 0 {
		return invalid("Invalid view version: it has no query")
	}
	dialects := version.dialects()
	for i := 1; i < len(dialects); i++ {
		if dialects[i] == dialects[i-1] {
			return invalid("Invalid view version: Cannot add multiple queries for dialect %s", dialects[i])
		}
	}
	id, exists := idFor(e.Versions, max(version.ID, 1), version.same)
	version.ID, e.addedVersion = id, &id
	if !exists {
		e.Versions = append(e.Versions, &version)
	}
	return nil
}

func (e *viewEdit) setCurrentVersion(id int) error {
	return setID(&e.CurrentVersionID, id, e.Versions, e.addedVersion, "view version",
		"Cannot set current version to unknown version")
}

func (e *viewEdit) finish(now time.Time) error {
	if err := e.validate(); err != nil {
		return err
	}
	if current := e.CurrentVersion(); current.ID != e.base.CurrentVersionID {
		entry := ViewLogEntry{TimestampMS: now.UnixMilli(), VersionID: current.ID}
		if byID(e.base.Versions, current.ID) == nil {
			entry.TimestampMS = current.TimestampMS
		}
		e.Log = append(e.Log, entry)
	}
	e.expireVersions()
	return e.checkDialectsKept()
}

// checkDialectsKept keeps one engine from making a view unreadable to another by accident.
func (e *viewEdit) checkDialectsKept() error {
	previous := e.base.CurrentVersion()
	if previous == nil || strings.EqualFold(e.Properties[dropDialectProperty], "true") {
		return nil
	}
	before, after := previous.dialects(), e.CurrentVersion().dialects()
	kept := setOf(after)
	if slices.ContainsFunc(before, func(dialect string) bool { return !kept[dialect] }) {
		return invalid("Cannot replace view due to loss of view dialects (%s=false):\n"+
			"Previous dialects: [%s]\nNew dialects: [%s]",
			dropDialectProperty, strings.Join(before, ", "), strings.Join(after, ", "))
	}
	return nil
}

// expireVersions keeps the current version, those just added, and the newest others that the
// history has room for.
func (e *viewEdit) expireVersions() {
	keep := map[int]bool{e.CurrentVersionID: true}
	for _, added := range e.Versions[len(e.base.Versions):] {
		keep[added.ID] = true
	}
	room := intProperty(e.Properties, historySizeProperty, defaultHistorySize)
	newestFirst := func(a, b *ViewVersion) int { return cmp.Compare(b.ID, a.ID) }
	for _, version := range slices.SortedFunc(slices.Values(e.Versions), newestFirst) {
		if len(keep) < room {
			keep[version.ID] = true
		}
	}
	if len(keep) < len(e.Versions) {
		e.Versions = slices.DeleteFunc(e.Versions, func(v *ViewVersion) bool { return !keep[v.ID] })
		e.Log = afterLastGap(e.Log, func(entry ViewLogEntry) bool { return !keep[entry.VersionID] })
	}
}
