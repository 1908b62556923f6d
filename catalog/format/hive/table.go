package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Get returns a table or view, with its files in place for an engine to read and write.
func (s Tables) Get(ctx context.Context, caller catalog.Caller, at Address) (metastore.Table, error) {
	t, err := s.open(ctx, caller, at)
	if err != nil {
		return metastore.Table{}, err
	}
	table, err := t.table(ctx)
	if kind := catalog.KindOf(err); kind == catalog.NoSuchTable || kind == catalog.NoSuchNamespace {
		// An engine asks for a name before it writes a new table's files there.
		if _, err := s.dirs.Vacate(ctx, caller, t.reader, t.name); err != nil {
			return metastore.Table{}, err
		}
	}
	if err != nil {
		return metastore.Table{}, err
	}
	return s.present(ctx, t, table, func() (string, error) { return s.rootOf(ctx, caller, table) })
}

// GetAll returns those of the named tables that exist. It serves listings, so it puts no files in
// place: a table whose directory is not ready comes without a location.
func (s Tables) GetAll(ctx context.Context, caller catalog.Caller, at Address, names []string) (tables []metastore.Table, err error) {
	database, err := s.openDatabase(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	if _, err := database.requireDatabase(ctx); err != nil {
		return nil, err
	}
	permit := s.permitOnce(ctx, database)
	seen := map[string]bool{}
	for _, name := range names {
		t := database.child(name)
		t.permit = permit
		if seen[t.Name] || t.name.Validate() != nil {
			continue
		}
		seen[t.Name] = true
		table, err := t.table(ctx)
		if catalog.KindOf(err) == catalog.NoSuchTable {
			continue
		} else if err != nil {
			return nil, err
		}
		presented, err := s.present(ctx, t, table, func() (string, error) { return s.readyRootOf(ctx, table) })
		if err != nil {
			return nil, err
		}
		tables = append(tables, presented)
	}
	return tables, nil
}

// Definition returns a table without a location, and so needs none of its files.
func (s Tables) Definition(ctx context.Context, caller catalog.Caller, at Address) (metastore.Table, error) {
	t, table, err := s.openTable(ctx, caller, at)
	if err != nil {
		return metastore.Table{}, err
	}
	return s.present(ctx, t, table, func() (string, error) { return "", nil })
}

func (s *core) openTable(ctx context.Context, caller catalog.Caller, at Address) (*resolved, *hivetable.Table, error) {
	t, err := s.open(ctx, caller, at)
	if err != nil {
		return nil, nil, err
	}
	table, err := t.table(ctx)
	return t, table, err
}

func (t *resolved) child(name string) *resolved {
	return &resolved{Address: t.With(strings.ToLower(name)), caller: t.caller, revision: t.revision, reader: t.reader, name: t.database().Child(name)}
}

// table returns the table or view that the target names, of any format.
func (t *resolved) table(ctx context.Context) (*hivetable.Table, error) {
	entry, err := t.reader.Find(ctx, t.name)
	if err != nil {
		return nil, err
	}
	if entry != nil {
		return hivetable.Of(t.reader, entry)
	}
	if _, err := t.requireDatabase(ctx); err != nil {
		return nil, err
	}
	return nil, catalog.Errorf(catalog.NoSuchTable, "%s.%s table not found", t.Database, t.Name)
}

// present returns a table as the target's client is to see it. locate gives a Hive table's directory.
func (s Tables) present(ctx context.Context, t *resolved, table *hivetable.Table, locate func() (string, error)) (presented metastore.Table, err error) {
	switch presented = table.Table; {
	case table.Entry.Format == catalog.Iceberg:
		presented, err = s.presentIceberg(ctx, table)
	case table.IsView():
		hivetable.RespellDefaultDatabase(&presented, func(database string) string {
			if strings.EqualFold(database, t.name[0]) {
				return t.Database
			}
			return database
		})
		err = s.guardStorage(ctx, table.Entry, &presented)
	default:
		presented, err = s.presentHive(ctx, t, table, locate)
	}
	presented.Name, presented.Database, presented.Catalog = t.Name, t.Database, t.Catalog
	return presented, err
}

func (s Tables) presentHive(
	ctx context.Context, t *resolved, table *hivetable.Table, locate func() (string, error),
) (metastore.Table, error) {
	presented := table.Table
	root, err := locate()
	if err != nil {
		return presented, err
	}
	isElsewhere := root != hivetable.DataLocation(&table.Table)
	if table.IsIsolated() || isElsewhere {
		presented.Storage = hivetable.Located(table.Storage, root)
	}
	refusal, err := s.whyReadOnly(ctx, t)
	if refusal != "" || !table.IsIsolated() && root != "" && isElsewhere {
		presented.Type = metastore.ExternalTable // which engines do not truncate, and Trino does not write
	}
	if refusal != "" && !s.hasLog(&table.Definition) {
		presented.Storage = readOnly(presented.Storage, refusal)
	}
	return presented, err
}

// rootOf returns a Hive table's directory, ready for use.
func (s Tables) rootOf(ctx context.Context, caller catalog.Caller, table *hivetable.Table) (string, error) {
	if table.IsIsolated() {
		return s.dirs.Open(ctx, caller, table, true)
	}
	root, err := s.sharedRoot(ctx, table)
	if err == nil && root != hivetable.DataLocation(&table.Table) {
		err = s.makeLocalFolder(ctx, root)
	}
	return root, err
}

// readyRootOf is rootOf if that has nothing to do or to refuse, and else "".
func (s Tables) readyRootOf(ctx context.Context, table *hivetable.Table) (string, error) {
	if table.IsIsolated() {
		path, isCurrent, err := s.dirs.Locate(ctx, table)
		if !isCurrent {
			path = ""
		}
		return path, err
	}
	path, err := s.sharedRoot(ctx, table)
	if err != nil && catalog.KindOf(err).IsRefusal() {
		return "", nil
	}
	return path, err
}

// pathOf returns where a Hive table's directory is, whatever is in it.
func (s sharedTables) pathOf(ctx context.Context, table *hivetable.Table) (string, error) {
	if table.IsIsolated() {
		path, _, err := s.dirs.Locate(ctx, table)
		return path, err
	}
	return s.sharedRoot(ctx, table)
}
