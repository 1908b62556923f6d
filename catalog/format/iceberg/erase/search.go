package erase

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

func (e *Eraser) search(
	ctx context.Context, entry *manifest.Entry, filter *boundFilter, statistics map[int]manifest.Statistics,
) error {
	if entry.Content == manifest.PositionDeletes {
		return e.readReferences(ctx, entry)
	}
	if !filter.mayMatch(entry, statistics) {
		e.noteMatches(entry, rows.Found{Matches: &rows.RowSet{}}, false)
		return nil
	}
	file, err := datafile.Describe(filter.table, entry, nil)
	if err != nil {
		return err
	}
	if entry.Content == manifest.EqualityDeletes {
		return e.searchKeys(ctx, entry, file, filter)
	}
	found, err := e.reader.Search(ctx, file, filter.Filter, filter.fields)
	if err == nil {
		e.noteMatches(entry, found, false)
	}
	return err
}

func (b *boundFilter) mayMatch(entry *manifest.Entry, statistics map[int]manifest.Statistics) bool {
	// The name mapping may have changed since the statistics were taken.
	mayBeStale := b.table.Properties[datatype.NameMappingProperty] != "" && entry.Format.IsReadable()
	return b.MayMatch(b.fields, func(id int) manifest.Statistics {
		switch {
		case slices.Contains(b.alwaysNull, id):
			return manifest.Statistics{Values: entry.Rows, Nulls: entry.Rows}
		case mayBeStale || datafile.Contradicts(b.table, entry, id, statistics[id]):
			return manifest.Statistics{Values: -1, Nulls: -1, NaNs: -1}
		}
		return statistics[id]
	}, entry.Rows)
}

// searchKeys lets an equality delete go only if its key and its partition decide the filter. Then every row that it
// deletes is erased, and none comes back.
func (e *Eraser) searchKeys(ctx context.Context, entry *manifest.Entry, file rows.File, filter *boundFilter) error {
	outside := func(ids []int) func(int) bool {
		return func(id int) bool {
			_, isPartition := file.Constants[id]
			return !isPartition && !slices.Contains(ids, id)
		}
	}
	certain, err := e.reader.Search(ctx, file, filter.Assuming(false, outside(entry.EqualityIDs)), filter.fields)
	if err != nil {
		return err
	}
	holdsRows := false
	if slices.ContainsFunc(certain.FieldIDs, func(id int) bool { return !slices.Contains(entry.EqualityIDs, id) }) {
		possible, err := e.reader.Search(ctx, file, filter.Assuming(true, outside(certain.FieldIDs)), filter.fields)
		if err != nil {
			return err
		}
		holdsRows = !possible.Matches.IsEmpty()
	}
	e.noteMatches(entry, certain, holdsRows)
	return nil
}

// noteMatches erases a row that matches in any version, and an equality delete that matches in all.
func (e *Eraser) noteMatches(entry *manifest.Entry, found rows.Found, holdsRows bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	file := e.files[entry.Path]
	file.hasFieldIDs = file.hasFieldIDs || found.HasFieldIDs
	file.inheritsRowIDs = file.inheritsRowIDs || found.InheritsRowIDs
	if holdsRows && !file.holdsRows {
		file.holdsRows = true
		e.reconsider(file)
	}
	if file.erased == nil {
		file.erased = found.Matches
		return
	}
	before := file.erased.GetCardinality()
	if entry.Content == manifest.Data {
		file.erased.Or(&found.Matches.Bitmap)
	} else {
		file.erased.And(&found.Matches.Bitmap)
	}
	if file.erased.GetCardinality() != before {
		e.reconsider(file)
	}
}

func (e *Eraser) readReferences(ctx context.Context, entry *manifest.Entry) (err error) {
	var paths []string
	if entry.IsVector { // the file may have other vectors, which no version lists
		paths, err = e.reader.References(ctx, rows.DeleteFile{Path: entry.Path, IsVector: true})
	} else {
		paths, err = referencesOf(ctx, e.reader, entry)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	file := e.files[entry.Path]
	for _, path := range paths {
		file.references = append(file.references, e.fileAt(path))
	}
	return err
}

// referencesOf returns the data files that an entry of position deletes is for.
func referencesOf(ctx context.Context, reader *rows.Eraser, entry *manifest.Entry) ([]string, error) {
	if entry.Referenced != "" {
		return []string{entry.Referenced}, nil
	}
	file, err := datafile.DescribeDeletes(nil, entry)
	if err != nil {
		return nil, err
	}
	return reader.References(ctx, file)
}
