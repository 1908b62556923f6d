package metadata

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const viewFormatVersion = 1

// View is the content of a view's metadata file.
type View struct {
	FormatVersion    int
	UUID, Location   string
	CurrentVersionID int
	Schemas          []*Schema
	Versions         []*ViewVersion
	Log              []ViewLogEntry
	Properties       map[string]string

	unknown unknownFields
}

// ViewLogEntry says when a version became current.
type ViewLogEntry struct {
	TimestampMS int64
	VersionID   int

	unknown unknownFields
}

// CurrentVersion returns the view's present definition.
func (v *View) CurrentVersion() *ViewVersion { return byID(v.Versions, v.CurrentVersionID) }

// CurrentSchema returns the schema of the current version.
func (v *View) CurrentSchema() *Schema {
	if version := v.CurrentVersion(); version != nil {
		return byID(v.Schemas, version.SchemaID)
	}
	return nil
}

// ParseView reads and validates a view's metadata file.
func ParseView(data []byte) (*View, error) { return decode(data, "view metadata", readView) }

func readView(v value) *View {
	o := v.object()
	view := &View{
		FormatVersion:    o.get("format-version").int(),
		UUID:             o.get("view-uuid").text(),
		Location:         o.get("location").text(),
		CurrentVersionID: o.get("current-version-id").int(),
		Schemas:          list(o.get("schemas"), readSchema),
		Versions:         list(o.get("versions"), readViewVersion),
		Log:              list(o.get("version-log"), readViewLogEntry),
		Properties:       cloneMap(optional(o.get("properties"), value.textMap)),
		unknown:          o.unknown(),
	}
	v.validate(view.validate)
	return view
}

func readViewLogEntry(v value) ViewLogEntry {
	o := v.object()
	return ViewLogEntry{o.get("timestamp-ms").long(), o.get("version-id").int(), o.unknown()}
}

// Marshal returns the view's metadata file.
func (v *View) Marshal() []byte {
	w := &writer{}
	w.open()
	w.key("view-uuid").text(v.UUID)
	w.key("format-version").int(v.FormatVersion)
	w.key("location").text(v.Location)
	w.key("properties").textMap(v.Properties)
	writeList(w.key("schemas"), v.Schemas, (*Schema).write)
	w.key("current-version-id").int(v.CurrentVersionID)
	writeList(w.key("versions"), v.Versions, (*ViewVersion).write)
	writeList(w.key("version-log"), v.Log, ViewLogEntry.write)
	w.close(v.unknown)
	return w.out
}

func (e ViewLogEntry) write(w *writer) {
	w.open()
	w.key("timestamp-ms").long(e.TimestampMS)
	w.key("version-id").int(e.VersionID)
	w.close(e.unknown)
}

// validate leaves out the content of schemas, which is checked when they are read or added.
func (v *View) validate() error {
	switch {
	case v.FormatVersion != viewFormatVersion:
		return invalid("Unsupported format version: %d", v.FormatVersion)
	case v.Location == "":
		return invalid("View location is required")
	case v.CurrentVersion() == nil:
		return invalid("Cannot find current version %d in view versions", v.CurrentVersionID)
	case v.CurrentSchema() == nil:
		return invalid("Cannot find current schema with id %d in schemas", v.CurrentVersion().SchemaID)
	}
	for _, version := range v.Versions {
		if strings.Contains(strings.Join(version.DefaultNamespace, "."), "\x00") {
			return invalid("Invalid default-namespace: it contains the null character")
		}
		if err := checkPropertySizes(version.Summary); err != nil {
			return err
		}
	}
	return cmp.Or(checkIDs(v.Schemas, "schema"), checkIDs(v.Versions, "view version"), checkPropertySizes(v.Properties))
}

// ViewVersion is one definition of a view.
type ViewVersion struct {
	ID, SchemaID     int
	TimestampMS      int64
	Summary          map[string]string
	DefaultCatalog   string // empty if not set
	DefaultNamespace []string
	Representations  []Representation

	unknown unknownFields
}

// Representation is a view's query. Types other than "sql" are refused in a request, and carried
// through unread where a file has them.
type Representation struct {
	Type, SQL, Dialect string

	unknown unknownFields
}

func (r Representation) isSQL() bool { return datatype.LowerASCII(r.Type) == "sql" }

// UnmarshalJSON reads a version.
func (v *ViewVersion) UnmarshalJSON(data []byte) error {
	return decodeInto(v, data, "view-version", readViewVersion)
}

func readViewVersion(v value) *ViewVersion {
	o := v.object()
	return &ViewVersion{
		ID:               o.get("version-id").int(),
		SchemaID:         o.get("schema-id").int(),
		TimestampMS:      o.get("timestamp-ms").long(),
		Summary:          o.get("summary").textMap(),
		DefaultCatalog:   orZero(nullable(o.get("default-catalog"), value.text)),
		DefaultNamespace: o.get("default-namespace").texts(),
		Representations:  list(o.get("representations"), readRepresentation),
		unknown:          o.unknown(),
	}
}

func readRepresentation(v value) Representation {
	o := v.object()
	r := Representation{Type: o.get("type").text()}
	if r.isSQL() {
		r.Type, r.SQL, r.Dialect = "sql", o.get("sql").text(), o.get("dialect").text()
	}
	r.unknown = o.unknown()
	return r
}

func (v *ViewVersion) write(w *writer) {
	w.open()
	w.key("version-id").int(v.ID)
	w.key("timestamp-ms").long(v.TimestampMS)
	w.key("schema-id").int(v.SchemaID)
	w.key("summary").textMap(v.Summary)
	w.textIfSet("default-catalog", v.DefaultCatalog)
	writeList(w.key("default-namespace"), v.DefaultNamespace, writeText)
	writeList(w.key("representations"), v.Representations, Representation.write)
	w.close(v.unknown)
}

func (r Representation) write(w *writer) {
	w.open()
	w.key("type").text(r.Type)
	if r.isSQL() {
		w.key("sql").text(r.SQL)
		w.key("dialect").text(r.Dialect)
	}
	w.close(r.unknown)
}

// same reports whether two versions are equal apart from their ids and times.
func (v *ViewVersion) same(other *ViewVersion) bool {
	return v.SchemaID == other.SchemaID && v.DefaultCatalog == other.DefaultCatalog &&
		maps.Equal(v.Summary, other.Summary) && slices.Equal(v.DefaultNamespace, other.DefaultNamespace) &&
		slices.Equal(v.Representations, other.Representations)
}

// dialects returns the lower-cased dialect of each query, sorted.
func (v *ViewVersion) dialects() []string {
	var dialects []string
	for _, r := range v.Representations {
		if r.isSQL() {
			dialects = append(dialects, strings.ToLower(r.Dialect))
		}
	}
	slices.Sort(dialects)
	return dialects
}
