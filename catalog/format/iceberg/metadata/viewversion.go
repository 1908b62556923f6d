package metadata

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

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

// MarshalJSON writes the version as the Iceberg spec spells it.
func (v *ViewVersion) MarshalJSON() ([]byte, error) { return encode(v, (*ViewVersion).write), nil }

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
