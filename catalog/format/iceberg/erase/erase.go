// Package erase writes every version of a table again without some rows. It overwrites and deletes nothing.
//
// Each old file has the same substitutes wherever it is listed, and snapshots keep their ids, sequence numbers and
// ledger. So two new versions differ just as the old ones did, and merge as those would have. The package may import
// catalog/rows, and Iceberg's others but the root.
package erase

import (
	"context"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	parallelReads = 4
	// parallelCopies is low because each copy holds a row group in memory, and its whole file in TMPDIR.
	parallelCopies = 2
)

// Eraser is a format.RowEraser.
type Eraser struct {
	metadata *metafile.Store
	storage  *files.Store
	reader   *rows.Eraser
	wanted   *wantedRows

	// mu guards the maps, and what is in them, while work runs in parallel.
	mu sync.Mutex
	// versions are by the location of their metadata, and files by their path.
	versions  map[string]*version
	manifests map[manifest.Key]*listedManifest
	files     map[string]*listedFile
	// surveyed holds the lists and manifests that were read, each with the filter as a version has it.
	surveyed map[surveyKey]bool
	// filters has each way in which the versions read the filter, and types each type that they give a field id.
	filters   map[string]*boundFilter
	types     map[int][]string
	keyGroups map[string]*keyGroup
	hasStream bool
	// output is nil before the first rewrite, and again once a survey has outdated it.
	output *output
}

// New binds a filter to the columns of a table's version. The caller closes the Eraser.
func New(ctx context.Context, store *metafile.Store, table *catalog.Entry, where string) (*Eraser, error) {
	file, err := store.Of(ctx, table)
	if err != nil {
		return nil, err
	}
	wanted, err := newWantedRows(file.Table, where)
	if err != nil {
		return nil, err
	}
	return &Eraser{
		metadata: store, storage: store.Storage(), reader: rows.NewEraser(ctx, store.Storage()), wanted: wanted,
		versions: map[string]*version{}, manifests: map[manifest.Key]*listedManifest{},
		files: map[string]*listedFile{}, surveyed: map[surveyKey]bool{}, filters: map[string]*boundFilter{},
		types: map[int][]string{}, keyGroups: map[string]*keyGroup{},
	}, nil
}

// Close ends the child process.
func (e *Eraser) Close() { e.reader.Close() }

// Extent counts what the survey has found.
func (e *Eraser) Extent() (extent format.ErasureExtent) {
	survivors := e.partitionsWithSurvivors()
	for _, file := range e.files {
		switch {
		case !file.isLive():
		case file.losesRows():
			extent.Rows += int64(file.erased.GetCardinality())
			extent.DataFiles++
			extent.Bytes += file.entry.Bytes
		case e.isReplaced(file, survivors):
			extent.DeleteFiles++
		}
	}
	extent.IsAny = e.hasWork(survivors)
	return extent
}

// RowsIn counts the matching rows in the data files of a version's current snapshot.
func (e *Eraser) RowsIn(location string) (count int64) {
	v := e.versions[location]
	if v == nil {
		return 0
	}
	for _, m := range v.current {
		for _, file := range m.live {
			if file.losesRows() {
				count += int64(file.erased.GetCardinality())
			}
		}
	}
	return count
}
