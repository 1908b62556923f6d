package hive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/versioning"
)

// defaultDatabase is on every revision, as clients expect. It is stored once something is put in it.
const defaultDatabase = "default"

// A database is a namespace at the top. These properties hold its fields, and the others its parameters.
const (
	commentProperty   = "comment"
	ownerProperty     = "owner"
	ownerTypeProperty = "owner-type"
)

var ownerTypes = map[metastore.Principal]string{metastore.Role: "ROLE", metastore.Group: "GROUP"}

// DatabaseProperties returns the properties of the namespace that stands for a database.
func DatabaseProperties(database *metastore.Database) map[string]string {
	properties := maps.Collect(maps.All(database.Parameters))
	for name, value := range map[string]string{
		commentProperty: database.Description, catalog.LocationProperty: database.Location,
		ownerProperty: database.Owner, ownerTypeProperty: ownerTypes[database.OwnerType],
	} {
		if value != "" {
			properties[name] = value
		}
	}
	return properties
}

func hasDatabase(ctx context.Context, reader *catalog.Reader, name string) (bool, error) {
	namespace, err := reader.FindNamespace(ctx, catalog.Name{name})
	return namespace != nil || isDefault(catalog.Name{name}), err
}

func isDefault(database catalog.Name) bool { return strings.EqualFold(database[0], defaultDatabase) }

// ensureDatabase stores the default database, if that is where a name is.
func ensureDatabase(ctx context.Context, w *catalog.Writer, name catalog.Name) error {
	if !isDefault(name) {
		return nil
	}
	return w.EnsureNamespace(ctx, catalog.Name{defaultDatabase})
}

// requireDatabase returns the database of an address, and says so if its name looks like that of a revision.
func (t *resolved) requireDatabase(ctx context.Context) (*catalog.Entry, error) {
	if isDefault(t.name) && !t.reader.CanRead(catalog.Namespace, t.database()) { // engines ask for it when they start
		return &catalog.Entry{Kind: catalog.Namespace, Name: t.database()}, nil
	}
	namespace, err := t.reader.FindNamespace(ctx, t.database())
	switch _, suffix, marked := strings.Cut(t.name[0], revisionMark); {
	case err != nil || namespace != nil:
		return namespace, err
	case isDefault(t.name):
		return &catalog.Entry{Kind: catalog.Namespace, Name: t.database()}, nil
	case marked:
		return nil, catalog.Errorf(catalog.NoSuchNamespace,
			"Database does not exist: %s, nor is %q a revision that has the database before it", t.Database, suffix)
	}
	return nil, catalog.Errorf(catalog.NoSuchNamespace, "Database does not exist: %s", t.Database)
}

