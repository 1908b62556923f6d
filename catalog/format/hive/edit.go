package hive

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
)

// wholeTable is the list of folders that stands for all of a table's files.
var wholeTable = workdir.Everything

// editor makes one commit's changes to a Hive table, as that commit finds it.
type editor struct {
	*hivetable.Table
	w     *catalog.Writer
	edits hivetable.Edits
}

type editFunc func(context.Context, *editor) error

// openForEdit returns the Hive table or view at an address on a branch.
func (s *core) openForEdit(
	ctx context.Context, caller catalog.Caller, at Address,
) (*resolved, *hivetable.Table, error) {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return nil, nil, err
	}
	table, err := t.table(ctx)
	if err == nil && table.Entry.Format != hivetable.FormatName {
		err = catalog.Invalidf("%s is an Iceberg %s: its partitions, files and statistics change through an "+
			"Iceberg catalog", t.name, table.Entry.Kind)
	}
	return t, table, err
}

// edit commits what fn makes of a table. The change says how that touches the files of an isolated one.
func (s *core) edit(
	ctx context.Context, t *resolved, table *hivetable.Table, change workdir.Change, fn editFunc,
) error {
	change.Write = editing(table, fn)
	if table.IsIsolated() && len(change.Folders) > 0 {
		return s.dirs.Apply(ctx, t.caller, table, change)
	}
	if change.RemovesAll() {
		if err := s.keepTable(ctx, table); err != nil {
			return err
		}
	}
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		defer w.Describe(change.Message, nil)
		return change.Write(ctx, w)
	})
}

// editing returns the write that gives fn a table as its commit finds it.
func editing(table *hivetable.Table, fn editFunc) workdir.Write {
	return func(ctx context.Context, w *catalog.Writer) error {
		entry, err := w.Current(ctx, table.Entry)
		if err != nil {
			return err
		}
		e := &editor{w: w, edits: hivetable.Edits{}}
		e.Table, err = hivetable.Of(w.Start(), entry)
		if err != nil {
			return err
		}
		if !e.Scheme().SameKeys(table.Scheme()) || e.Store != table.Store {
			return catalog.Errorf(catalog.Conflict, "the partition keys or the mode of %s changed meanwhile",
				entry.Name)
		}
		if err := fn(ctx, e); err != nil || len(e.edits) == 0 {
			return err
		}
		return w.EditParts(ctx, entry.ID, e.edits)
	}
}

// removeFiles removes the recorded files in a folder.
func (e *editor) removeFiles(ctx context.Context, folder string) error {
	for file, err := range e.Files(ctx, folder) {
		if err != nil {
			return err
		}
		e.edits.PutFile(hivetable.File{Name: file.Name})
	}
	return nil
}
