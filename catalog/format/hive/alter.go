package hive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Alteration replaces a table's definition.
type Alteration struct {
	// To is the table's address afterwards.
	To    Address
	Table metastore.Table
	// Cascade gives its partitions the new columns too.
	Cascade bool
	// ExpectedKey, if set, names a parameter that must still have ExpectedValue.
	ExpectedKey, ExpectedValue string
}

// Alter replaces the definition of a table or view, and may rename it.
func (s TableChanges) Alter(ctx context.Context, caller catalog.Caller, at Address, request Alteration) error {
	return s.allowingRepeats(ctx, caller, at, &request.Table, func(caller catalog.Caller) error {
		return s.alter(ctx, caller, at, request)
	})
}

func (s TableChanges) alter(ctx context.Context, caller catalog.Caller, at Address, request Alteration) error {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return err
	}
	to := t
	if request.To != at {
		to, err = s.writable(ctx, caller, s.open, request.To)
		if err != nil {
			return err
		}
	}
	if err := sameBranch(t, to); err != nil {
		return err
	}
	table, err := t.table(ctx)
	switch {
	case err != nil:
		return err
	case table.Entry.Format == metafile.FormatName:
		return s.alterIceberg(ctx, t, to, table, request)
	case IcebergKind(&request.Table) != "" && !announcesMigration(&request.Table):
		return s.convert(ctx, t, to, table, &request.Table)
	}
	if wasServedReadOnly(&request.Table) {
		request.Table.Type = table.Type
	}
	if err := s.normalize(ctx, t, &request.Table, &table.Table); err != nil {
		return err
	}
	if err := s.alterStorage(ctx, t, table, &request); err != nil {
		return err
	}
	change := workdir.Change{Message: fmt.Sprintf("Record statistics of %s", table.Entry.Name)}
	renames := !t.hasNameOf(to)
	if renames || len(table.PartitionKeys) == 0 {
		change.Folders, change.Removes, change.Moves = wholeTable, renames, renames
	}
	if err := s.checkRename(ctx, t, to, table); err != nil {
		return err
	}
	if err := s.relocate(ctx, t, to, table, &request.Table); err != nil {
		return err
	}
	if !renames && len(table.PartitionKeys) == 0 {
		change.Reports = tableReports(table, &request.Table)
	}
	return s.edit(ctx, t, table, change, func(ctx context.Context, e *editor) error {
		if value := e.Parameters[request.ExpectedKey]; request.ExpectedKey != "" && value != request.ExpectedValue {
			return errModified(request.ExpectedKey, value, request.ExpectedValue)
		}
		next := e.Definition
		next.Table, next.CreateTime = request.Table, e.CreateTime
		if err := e.redefine(ctx, &next, request.Cascade); err != nil {
			return err
		}
		e.Entry.Definition = next.Encode()
		if renames {
			return rename(ctx, e.w, e.Entry, to)
		}
		e.w.Describe(describeAlteration(e.Entry, &e.Definition, &next), nil)
		return e.w.Put(ctx, *e.Entry)
	})
}

// checkRename refuses, before any file is touched, a rename that cannot be finished.
func (s TableChanges) checkRename(ctx context.Context, t, to *resolved, table *hivetable.Table) error {
	if t.hasNameOf(to) {
		return nil
	}
	if !table.IsIsolated() {
		return s.dirs.Reserve(ctx, table)
	}
	if taken, err := t.reader.Find(ctx, to.name); taken != nil || err != nil {
		return cmp.Or(err, errNameTaken(to))
	}
	if err := s.prepareForRename(ctx, t, to); err != nil {
		return err
	}
	return s.dirs.CheckAvailable(ctx, t.caller, t.reader, to.name)
}

func rename(ctx context.Context, w *catalog.Writer, entry *catalog.Entry, to *resolved) error {
	if err := ensureDatabase(ctx, w, to.name); err != nil {
		return err
	}
	w.Describe(fmt.Sprintf("Rename %s %s to %s", entry.Kind, entry.Name, to.name), nil)
	entry.Name = to.name
	err := w.Put(ctx, *entry)
	if catalog.KindOf(err) == catalog.AlreadyExists && entry.Kind != catalog.Function {
		return errNameTaken(to)
	}
	return err
}

// errNameTaken has the words by which Iceberg's catalog knows it.
func errNameTaken(to *resolved) error {
	return catalog.Errorf(catalog.AlreadyExists, "new table %s.%s already exists", to.Database, to.Name)
}