// List returns the names that match a pattern, which is in at.Database.
func (s Databases) List(ctx context.Context, caller catalog.Caller, at Address) ([]string, error) {
	matches, err := partition.Pattern(at.Database)
	if err != nil {
		return nil, err
	}
	reader, err := s.catalog.Read(ctx, caller, at.Revision)
	if err != nil {
		return nil, err
	}
	names := []string{defaultDatabase}
	for namespace, err := range reader.Namespaces(ctx, catalog.Scope{}) {
		if err != nil {
			return nil, err
		}
		names = append(names, strings.ToLower(namespace.Name.Last()))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !matches(name) })
	// A name with a revision is in no listing, but clients also use one as a pattern for itself.
	if strings.Contains(at.Database, "@") || strings.Contains(at.Database, revisionMark) {
		t, err := s.openDatabase(ctx, caller, at)
		if err == nil {
			_, err = t.requireDatabase(ctx)
		}
		if err == nil {
			names = append(names, t.Database)
		} else if !workdir.IsRefusal(err) {
			return nil, err
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// inDatabases collects what visit finds in each database that matches the pattern in at.Database.
func inDatabases[T any](
	ctx context.Context, s *core, caller catalog.Caller, at Address, visit func(Address) ([]T, error),
) (all []T, err error) {
	names, err := Databases{s}.List(ctx, caller, at)
	for i := 0; i < len(names) && err == nil; i++ {
		var found []T
		at.Database = names[i]
		found, err = visit(at)
		all = append(all, found...)
	}
	return all, err
}

// GetAll returns the databases that List names.
func (s Databases) GetAll(ctx context.Context, caller catalog.Caller, at Address) ([]metastore.Database, error) {
	return inDatabases(ctx, s.core, caller, at, func(at Address) ([]metastore.Database, error) {
		database, err := s.Get(ctx, caller, at)
		if catalog.KindOf(err) == catalog.NoSuchNamespace {
			return nil, nil
		}
		return []metastore.Database{database}, err
	})
}

// Get returns a database. Its location is that revision's own.
func (s Databases) Get(
	ctx context.Context, caller catalog.Caller, at Address,
) (database metastore.Database, err error) {
	t, err := s.openDatabase(ctx, caller, at)
	if catalog.KindOf(err) == catalog.Forbidden { // Spark asks whether global_temp exists, and takes no other answer
		return database, catalog.Errorf(catalog.NoSuchNamespace, "%w", err)
	}
	if err != nil {
		return database, err
	}
	namespace, err := t.requireDatabase(ctx)
	if err != nil {
		return database, err
	}
	properties := namespace.Properties
	database = metastore.Database{
		Name: t.Database, Catalog: t.Catalog, Description: properties[commentProperty],
		Owner: properties[ownerProperty], OwnerType: metastore.User,
		Parameters: without(properties, commentProperty, catalog.LocationProperty, ownerProperty, ownerTypeProperty),
	}
	for kind, name := range ownerTypes {
		if properties[ownerTypeProperty] == name {
			database.OwnerType = kind
		}
	}
	database.Location, err = s.dirs.DatabasePath(ctx, t.reader, t.database())
	if err != nil {
		return database, err
	}
	return database, s.makeLocalFolder(ctx, database.Location)
}

// makeLocalFolder makes a folder that engines expect to find on a disk. An object store needs none.
func (s *core) makeLocalFolder(ctx context.Context, location string) error {
	if !files.IsLocal(location) {
		return nil
	}
	found, err := s.files.Exists(ctx, location)
	if err == nil && !found {
		err = s.files.MakeFolder(ctx, location)
	}
	return err
}

// Create creates the database at an address, whatever name the definition has.
func (s Databases) Create(ctx context.Context, caller catalog.Caller, at Address, database metastore.Database) error {
	t, err := s.writable(ctx, caller, s.openDatabase, at)
	if err != nil {
		return err
	}
	if isDefault(t.name) {
		return catalog.Errorf(catalog.AlreadyExists, "Database %s already exists", t.Database)
	}
	properties, err := s.propertiesFor(t, database, "")
	if err != nil {
		return err
	}
	return s.catalog.CreateNamespace(ctx, caller, t.revision, t.name, properties)
}

// Alter replaces all of a database's definition but its name.
func (s Databases) Alter(ctx context.Context, caller catalog.Caller, at Address, database metastore.Database) error {
	t, err := s.writable(ctx, caller, s.openDatabase, at)
	if err != nil {
		return err
	}
	name := strings.ToLower(database.Name)
	if name != "" && name != t.Database && name != strings.ToLower(t.name[0]) {
		return catalog.Invalidf("the database %s cannot be renamed", t.Database)
	}
	return s.write(ctx, t, func(ctx context.Context, w *catalog.Writer) error {
		if err := ensureDatabase(ctx, w, t.name); err != nil {
			return err
		}
		namespace, err := w.Get(ctx, catalog.Namespace, t.name)
		if err != nil {
			return err
		}
		location := namespace.Properties[catalog.LocationProperty]
		namespace.Properties, err = s.propertiesFor(t, database, location)
		if err != nil {
			return err
		}
		if location != namespace.Properties[catalog.LocationProperty] {
			tables, err := hivetable.AllIsolated(ctx, w.Start(), t.name)
			if err != nil {
				return err
			}
			if len(tables) > 0 {
				return catalog.Invalidf("the location of %s cannot change: the directory of %s would move, under the "+
					"engines that use it", t.Database, tables[0].Entry.Name)
			}
		}
		w.Describe(fmt.Sprintf("Change the properties of namespace %s", namespace.Name), nil)
		return w.Put(ctx, *namespace)
	})
}

// propertiesFor keeps a location only if a person chose it. Clients send back the one that they were
// given, and Spark and Iceberg make one up from their own settings.
func (s Databases) propertiesFor(t *resolved, database metastore.Database, stored string) (map[string]string, error) {
	location := cmp.Or(database.Location, database.Parameters[catalog.LocationProperty])
	folder := "/" + t.Database + ".db"
	switch refusal := s.dirs.CheckLocation(location); {
	case location == "" || location == stored:
		location = stored
	case hivetable.SameLocation(location, s.dirs.OwnDatabasePath(t.reader.Version, t.name[0])):
		location = stored
		if workdir.IsMain(t.reader.Version) {
			location = ""
		}
	case hivetable.SameLocation(strings.ToLower(location), strings.ToLower(s.files.Warehouse())+folder),
		refusal != nil && files.IsLocal(location) && strings.HasSuffix(strings.ToLower(location), folder):
		location = stored
	case refusal != nil:
		return nil, refusal
	case s.dirs.IsOwn(location):
		return nil, catalog.Invalidf("%s is among the directories that Tarn gives to branches: choose another "+
			"location, or none", location)
	}
	database.Location = location
	database.Parameters = without(database.Parameters, catalog.LocationProperty)
	properties := DatabaseProperties(&database)
	return properties, catalog.CheckProperties(properties)
}

// Branches returns the names that can stand for a catalog.
func (s Databases) Branches(ctx context.Context, caller catalog.Caller) (names []string, err error) {
	for ref, err := range s.catalog.Refs(ctx, caller, versioning.Branch, "") {
		if err != nil {
			return nil, err
		}
		names = append(names, ref.Name)
	}
	return names, nil
}

// Warehouse returns where the tables of a revision are.
func (s Databases) Warehouse(ctx context.Context, caller catalog.Caller, revision versioning.Revision) (string, error) {
	_, err := s.catalog.Read(ctx, caller, revision)
	return s.files.Warehouse(), err
}

// without returns a copy of parameters that lacks some.
func without(parameters map[string]string, names ...string) map[string]string {
	return hivetable.Without(parameters, func(name string) bool { return slices.Contains(names, name) })
}
