package hive

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Drop drops a table or view. With deleteData, an isolated table's directory goes too, while its
// files stay in the store for history. Tarn removes no other files.
func (s TableChanges) Drop(ctx context.Context, caller catalog.Caller, at Address, deleteData bool) error {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return err
	}
	table, err := t.table(ctx)
	if err != nil {
		return err
	}
	if table.Entry.Format == metafile.FormatName {
		return s.dropIceberg(ctx, t, table.Entry)
	}
	change := workdir.Change{Folders: wholeTable, Removes: true, Abandons: !deleteData || !removesFiles(&table.Table)}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		return e.w.Drop(ctx, e.Entry)
	})
}

// Drop drops a database. With cascade, all that it holds goes in the same commit.
func (s Databases) Drop(ctx context.Context, caller catalog.Caller, at Address, cascade bool) error {
	t, err := s.writable(ctx, caller, s.openDatabase, at)
	if err != nil {
		return err
	}
	if isDefault(t.name) {
		return catalog.Errorf(catalog.Forbidden, "Can not drop default database")
	}
	if cascade {
		if _, err := s.Pending().Record(ctx, caller, t.revision); err != nil {
			return err
		}
	}
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		namespace, err := w.Get(ctx, catalog.Namespace, t.name)
		if err != nil {
			return err
		}
		for _, list := range []lister{(*catalog.Reader).List, (*catalog.Reader).Functions} {
			if err := t.removeAll(ctx, w, list, cascade); err != nil {
				return err
			}
		}
		return w.Drop(ctx, namespace)
	})
}

// removeAll removes what a listing of a database yields or, without cascade, refuses if there is anything.
func (t *resolved) removeAll(ctx context.Context, w *catalog.Writer, list lister, cascade bool) error {
	for listed, err := range list(w.Start(), ctx, catalog.Scope{Namespace: t.name}) {
		if err != nil {
			return err
		}
		if !cascade {
			return catalog.Errorf(catalog.NotEmpty, "Database %s is not empty. It has the %s %s",
				t.Database, listed.Kind, listed.Name.Last())
		}
		entry, err := w.ByID(ctx, listed.ID)
		if err == nil {
			err = w.Remove(ctx, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Truncate removes the files of an isolated table, or of the named partitions.
func (s TableChanges) Truncate(ctx context.Context, caller catalog.Caller, at Address, names []string) error {
	t, table, err := s.openForEdit(ctx, caller, at)
	if err != nil {
		return err
	}
	if !table.IsIsolated() {
		return catalog.Invalidf("%s cannot be truncated, because Tarn does not keep its files", t.name)
	}
	if log := s.dirs.Logs.Of(&table.Definition); log != nil {
		return catalog.Invalidf("%s cannot be truncated, because it is a %s table: use DELETE", t.name, log.Name())
	}
	folders := wholeTable
	if names != nil {
		folders, err = foldersOf(ctx, table, keysNamed(table, names))
		if err != nil {
			return err
		}
		if len(folders) < len(names) {
			return catalog.Invalidf("not all of those partitions exist and are in the directory of %s", t.name)
		}
	} else {
		for location, err := range table.SharedLocations(ctx) {
			return cmp.Or(err, catalog.Invalidf("%s cannot be truncated whole, because Tarn does not keep the "+
				"files of its partition at %s", t.name, location))
		}
	}
	change := workdir.Change{Folders: folders, Removes: true, Deletes: true}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		e.w.Describe(fmt.Sprintf("Truncate %s", e.Entry.Name), nil)
		for _, folder := range folders {
			if err := e.removeFiles(ctx, folder); err != nil {
				return err
			}
		}
		return e.forgetStatistics(ctx, PartitionQuery{Names: names})
	})
}
