package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// An equality delete holds a key, which may be the very thing to erase: an address, in a table that is keyed by it and
// erased from by id. Where the filter cannot judge the key alone, the delete goes if the key is suspect and no row that
// stays has it, in any version. Such a delete hides nothing, so no row comes back.

// keyGroup is what is known of the equality deletes that compare the same columns.
type keyGroup struct {
	fields []*datatype.Field
	// suspects has the keys of erased rows, and those of deletes that may match. True means that a row which stays
	// has the key.
	suspects map[rows.KeyHash]bool
	// suspectRows counts the rows of each file whose keys are among the suspects.
	suspectRows map[*listedFile]uint64
	// deleted has, for each delete file that was read, its rows with a suspect key.
	deleted map[*listedFile]map[uint32]rows.KeyHash
	// isSearched marks the data files that were read for the present suspects.
	isSearched map[*listedFile]bool
}

// settleKeys decides which rows leave each file of equality deletes.
func (e *Eraser) settleKeys(ctx context.Context) error {
	var data []*listedFile
	undecided := map[*keyGroup][]*listedFile{}
	for _, file := range e.files {
		switch {
		case !file.isLive():
		case file.entry.Content == manifest.Data:
			data = append(data, file)
		case file.hasUndecidedKeys:
			group, err := e.keyGroupOf(file)
			if err != nil {
				return err
			}
			undecided[group] = append(undecided[group], file)
		case file.entry.Content == manifest.EqualityDeletes:
			e.eraseKeys(file, file.matchingKeys)
		}
	}
	for group, deletes := range undecided {
		if err := e.settleGroup(ctx, group, data, deletes); err != nil {
			return err
		}
	}
	return nil
}

// keyGroupOf reads each column with the widest type that any version gives it.
func (e *Eraser) keyGroupOf(file *listedFile) (*keyGroup, error) {
	described, err := datafile.DescribeDeletes(file.table, file.entry)
	if err != nil {
		return nil, err
	}
	var name string
	for _, key := range described.Keys {
		column := primitiveIn(key)
		for _, other := range e.types[column.ID] {
			if datatype.Widens(column.Type.Primitive, other) {
				column.Type = &datatype.Type{Primitive: other}
			}
		}
		name += fmt.Sprintf("%d %s %s,", column.ID, column.Type.Primitive, column.InitialDefault)
	}
	if e.keyGroups[name] == nil {
		e.keyGroups[name] = &keyGroup{
			fields: described.Keys, suspects: map[rows.KeyHash]bool{}, suspectRows: map[*listedFile]uint64{},
			deleted: map[*listedFile]map[uint32]rows.KeyHash{}, isSearched: map[*listedFile]bool{},
		}
	}
	return e.keyGroups[name], nil
}

func (e *Eraser) settleGroup(ctx context.Context, group *keyGroup, data, deletes []*listedFile) error {
	if err := e.findSuspects(ctx, group, slices.Concat(data, deletes)); err != nil {
		return err
	}
	if err := e.findDeleted(ctx, group, deletes); err != nil {
		return err
	}
	if slices.ContainsFunc(deletes, func(file *listedFile) bool { return len(group.deleted[file]) > 0 }) {
		if err := e.findSurvivors(ctx, group, data); err != nil {
			return err
		}
	}
	for _, file := range deletes {
		erased := &rows.RowSet{Bitmap: *file.matchingKeys.Clone()}
		for position, key := range group.deleted[file] {
			if !group.suspects[key] {
				erased.Add(position)
			}
		}
		e.eraseKeys(file, erased)
	}
	return nil
}

func (e *Eraser) eraseKeys(file *listedFile, erased *rows.RowSet) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if file.erased != nil && !file.erased.Equals(&erased.Bitmap) {
		e.reconsider(file)
	}
	file.erased = &rows.RowSet{Bitmap: *erased.Clone()}
}

// suspectRowsOf returns the rows of a file whose keys are suspect.
func suspectRowsOf(file *listedFile) *rows.RowSet {
	if file.entry.Content == manifest.Data {
		return file.erased
	}
	return &file.doubtfulKeys
}

// findSuspects forgets what was found for the earlier suspects, if that may no longer hold.
func (e *Eraser) findSuspects(ctx context.Context, group *keyGroup, files []*listedFile) error {
	files = slices.DeleteFunc(files, func(file *listedFile) bool {
		return suspectRowsOf(file).GetCardinality() == group.suspectRows[file]
	})
	known := len(group.suspects)
	err := e.eachKey(ctx, group, files, func(file *listedFile, position uint32, key rows.KeyHash) {
		if _, isKnown := group.suspects[key]; !isKnown && suspectRowsOf(file).Contains(position) {
			group.suspects[key] = false
		}
	})
	isOutdated := len(group.suspects) > known
	for _, file := range files {
		group.suspectRows[file] = suspectRowsOf(file).GetCardinality()
		isOutdated = isOutdated || group.isSearched[file]
	}
	if isOutdated {
		clear(group.deleted)
		clear(group.isSearched)
		for key := range group.suspects {
			group.suspects[key] = false
		}
	}
	return err
}

func (e *Eraser) findDeleted(ctx context.Context, group *keyGroup, deletes []*listedFile) error {
	var unread []*listedFile
	for _, file := range deletes {
		if len(group.suspects) > 0 && group.deleted[file] == nil {
			group.deleted[file] = map[uint32]rows.KeyHash{}
			unread = append(unread, file)
		}
	}
	return e.eachKey(ctx, group, unread, func(file *listedFile, position uint32, key rows.KeyHash) {
		if _, isSuspect := group.suspects[key]; isSuspect {
			group.deleted[file][position] = key
		}
	})
}

func (e *Eraser) findSurvivors(ctx context.Context, group *keyGroup, data []*listedFile) error {
	var unread []*listedFile
	for _, file := range data {
		if !group.isSearched[file] && !file.losesAll() {
			group.isSearched[file] = true
			unread = append(unread, file)
		}
	}
	return e.eachKey(ctx, group, unread, func(file *listedFile, position uint32, key rows.KeyHash) {
		if _, isSuspect := group.suspects[key]; isSuspect && !file.erased.Contains(position) {
			group.suspects[key] = true
		}
	})
}

// eachKey calls visit under the lock.
func (e *Eraser) eachKey(
	ctx context.Context, group *keyGroup, files []*listedFile, visit func(*listedFile, uint32, rows.KeyHash),
) error {
	return parallel.Each(ctx, parallelReads, files, func(ctx context.Context, file *listedFile) error {
		described, err := datafile.Describe(file.table, file.entry, nil)
		if file.entry.Content != manifest.Data { // engines compare what the file holds
			described.Constants = nil
		}
		if err == nil {
			err = e.reader.EachKey(ctx, described, group.fields, func(position uint32, key rows.KeyHash) {
				e.mu.Lock()
				defer e.mu.Unlock()
				visit(file, position, key)
			})
		}
		if err == nil || catalog.KindOf(err).IsRefusal() && group.isForeignTo(file) {
			return nil
		}
		return fmt.Errorf("cannot read the keys of %s: %w", file.path, err)
	})
}

// isForeignTo reports whether a file's branch, or its table, has another column under one of the ids.
func (g *keyGroup) isForeignTo(file *listedFile) bool {
	types := typesOf(file.table)
	return slices.ContainsFunc(g.fields, func(key *datatype.Field) bool {
		column := primitiveIn(key)
		own, isKnown := types[column.ID]
		return isKnown && own != column.Type.Primitive && !datatype.Widens(own, column.Type.Primitive)
	})
}
