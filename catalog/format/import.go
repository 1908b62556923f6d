package format

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// Importer takes tables, views and functions from another catalog.
type Importer interface {
	// DecodeImport returns nil unless the entry names this format. An error means that the request is malformed.
	DecodeImport(entry client.ImportEntry) (Foreign, error)
}

// Foreign is a table, view or function of another catalog.
type Foreign interface {
	// Inspect does the slow work, which the transaction must not repeat. An error ends the whole import.
	Inspect(ctx context.Context, in Import) (Inspected, error)
	// Reimport decides, after Inspect, about Tarn's entry of the same name and id, and makes any change in it. Its
	// Imported is the base, from which the source or Tarn may have moved. A refusal skips it.
	Reimport(ctx context.Context, mine Version) (Reimported, error)
}

// Import is what the entries of one import have in common.
type Import struct {
	// Before is the branch as the import finds it.
	Before *catalog.Reader
	Source string
	// Databases holds the keys of the namespaces at the top that the import brings.
	Databases map[string]bool
}

// Inspected is what a first import adds, unless there is a Problem.
type Inspected struct {
	Entry   catalog.Entry
	Parts   map[string]string
	Problem string
	// HasIDByName means that two of one name cannot be told apart.
	HasIDByName bool
	// IsPartitioned means that the source lists the table's partitions, and Partitions is how many.
	IsPartitioned bool
	Partitions    int
}

// Reimported is what becomes of an entry that Tarn has already.
type Reimported struct {
	IsChanged  bool
	Edits      map[string]string
	Partitions client.ImportedPartitions
	Note       string
}

// ChangedInTarn is the note on an entry that only Tarn has changed.
const ChangedInTarn = "it has changed in Tarn only"

// ErrChangedInBoth keeps an import from overwriting a change.
var ErrChangedInBoth = catalog.Invalidf("it has changed both in the source and in Tarn, " +
	"and Tarn's version stays; to take the source's, drop it in Tarn and import again")

// OutOfReach ends a sentence about a folder that the server may not use.
func OutOfReach(folder string) string {
	scheme, _, _ := strings.Cut(strings.ToLower(folder), ":")
	if slices.Contains([]string{"hdfs", "webhdfs", "swebhdfs", "viewfs"}, scheme) {
		return fmt.Sprintf("is at %s, and HDFS is not supported: move its files to an object store first", folder)
	}
	return "is outside the allowed roots: start the server with --allow-location " + folder + ", or a folder above that"
}

// DigestProperties is kept in Entry.Imported, so it is part of the stored format.
func DigestProperties(properties map[string]string) string {
	hasher := NewHasher()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		hasher.Add(key, properties[key])
	}
	return hasher.String()
}
