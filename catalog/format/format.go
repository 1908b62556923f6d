// Package format is the one seam between the catalog and the formats of tables. Each format has a folder below this
// one, and nothing outside that folder asks which format a table has. It may import catalog and what is below.
package format

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/tarn-catalog/tarn/catalog"
)

// Format is all that Tarn needs of one format of tables. Each part of it has a file here.
type Format interface {
	// Holds reports whether a table, view or function is of this format.
	Holds(entry *catalog.Entry) bool
	Facts() Facts
	Collectable
	Checker
	Describer
	Exporter
	FileOwner
	Importer
	Keeper
	Merger
}

// Facts hold for every table of a format.
type Facts struct {
	// Title is the format's name in messages.
	Title string
	// IsWrittenInPlace means that engines change a table's files without telling the catalog, which records them later.
	IsWrittenInPlace bool
	// Upkeep is nil unless each version of a table is a metadata file.
	Upkeep Upkeep
	// Compactor is nil if only engines compact the tables.
	Compactor Compactor
	// MetadataFolder is where, below its own folder, a table usually keeps its metadata files.
	MetadataFolder string
	// MergesRows means that Compare counts rows, and that Merge minds MergeInput.MakesBase and IsBaseMade.
	MergesRows bool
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

// Digest returns a short text that is equal for equal data. Exports and imports store it.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// Hasher makes a Digest of data that comes in pieces.
type Hasher struct{ hash.Hash }

// NewHasher returns one without data.
func NewHasher() Hasher { return Hasher{sha256.New()} }

// Add writes each text with its length.
func (h Hasher) Add(texts ...string) {
	for _, text := range texts {
		fmt.Fprintf(h, "%d:%s", len(text), text)
	}
}

func (h Hasher) String() string { return hex.EncodeToString(h.Sum(nil)[:16]) }
