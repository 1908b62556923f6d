package erase

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

// uncommittedFile is one that no version lists: that of a write which is running, or has failed.
type uncommittedFile struct {
	location string
	// names has the files that it lists, or deletes rows from.
	names               []string
	holdsMatch, isFound bool
}

// SearchUncommitted returns those of some files that may hold a matching row, or that name a file which does or did.
func (e *Eraser) SearchUncommitted(ctx context.Context, locations, replaced []string) ([]string, error) {
	all := make([]*uncommittedFile, len(locations))
	for i, location := range locations {
		all[i] = &uncommittedFile{location: location}
	}
	if err := parallel.Each(ctx, parallelReads, all, e.examine); err != nil {
		return nil, err
	}
	var telling fileset.Locations
	for _, location := range replaced {
		telling.Add(location)
	}
	var found []string
	for known := -1; len(found) > known; { // a list names manifests, which name files
		known = len(found)
		for _, file := range all {
			if !file.isFound && (file.holdsMatch || slices.ContainsFunc(file.names, telling.Has)) {
				file.isFound = true
				telling.Add(file.location)
				found = append(found, file.location)
			}
		}
	}
	return found, nil
}

// examine takes a file of rows that cannot be read, such as half of one, to hold a match.
func (e *Eraser) examine(ctx context.Context, file *uncommittedFile) error {
	var err error
	switch extension := path.Ext(file.location); {
	case strings.Contains(path.Base(file.location), ".metadata.json"):
		file.names, err = e.listsOf(ctx, file.location)
	case extension == ".puffin":
		file.names, err = e.reader.References(ctx, rows.DeleteFile{Path: file.location, IsVector: true})
	case extension == ".avro":
		file.names, err = manifest.PathsIn(ctx, e.storage, file.location)
		if errors.Is(err, manifest.ErrUnreadable) {
			err = e.examineRows(ctx, file)
		}
	case extension == ".parquet" || extension == ".orc":
		err = e.examineRows(ctx, file)
	}
	if err == nil || errors.Is(err, files.ErrNotFound) {
		return nil
	}
	if (format.Fault{Location: file.location, Err: err}).IsOutage(ctx, e.storage) {
		return err
	}
	file.holdsMatch = true
	return nil
}

func (e *Eraser) listsOf(ctx context.Context, location string) (lists []string, _ error) {
	table, err := e.read(ctx, location)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range table.Snapshots {
		lists = append(append(lists, snapshot.ManifestList), snapshot.Manifests...)
	}
	return lists, nil
}

// examineRows does not know which version a file was written for, so it tries the filter as each has it. It fails if
// none can read the file.
func (e *Eraser) examineRows(ctx context.Context, file *uncommittedFile) error {
	var refusal error
	isRead := false
	for _, filter := range e.filters {
		switch err := e.examineWith(ctx, file, filter); {
		case err == nil:
			isRead = true
		case catalog.KindOf(err) == catalog.Invalid: // as for a column of another type
			refusal = err
		default:
			return err
		}
	}
	if isRead {
		return nil
	}
	return refusal
}

func (e *Eraser) examineWith(ctx context.Context, file *uncommittedFile, filter *boundFilter) error {
	described := rows.File{
		Path: file.location, Rows: rows.Uncounted, Fields: filter.table.CurrentSchema().Fields,
		NameMapping: filter.table.Properties[datatype.NameMappingProperty],
	}
	if filter.forms != nil {
		stored, err := e.storedForms(ctx, described, filter)
		if err != nil {
			return err
		}
		filter = e.wanted.boundToFields(filter.table, stored)
	}
	found, err := e.reader.Search(ctx, described, filter.Filter, filter.fields)
	if err != nil {
		return err
	}
	if found.HoldsPositions() {
		file.names, err = e.reader.References(ctx, rows.DeleteFile{Path: file.location, Rows: found.Rows})
		return err
	}
	// Equality deletes have only their key, which may be a part of the filter.
	isAbsent := func(id int) bool { return !slices.Contains(found.FieldIDs, id) }
	if filter.readsBoth(isAbsent) {
		found, err = e.reader.Search(ctx, described, filter.Assuming(true, isAbsent), filter.fields)
	}
	if err == nil && !found.Matches.IsEmpty() {
		file.holdsMatch = true
	}
	return err
}

// HasStream reports whether a writer of the table keeps the names of uncommitted files in its checkpoints.
func (e *Eraser) HasStream() bool { return e.hasStream }
