// Package format is the one seam between the catalog and the formats of tables. Each format has a folder below this
// one, and nothing outside that folder asks which format a table has. It may import catalog and what is below.
package format

import "github.com/tarn-catalog/tarn/catalog"

// Format is all that Tarn needs of one format of tables. Each part of it has a file here.
type Format interface {
	// Holds reports whether a table, view or function is of this format.
	Holds(entry *catalog.Entry) bool
	Collectable
	Checker
	Describer
	Exporter
	FileOwner
	Importer
	Keeper
	Merger
}

// Version is an entry at a commit. Entry is nil where it is absent.
type Version struct {
	Reader *catalog.Reader
	Entry  *catalog.Entry
}

// List is the formats that a server knows. One that refines another comes before it.
type List []Format

// Of returns the format of a table, view or function, and nil for a namespace.
func (l List) Of(entry *catalog.Entry) Format {
	for _, format := range l {
		if format.Holds(entry) {
			return format
		}
	}
	return nil
}
