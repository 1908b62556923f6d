package hive

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

const (
	externalParameter = "EXTERNAL"
	purgeParameter    = "external.table.purge"
	// sparkPlaceholder ends the location that Spark makes up for a table which Hive cannot read.
	sparkPlaceholder = "-__PLACEHOLDER__"
)

// ErrACID is the refusal of Hive's transactional tables.
var ErrACID = catalog.Invalidf("Hive ACID tables are not supported: their state is in Hive's transactions, " +
	"which have no branches. Use an Iceberg table, or transactional=false")

// Create creates a table or view. A Hive table is isolated if its files are Tarn's to remove and it
// is in the directory that goes with its name. Any other is shared.
func (s TableChanges) Create(ctx context.Context, caller catalog.Caller, at Address, table metastore.Table) error {
	return s.allowingRepeats(ctx, caller, at, &table, func(caller catalog.Caller) error {
		return s.create(ctx, caller, at, table)
	})
}

func (s TableChanges) openForCreate(ctx context.Context, caller catalog.Caller, at Address) (*resolved, error) {
	t, err := s.writable(ctx, caller, s.open, at)
	if err == nil {
		_, err = t.requireDatabase(ctx)
	}
	return t, err
}

func (s TableChanges) create(ctx context.Context, caller catalog.Caller, at Address, table metastore.Table) error {
	t, err := s.openForCreate(ctx, caller, at)
	if err != nil {
		return err
	}
	if IcebergKind(&table) != "" {
		return s.createIceberg(ctx, t, &table)
	}
	if existing, err := t.reader.Find(ctx, t.name); existing != nil || err != nil {
		return cmp.Or(err, catalog.Errorf(catalog.AlreadyExists, "Table %s already exists", t.Name))
	}
	created, err := s.define(ctx, t, table)
	if err == nil {
		err = s.checkTableUnmerged(ctx, created)
	}
	if err == nil {
		err = s.checkNewStorage(ctx, t, created)
	}
	if err != nil {
		return err
	}
	if created.IsIsolated() {
		path, err := s.dirs.TablePath(ctx, t.reader, t.name)
		if err != nil {
			return err
		}
		// It is spelled as Tarn spells paths, with whatever the engine has put after the name of a table with a log.
		location := strings.TrimRight(hivetable.DataLocation(&table), "/")
		if location != "" && !hivetable.SameLocation(location, path) {
			path += location[strings.LastIndexByte(location, '-'):]
		}
		return s.dirs.Create(ctx, caller, created, path, creating(created.Entry))
	}
	if !created.IsView() {
		if err := s.checkFolderFree(ctx, t, created.Location()); err != nil {
			return err
		}
	}
	if err := s.dirs.FreeLocation(ctx, caller, t.reader, created.Location()); err != nil {
		return err
	}
	if !created.IsView() {
		if err := s.prepareShared(ctx, created); err != nil {
			return err
		}
	}
	return s.write(ctx, t, creating(created.Entry))
}

// creating returns the write that adds a table, view or function.
func creating(entry *catalog.Entry) workdir.Write {
	return func(ctx context.Context, w *catalog.Writer) error {
		if err := ensureDatabase(ctx, w, entry.Name); err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Create %s %s", entry.Kind, entry.Name), nil)
		return w.Put(ctx, *entry)
	}
}

// prepareShared readies the folder of a new shared table. Only an external one, or one with a location of
// its own choice, is meant to take in what is there.
func (s TableChanges) prepareShared(ctx context.Context, created *hivetable.Table) error {
	location := created.Location()
	path, err := s.dirs.TablePath(ctx, created.Reader, created.Entry.Name)
	if err == nil && created.Type == metastore.ManagedTable && hivetable.SameLocation(location, path) {
		err = s.dirs.CheckNoLeftovers(ctx, path)
	}
	if err != nil {
		return err
	}
	if err := s.makeLocalFolder(ctx, location); err != nil {
		return err
	}
	return s.dirs.Keep(ctx, location)
}

// Preview returns a table as Create would make it, with its location.
func (s TableChanges) Preview(
	ctx context.Context, caller catalog.Caller, at Address, table metastore.Table,
) (metastore.Table, error) {
	t, err := s.openForCreate(ctx, caller, at)
	if err != nil {
		return table, err
	}
	created, err := s.define(ctx, t, table)
	if err != nil {
		return table, err
	}
	return s.present(ctx, t, created, func() (string, error) { return s.newPathOf(ctx, created) })
}

