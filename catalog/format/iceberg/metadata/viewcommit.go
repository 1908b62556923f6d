package metadata

import (
	"encoding/json"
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
		with((*viewEdit).setLocation, r.Location),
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
	c.requiredUUIDs, err = decodeList(requirements, "requirements", readViewRequirement)
	if err != nil {
		return nil, err
	}
	c.updates, err = decodeList(updates, "updates", c.readUpdate)
	if err != nil {
		return nil, err
	}
	if err := checkUpdateCount(len(c.updates)); err != nil {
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
	case "set-location":
		return with((*viewEdit).setLocation, o.get("location").text())
	case "set-properties":
		return with((*viewEdit).setProperties, readPropertyUpdates(o))
	case "remove-properties":
		return with((*viewEdit).removeProperties, readPropertyRemovals(o))
	case "add-schema":
		return with((*viewEdit).addSchema, readSchema(o.get("schema")))
	case "add-view-version":
		version := readViewVersion(o.get("view-version"))
		c.versions = append(c.versions, version)
		return with((*viewEdit).addVersion, version)
	case "set-current-view-version":
		return with((*viewEdit).setCurrentVersion, o.get("view-version-id").int())
	default:
		v.check(invalid("Unknown view update action: %.80s", action))
		return nil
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
	e := editView(base)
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
