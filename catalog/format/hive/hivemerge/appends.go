package hivemerge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// No engine says whether it appends or overwrites. But an overwrite or a truncation leaves none of a unit's files, so
// a file of the base that a side still has proves that the side has done neither.

// fileMerge is a unit that both sides changed, in different ways.
type fileMerge struct {
	*tableMerge
	key, name string
	// folder holds the unit's files. It is empty or ends in a slash.
	folder string
	// inBase, inSource and inTarget are the partition's versions, or nil.
	inBase, inSource, inTarget *hivetable.Partition
	// theirs and ours are the changes of the source and the target. The other two leave out what both did.
	theirs, ours, onlyTheirs, onlyOurs fileChange
}

// mergeFiles merges a unit that both sides changed, file by file.
func (m *tableMerge) mergeFiles(ctx context.Context, their, our *Unit, edits hivetable.Edits) (refusal, error) {
	if !m.listsItsRows() {
		return bothChanged, nil
	}
	f, err := m.newFileMerge(ctx, their, our)
	switch {
	case err != nil:
		return accepted, err
	case f.theirs.isAmbiguous || f.ours.isAmbiguous || !f.ownsFolder(slices.Concat(their.Files, our.Files)):
		return bothChanged, nil
	case !f.theirs.changesRows() && samePartition(f.inBase, f.inSource):
		return accepted, nil
	case !f.ours.changesRows() && samePartition(f.inBase, f.inTarget):
		for _, moved := range our.Files {
			edits[moved.Key] = moved.From
		}
		return accepted, m.take(ctx, their, edits)
	}
	if refused, err := f.mergePartition(ctx, edits); refused != accepted || err != nil {
		return refused, err
	}
	if refused, err := f.checkAddsUp(ctx); refused != accepted || err != nil {
		return refused, err
	}
	if isTwice, err := f.looksLoadedTwice(ctx); isTwice || err != nil {
		return loadedTwice, err
	}
	return f.moveFiles(ctx, edits)
}

// listsItsRows reports whether the table's rows are just those of its recorded files, in every version.
func (m *tableMerge) listsItsRows() bool {
	for _, table := range []*hivetable.Table{cmp.Or(m.base, m.target), m.source, m.target} {
		hasOtherList := hivetable.HasOwnLog(&table.Table) || table.Storage.InputFormat == metastore.SymlinkInputFormat
		if hasOtherList || !table.IsIsolated() || table.Store != m.target.Store {
			return false
		}
	}
	return true
}

func (m *tableMerge) newFileMerge(ctx context.Context, their, our *Unit) (f *fileMerge, err error) {
	f = &fileMerge{tableMerge: m, key: their.key, name: their.Name}
	if f.key != "" {
		if err := f.readPartitions(ctx); err != nil {
			return nil, err
		}
	}
	f.theirs, err = fileChangeOf(their.Files)
	if err != nil {
		return nil, err
	}
	f.ours, err = fileChangeOf(our.Files)
	if err != nil {
		return nil, err
	}
	f.onlyTheirs, f.onlyOurs = f.theirs.apartFrom(f.ours), f.ours.apartFrom(f.theirs)
	return f, nil
}

// ownsFolder reports whether some changed files, and the unit's other files, are all in one folder of the unit's own.
func (f *fileMerge) ownsFolder(changed []versioning.Change) bool {
	if f.key == "" {
		return len(f.target.PartitionKeys) == 0
	}
	if key, _ := f.target.KeyOfFolder(f.folder); key != f.key {
		return false
	}
	isElsewhere := func(file versioning.Change) bool {
		return !strings.HasPrefix(file.Key, hivetable.FileSpace+f.folder)
	}
	return !slices.ContainsFunc(changed, isElsewhere)
}

// checkAddsUp refuses changes whose files together could hold a row twice, or one that a side has replaced.
func (f *fileMerge) checkAddsUp(ctx context.Context) (refusal, error) {
	// What either side added may hold the rows of a file that both removed.
	bothRemoved := f.theirs.removed.sharedWith(f.ours.removed)
	if len(bothRemoved) > 0 && len(f.onlyTheirs.added)+len(f.onlyOurs.added) > 0 {
		if isPicked, err := f.isPickedOverwrite(ctx, bothRemoved); !isPicked || err != nil {
			return replaced, err
		}
	}
	if !f.onlyTheirs.changesRows() || !f.onlyOurs.changesRows() {
		return accepted, nil
	}
	if f.Mode == format.Undo {
		return f.checkUndoAddsUp(ctx)
	}
	if isKept, err := f.keepsBaseFile(ctx, f.theirs, f.ours); isKept || err != nil {
		return accepted, err
	}
	if len(f.onlyTheirs.removed)+len(f.onlyOurs.removed) > 0 {
		return replaced, nil
	}
	if isPicked, err := f.lacksPickedFile(ctx); isPicked || err != nil {
		return replacedPick, err
	}
	if len(f.theirs.added) == len(f.onlyTheirs.added) && !f.wantsAllRows() {
		return filledTwice, nil
	}
	return accepted, nil
}

// checkUndoAddsUp lets files come back only beside appends. Those that go, the target still has.
func (f *fileMerge) checkUndoAddsUp(ctx context.Context) (refusal, error) {
	if len(f.onlyTheirs.added) == 0 {
		return accepted, nil
	}
	if isKept, err := f.keepsBaseFile(ctx, f.ours); !isKept || err != nil {
		return replaced, err
	}
	return accepted, nil
}

// keepsBaseFile reports whether a file of the base outlasts some changes. It reads one more file than they remove.
func (f *fileMerge) keepsBaseFile(ctx context.Context, changes ...fileChange) (bool, error) {
	if f.base == nil {
		return false, nil
	}
	for file, err := range f.base.Files(ctx, f.folder) {
		if err != nil {
			return false, err
		}
		isRemoved := slices.ContainsFunc(changes, func(c fileChange) bool { return c.removed.has(file.Stored) })
		if !isRemoved && !isHidden(strings.TrimPrefix(file.Name, f.folder)) {
			return true, nil
		}
	}
	return false, nil
}

// isHidden reports whether engines pass over a path below a unit's folder. An overwrite may leave such a file.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), metastore.IsHidden)
}

// moveFiles removes and adds what only the source did.
func (f *fileMerge) moveFiles(ctx context.Context, edits hivetable.Edits) (refusal, error) {
	if !f.onlyTheirs.changesRows() {
		return accepted, nil
	}
	if !f.namesTellBuckets() {
		return notBucketed, nil
	}
	edits[hivetable.StatisticsSpace+f.key] = ""
	for stored, file := range f.onlyTheirs.removed {
		edits.PutFile(hivetable.File{Name: cmp.Or(f.ours.renamed[stored].Name, file.Name)})
	}
	for _, file := range f.onlyTheirs.added.byName() {
		name, err := f.freeName(ctx, file, edits)
		if name == "" || err != nil {
			return nameTaken, err
		}
		file.Name = name
		edits.PutFile(file)
	}
	return accepted, nil
}
