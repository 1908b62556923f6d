package catalog

import (
	"encoding/json"
	"strings"

	gojson "github.com/goccy/go-json"
)

// Kind says what an entry is.
type Kind string

// The kinds of entry. Tables and views share the names of a namespace.
const (
	Namespace Kind = "namespace"
	Table     Kind = "table"
	View      Kind = "view"
	Function  Kind = "function"
)

// Title returns the kind as it starts a sentence.
func (k Kind) Title() string { return strings.ToUpper(string(k[:1])) + string(k[1:]) }

// Entry is a namespace, table, view or function at one commit. Its JSON is the stored format.
type Entry struct {
	// ID is what an entry keeps through renames. A namespace has none: its name identifies it.
	ID   string `json:"-"`
	Kind Kind   `json:"kind"`
	Name Name   `json:"name"`
	// Properties are a namespace's. Those of a table or view are in its metadata file.
	Properties       map[string]string `json:"properties,omitempty"`
	Format           string            `json:"format,omitempty"`
	MetadataLocation string            `json:"metadata,omitempty"`
	Definition       json.RawMessage   `json:"definition,omitempty"`
	// Parts is a digest of the entry's parts, which the Writer keeps. See parts.go.
	Parts string `json:"parts,omitempty"`
	// IsForeign marks a table whose files Tarn does not own, because it was registered or imported.
	IsForeign bool `json:"borrowed,omitempty"`
	// Imported is what the source had at the last import: a metadata location, or else a digest.
	// It tells the next import which side has moved.
	Imported string `json:"imported,omitempty"`
	// IsViewStorage marks the table behind a materialized view, which is no entry of its own. Only its
	// current snapshot is served.
	IsViewStorage bool `json:"-"`
	// CatalogRevision is what the catalog of the engine that wrote a view's query was set to, if that is known.
	CatalogRevision string `json:"catalog_revision,omitempty"`
}

// Listed is what a listing knows of a table, view or function.
type Listed struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	Name Name   `json:"name"`
	// HasDefinition tells an entry that holds its definition from one that points to a metadata file.
	HasDefinition bool `json:"hive,omitempty"`
}

// The keys of the version store, by their first byte:
//
//	n PARENT 00 NAME   a namespace's Entry
//	e ID               any other Entry
//	t PARENT 00 NAME   a table's or view's Listed, which finds it by name and keeps names unique
//	u PARENT 00 NAME   a function's Listed
//	p ID 00 KEY        a part of an entry
//	a HASH HASH        a SetAside, by its entry and its content
//	r                  the time since which merges write those
//	m HASH COMMIT      a PartialMerge, by its entry and its source
//
// PARENT is Name.Key and NAME is folded. Names hold no control characters, so the keys that start
// with PARENT are everything below a namespace, and those that start with PARENT 00 its children.
const (
	namespaceSpace = "n"
	entrySpace     = "e"
	nameSpace      = "t"
	functionSpace  = "u"
	partSpace      = "p"
	setAsideSpace  = "a"

	partialMergeSpace = "m"
	takesRecordedKey  = "r"

	parentEnd = "\x00"
	partEnd   = 1
)

func childrenPrefix(space string, parent Name) string { return space + parent.Key() + parentEnd }

func nameKey(space string, name Name) string {
	return childrenPrefix(space, name.Parent()) + fold(name.Last())
}

// indexOf returns the space that finds entries of a kind, other than namespaces, by name.
func indexOf(kind Kind) string {
	if kind == Function {
		return functionSpace
	}
	return nameSpace
}

// entryFormat is the first byte of every value but a part's, and JSON follows.
const entryFormat = "\x01"

func encode(value any) string {
	data, _ := json.Marshal(value) // strings, and maps and slices of them, cannot fail
	return entryFormat + string(data)
}

// decode returns nil for an absent value.
func decode[T any](value string) (*T, error) {
	if value == "" {
		return nil, nil
	}
	text, known := strings.CutPrefix(value, entryFormat)
	if !known {
		return nil, Errorf(Internal, "an entry has format %d: it was written by a newer release of Tarn", value[0])
	}
	var decoded T
	// Every load and listing decodes entries: 0.8 µs of CPU each with this library, and 4 µs with encoding/json.
	if err := gojson.Unmarshal([]byte(text), &decoded); err != nil {
		return nil, Errorf(Internal, "an entry cannot be decoded: %w", err)
	}
	return &decoded, nil
}

func decodeEntry(key, value string) (*Entry, error) {
	entry, err := decode[Entry](value)
	if entry != nil && entry.Kind != Namespace {
		entry.ID = strings.TrimPrefix(key, entrySpace)
	}
	return entry, err
}

var missingKinds = map[Kind]ErrorKind{
	Namespace: NoSuchNamespace, Table: NoSuchTable, View: NoSuchView, Function: NoSuchFunction,
}

// ErrMissing is the error for a name that no entry of the kind has.
func ErrMissing(kind Kind, name Name) error {
	return Errorf(missingKinds[kind], "%s does not exist: %s", kind.Title(), name)
}

// SharedID returns what an id has in common with the ids of entries that share its files.
func SharedID(id string) string {
	shared, _, _ := strings.Cut(id, "+")
	return shared
}
