// Package symlink turns one version of a table into a symlink table: a manifest for each partition,
// which lists its data files. It may import catalog/format and what is below.
package symlink

import "github.com/tarn-catalog/tarn/storage/metastore"

// Table is what an export has made of a table. Its JSON is the stored format. Its paths are relative
// to the destination, and may lead into the directories of earlier exports.
type Table struct {
	Definition metastore.Table `json:"definition"`
	// Version is equal for exports that would make the same of it. It is empty if that cannot be told.
	Version string `json:"version,omitempty"`
	// Reading is equal for exports that read a data file in the same way.
	Reading string `json:"reading,omitempty"`
	// Manifests has exactly one, without values, if the table has no partition keys.
	Manifests []Manifest `json:"manifests,omitempty"`
	Notes     []string   `json:"notes,omitempty"`
}

// Manifest is the list of one partition's files.
type Manifest struct {
	Values []string `json:"values,omitempty"`
	Folder string   `json:"folder"`
	Files  int      `json:"files"`
	// Input is a digest of the data and delete files that it was made from, and Content of its text.
	Input    string    `json:"input"`
	Content  string    `json:"content"`
	Rewrites []Rewrite `json:"rewrites,omitempty"`
	// Matched has the PartitionDigest of each linked file that has one.
	Matched []string `json:"matched,omitempty"`
}

// Rewrite is what has become of a data file that could not simply be linked.
type Rewrite struct {
	// Input is a digest of the file, its deletes and the table's Reading.
	Input string   `json:"input"`
	Files []string `json:"files,omitempty"`
	// Needless means that its deletes removed no row, so that it is linked after all.
	Needless bool `json:"needless,omitempty"`
}

// Paths returns every file that exports have written and the table needs.
func (t *Table) Paths() (paths []string) {
	for _, manifest := range t.Manifests {
		paths = append(paths, manifest.paths()...)
	}
	return paths
}

func (m *Manifest) paths() []string {
	paths := []string{m.path()}
	for _, rewrite := range m.Rewrites {
		paths = append(paths, rewrite.Files...)
	}
	return paths
}

// path is that of the one file in a partition's folder.
func (m *Manifest) path() string { return m.Folder + "/manifest" }