// relocate puts in a definition that a client sent the location that is to be stored.
func (s TableChanges) relocate(
	ctx context.Context, t, to *resolved, table *hivetable.Table, sent *metastore.Table,
) error {
	if table.IsView() {
		return nil
	}
	given, err := s.pathOf(ctx, table)
	if err != nil {
		return err
	}
	destination, err := s.dirs.TablePath(ctx, table.Reader, to.name)
	if err != nil {
		return err
	}
	location := hivetable.DataLocation(sent)
	// On a rename, Spark sends the location that it expects the metastore to move the files to.
	followsName := !t.hasNameOf(to) && hivetable.SameLocation(location, destination)
	stays := location == "" || hivetable.SameLocation(location, given) || followsName
	switch {
	case table.IsIsolated() && (!stays || sent.Parameters[filesParameter] == sharedFiles):
		return catalog.Invalidf("%s has a directory of its own on each branch, so it can neither be moved nor "+
			"become shared in this way: see `tarn table share`", table.Entry.Name)
	case table.IsIsolated():
		sent.Storage = hivetable.Unlocated(sent.Storage)
	case stays:
		sent.Storage = hivetable.Located(sent.Storage, table.Location())
		sent.Storage.Location = table.Storage.Location
		if given != table.Location() && table.Type == metastore.ManagedTable {
			sent.Type = table.Type // it was handed out as external
			delete(sent.Parameters, externalParameter)
		}
	default:
		if err := cmp.Or(checkChoice(to.caller, location), s.dirs.CheckLocation(location)); err != nil {
			return err
		}
		if err := s.dirs.CheckShared(ctx, table.Reader, location); err != nil {
			return err
		}
		return s.dirs.Keep(ctx, location)
	}
	return nil
}

// redefine checks a new definition against the old, and brings statistics and partitions in line.
func (e *editor) redefine(ctx context.Context, next *hivetable.Definition, cascade bool) error {
	sameName := func(a, b metastore.Column) bool { return a.Name == b.Name }
	switch {
	case e.IsView() != next.IsView():
		return catalog.Invalidf("%s cannot change between a table and a view", e.Entry.Name)
	case !e.IsView() && !slices.EqualFunc(e.PartitionKeys, next.PartitionKeys, sameName):
		return catalog.Invalidf("partition keys can not be changed")
	case !e.Scheme().SameKeys(next.Scheme()) && (!e.IsView() || e.Entry.Parts != ""):
		return catalog.Invalidf("the type of a partition key of %s cannot change between integers, dates and "+
			"other types", e.Entry.Name)
	case sameColumns(e.Storage.Columns, next.Storage.Columns):
		return nil
	}
	if err := e.pruneStatistics(ctx, "", next.Storage.Columns); err != nil || !cascade {
		return err
	}
	return eachPartition(ctx, e.Table, PartitionQuery{}, "", func(p *foundPartition) error {
		p.Storage.Columns = next.Storage.Columns
		e.edits.PutPartition(p.key, *p.stored, p.Storage)
		return e.pruneStatistics(ctx, p.key, next.Storage.Columns)
	})
}

func sameColumns(a, b []metastore.Column) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }

// describeAlteration returns "" if only statistics and bookkeeping changed.
func describeAlteration(entry *catalog.Entry, from, to *hivetable.Definition) string {
	switch {
	case from.OriginalText != to.OriginalText:
		return fmt.Sprintf("Change view %s", entry.Name)
	case hivetable.StorageMetadata(&from.Table) != hivetable.StorageMetadata(&to.Table):
		return fmt.Sprintf("Refresh materialized view %s", entry.Name)
	case !sameColumns(from.Storage.Columns, to.Storage.Columns):
		return fmt.Sprintf("Change the schema of %s", entry.Name)
	case from.Storage.Location != to.Storage.Location:
		return fmt.Sprintf("Change the location of %s", entry.Name)
	case from.Storage.InputFormat != to.Storage.InputFormat || from.Storage.SerDe.Library != to.Storage.SerDe.Library:
		return fmt.Sprintf("Change the format of %s", entry.Name)
	case from.Owner != to.Owner || from.Type != to.Type || !hivetable.SameParameters(from.Parameters, to.Parameters),
		!maps.Equal(from.Storage.SerDe.Parameters, to.Storage.SerDe.Parameters):
		return fmt.Sprintf("Change the properties of %s", entry.Name)
	}
	return ""
}
