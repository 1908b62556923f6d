package hive

import (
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
var ErrACID = catalog.Errorf(catalog.Invalid,
	"Hive ACID tables are not supported: their state is in Hive's transactions, which have no branches. Use an Iceberg table, or transactional=false")

// create creates a table or view. A Hive table is isolated if its files are Tarn's to remove and it
// is in the directory that goes with its name. Any other is shared.
func (s TableChanges) create(ctx context.Context, caller catalog.Caller, at Address, table metastore.Table) error {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return err
	}
	if _, err := t.requireDatabase(ctx); err != nil {
		return err
	}
	if kind := IcebergKind(&table); kind != "" {
		location, err := metadataLocation(&table)
		var root string
		if err == nil {
			root, err = s.ownFolderOf(ctx, t, location)
		}
		if err == nil {
			err = s.checkFolderFree(ctx, t, root)
		}
		if err == nil {
			err = s.dirs.MakeWay(ctx, caller, t.reader, location)
		}
		if err != nil {
			return err
		}
		return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
			if err := ensureDatabase(ctx, w, t.name); err != nil {
				return err
			}
			return s.iceberg.AddPointer(ctx, w, kind, t.name, location, root)
		})
	}
	if existing, err := t.reader.Find(ctx, t.name); err != nil {
		return err
	} else if existing != nil {
		return catalog.Errorf(catalog.AlreadyExists, "Table %s already exists", t.Name)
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
	write := func(ctx context.Context, w *catalog.Writer) error {
		if err := ensureDatabase(ctx, w, t.name); err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Create %s %s", created.Entry.Kind, t.name), nil)
		return w.Put(ctx, *created.Entry)
	}
	if created.IsIsolated() {
		path, err := s.dirs.TablePath(ctx, t.reader, t.name)
		if err != nil {
			return err
		}
		// It is spelled as Tarn spells paths, with whatever the engine has put after the name of a table with a log.
		if location := strings.TrimRight(hivetable.DataLocation(&table), "/"); location != "" && !hivetable.SameLocation(location, path) {
			path += location[strings.LastIndexByte(location, '-'):]
		}
		return s.dirs.Create(ctx, caller, created, path, write)
	}
	if !created.IsView() {
		if err := s.checkFolderFree(ctx, t, hivetable.DataLocation(&created.Table)); err != nil {
			return err
		}
	}
	if err := s.dirs.MakeWay(ctx, caller, t.reader, hivetable.DataLocation(&created.Table)); err != nil {
		return err
	}
	if !created.IsView() {
		if err := s.prepareShared(ctx, created); err != nil {
			return err
		}
	}
	return s.write(ctx, t, write)
}

// prepareShared readies the folder of a new shared table. Only an external one, or one with a location of
// its own choice, is meant to take in what is there.
func (s TableChanges) prepareShared(ctx context.Context, created *hivetable.Table) error {
	location := hivetable.DataLocation(&created.Table)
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

// Preview returns a table as CreateTable would make it, with its location.
func (s TableChanges) Preview(ctx context.Context, caller catalog.Caller, at Address, table metastore.Table) (metastore.Table, error) {
	t, err := s.writable(ctx, caller, s.open, at)
	if err != nil {
		return table, err
	}
	if _, err := t.requireDatabase(ctx); err != nil {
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
	entry := &catalog.Entry{ID: uuid.NewString(), Kind: catalog.Table, Name: t.name, Format: catalog.Hive}
	definition := hivetable.Definition{Table: table, Home: homeAt(t.reader)}
	path, err := s.dirs.TablePath(ctx, t.reader, t.name)
	if err != nil {
		return nil, err
	}
	switch location := hivetable.DataLocation(&table); {
	case definition.IsView():
		entry.Kind, definition.Home = catalog.View, ""
	case (location == "" || hivetable.SameLocation(location, path) || s.hasLog(&definition) && workdir.IsUniquePath(path, location)) &&
		removesFiles(&table) && table.Parameters[filesParameter] != sharedFiles && s.whyShared(&definition, path) == "":
		isolate(&definition, s.dirs.StoreOf(entry.ID))
	case location == "":
		definition.Storage.Location = path
	case !hivetable.SameLocation(location, path) && !t.caller.IsAdmin():
		return nil, checkChoice(ctx, t.caller, location)
	case !isOwnOrNone(path, table.Storage.Location) && !t.caller.IsAdmin(): // it counts once Spark's copy does not
		return nil, checkChoice(ctx, t.caller, table.Storage.Location)
	default:
		if entry.IsForeign, err = !removesFiles(&table), s.dirs.CheckLocation(location); err == nil {
			err = s.dirs.CheckShared(ctx, t.reader, location)
		}
	}
	entry.Definition = definition.Encode()
	return &hivetable.Table{Definition: definition, Entry: entry, Reader: t.reader}, err
}

// checkChoice refuses a location of the caller's choice, where another table's files could be.
func checkChoice(ctx context.Context, caller catalog.Caller, location string) error {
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
	permit, err := s.catalog.PermitFor(ctx, t.caller, t.reader.Ref.Name)
	if err != nil {
		return err
	}
	for other, err := range hivetable.All(ctx, t.reader.Whole(), nil) {
		if err != nil {
			return err
		} else if !other.IsView() && files.Contains(folder, hivetable.DataLocation(&other.Table)) && permit.CheckGranted(catalog.Table, other.Entry.Name) != nil {
			return iceberg.ErrFolderTaken(ctx, t.caller, folder)
		}
	}
	return nil
}

// ownFolderOf returns the folder of a new Iceberg table with a metadata file, if it goes with its name.
func (s TableChanges) ownFolderOf(ctx context.Context, t *resolved, metadata string) (string, error) {
	path, err := s.dirs.TablePath(ctx, t.reader, t.name)
	if i := strings.LastIndex(metadata, "/metadata/"); err == nil && i > 0 && workdir.IsUniquePath(path, metadata[:i]) {
		return metadata[:i], nil
	} else if err == nil {
		err = checkChoice(ctx, t.caller, metadata)
	}
	return "", err
}

// removesFiles reports whether a metastore takes a table's files away when it or a partition is dropped.
func removesFiles(table *metastore.Table) bool {
	return table.Type != metastore.ExternalTable || isTrue(table.Parameters[purgeParameter])
}
