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
	if entry.Content == manifest.EqualityDeletes {
		return e.searchKeys(ctx, entry, filter, statistics)
	}
	found := rows.Found{Matches: &rows.RowSet{}}
	if filter.mayMatch(filter.Filter, entry, statistics) {
		file, err := datafile.Describe(filter.table, entry, nil)
		if err != nil {
			return err
		}
		found, err = e.reader.Search(ctx, file, filter.Filter, filter.fields)
		if err != nil {
			return err
		}
	}
	e.noteMatches(entry, found)
	return nil
}

// mayMatch takes the filter, or one that is made from it.
func (b *boundFilter) mayMatch(
	filter *rows.Filter, entry *manifest.Entry, statistics map[int]manifest.Statistics,
) bool {
	// The name mapping may have changed since the statistics were taken.
	mayBeStale := b.table.Properties[datatype.NameMappingProperty] != "" && entry.Format.IsReadable()
	return filter.MayMatch(b.fields, func(id int) manifest.Statistics {
		switch {
		case slices.Contains(b.alwaysNull, id):
			return manifest.Statistics{Values: entry.Rows, Nulls: entry.Rows}
		case mayBeStale || datafile.Contradicts(b.table, entry, id, statistics[id]):
			return manifest.Statistics{Values: -1, Nulls: -1, NaNs: -1}
		}
		return statistics[id]
	}, entry.Rows)
}

// foundKeys is what one filter says of a file of equality deletes.
type foundKeys struct {
	// matching are the deletes whose key and partition decide the filter. Every row that they hide is erased.
	matching, doubtful     *rows.RowSet
	isUndecided, holdsRows bool
}

func (e *Eraser) searchKeys(
	ctx context.Context, entry *manifest.Entry, filter *boundFilter, statistics map[int]manifest.Statistics,
) error {
	file, unreadable := datafile.Describe(filter.table, entry, nil)
	outside := func(ids []int) func(int) bool {
		return func(id int) bool {
			_, isPartition := file.Constants[id]
			return !isPartition && !slices.Contains(ids, id)
		}
	}
	keys := foundKeys{matching: &rows.RowSet{}, doubtful: &rows.RowSet{}}
	keys.isUndecided = filter.readsAny(outside(entry.EqualityIDs))
	byKey := filter.Assuming(true, outside(entry.EqualityIDs))
	if !filter.mayMatch(byKey, entry, statistics) {
		e.noteKeys(entry, keys)
		return nil
	}
	if unreadable != nil {
		return unreadable
	}
	certain, err := e.reader.Search(ctx, file, filter.Assuming(false, outside(entry.EqualityIDs)), filter.fields)
	if err != nil {
		return err
	}
	keys.matching = certain.Matches
	isKey := func(id int) bool { return slices.Contains(entry.EqualityIDs, id) }
	if keys.isUndecided && filter.readsAny(isKey) {
		possible, err := e.reader.Search(ctx, file, byKey, filter.fields)
		if err != nil {
			return err
		}
		keys.doubtful = possible.Matches
	}
	if slices.ContainsFunc(certain.FieldIDs, func(id int) bool { return !isKey(id) }) {
		possible, err := e.reader.Search(ctx, file, filter.Assuming(true, outside(certain.FieldIDs)), filter.fields)
		if err != nil {
			return err
		}
		keys.holdsRows = !possible.Matches.IsEmpty()
	}
	e.noteKeys(entry, keys)
	return nil
}

func (e *Eraser) noteKeys(entry *manifest.Entry, keys foundKeys) {
	e.mu.Lock()
	defer e.mu.Unlock()
	file := e.files[entry.Path]
	if keys.holdsRows && !file.holdsRows {
		file.holdsRows = true
		e.reconsider(file)
	}
	if file.matchingKeys == nil {
		file.matchingKeys = keys.matching
	} else {
		file.matchingKeys.And(&keys.matching.Bitmap)
	}
	file.doubtfulKeys.Or(&keys.doubtful.Bitmap)
	file.hasUndecidedKeys = file.hasUndecidedKeys || keys.isUndecided
}

// noteMatches erases a row that matches in any version.
func (e *Eraser) noteMatches(entry *manifest.Entry, found rows.Found) {
	e.mu.Lock()
	defer e.mu.Unlock()
	file := e.files[entry.Path]
	file.hasFieldIDs = file.hasFieldIDs || found.HasFieldIDs
	file.inheritsRowIDs = file.inheritsRowIDs || found.InheritsRowIDs
	if file.erased == nil {
		file.erased = found.Matches
		return
	}
	before := file.erased.GetCardinality()
	file.erased.Or(&found.Matches.Bitmap)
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