// newPathOf is pathOf for a table that does not exist yet.
func (s TableChanges) newPathOf(ctx context.Context, created *hivetable.Table) (string, error) {
	if created.IsIsolated() {
		return s.dirs.TablePath(ctx, created.Reader, created.Entry.Name)
	}
	return s.sharedRoot(ctx, created)
}

// define returns a new Hive table or view as it is to be stored.
func (s TableChanges) define(ctx context.Context, t *resolved, table metastore.Table) (*hivetable.Table, error) {
	table.CreateTime = now()
	if err := s.normalize(ctx, t, &table, &metastore.Table{}); err != nil {
		return nil, err
	}
	entry := &catalog.Entry{ID: uuid.NewString(), Kind: catalog.Table, Name: t.name, Format: hivetable.FormatName}
	definition := hivetable.Definition{Table: table, Home: homeAt(t.reader)}
	path, err := s.dirs.TablePath(ctx, t.reader, t.name)
	if err != nil {
		return nil, err
	}
	location := hivetable.DataLocation(&table)
	goesWithName := location == "" || hivetable.SameLocation(location, path) ||
		s.hasLog(&definition) && workdir.IsUniquePath(path, location)
	wantsShared := !removesFiles(&table) || table.Parameters[filesParameter] == sharedFiles
	switch {
	case definition.IsView():
		entry.Kind, definition.Home = catalog.View, ""
	case goesWithName && !wantsShared && s.whyShared(&definition, path) == "":
		isolate(&definition, s.dirs.StoreOf(entry.ID))
	case location == "":
		definition.Storage.Location = path
	case !hivetable.SameLocation(location, path) && !t.caller.IsAdmin():
		return nil, checkChoice(t.caller, location)
	case !isOwnOrNone(path, table.Storage.Location) && !t.caller.IsAdmin(): // it counts once Spark's copy does not
		return nil, checkChoice(t.caller, table.Storage.Location)
	default:
		entry.IsForeign = !removesFiles(&table)
		err = s.dirs.CheckLocation(location)
		if err == nil {
			err = s.dirs.CheckShared(ctx, t.reader, location)
		}
	}
	entry.Definition = definition.Encode()
	return &hivetable.Table{Definition: definition, Entry: entry, Reader: t.reader}, err
}

// checkChoice refuses a location of the caller's choice, where another table's files could be.
func checkChoice(caller catalog.Caller, location string) error {
	return caller.RequireAdmin("choose the location " + location)
}

func isOwnOrNone(path, location string) bool {
	return location == "" || hivetable.SameLocation(path, location) || strings.HasSuffix(location, sparkPlaceholder)
}

// checkFolderFree refuses the folder that goes with a name, if a shared table has kept it on moving to a
// namespace that the caller may not write.
func (s TableChanges) checkFolderFree(ctx context.Context, t *resolved, folder string) error {
	if t.caller.IsAdmin() {
		return nil
	}
	permit, err := t.permit()
	if err != nil {
		return err
	}
	for other, err := range hivetable.All(ctx, t.reader.Whole(), nil) {
		if err != nil {
			return err
		}
		isInside := !other.IsView() && files.Contains(folder, other.Location())
		if isInside && permit.CheckGranted(catalog.Table, other.Entry.Name) != nil {
			return iceberg.ErrFolderTaken(t.caller, folder)
		}
	}
	return nil
}

// ownFolderOf returns the folder of a new Iceberg table with a metadata file, if it goes with its name.
func (s TableChanges) ownFolderOf(ctx context.Context, t *resolved, metadata string) (string, error) {
	path, err := s.dirs.TablePath(ctx, t.reader, t.name)
	if err != nil {
		return "", err
	}
	if i := strings.LastIndex(metadata, "/metadata/"); i > 0 && workdir.IsUniquePath(path, metadata[:i]) {
		return metadata[:i], nil
	}
	return "", checkChoice(t.caller, metadata)
}

// removesFiles reports whether a metastore takes a table's files away when it or a partition is dropped.
func removesFiles(table *metastore.Table) bool {
	return table.Type != metastore.ExternalTable || isTrue(table.Parameters[purgeParameter])
}
