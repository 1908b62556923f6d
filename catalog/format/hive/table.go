package hive

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Get returns a table or view, with its files in place for an engine to read and write.
func (s Tables) Get(
	ctx context.Context, caller catalog.Caller, at Address, withStatistics bool,
) (metastore.Table, error) {
	if source := s.dirs.LinkSource(at.Database, at.Name); source != nil {
		return *source, nil
	}
	t, err := s.open(ctx, caller, at)
	if err != nil {
		return metastore.Table{}, err
	}
	table, err := t.table(ctx)
	if kind := catalog.KindOf(err); kind == catalog.NoSuchTable || kind == catalog.NoSuchNamespace {
		// An engine asks for a name before it writes a new table's files there.
		if err := s.dirs.FreeName(ctx, caller, t.reader, t.name); err != nil {
			return metastore.Table{}, err
		}
	}
	if err != nil {
		return metastore.Table{}, err
	}
	presented, err := s.present(ctx, t, table, func() (string, error) { return s.rootOf(ctx, caller, table) })
	if err == nil && withStatistics {
		presented.Statistics, err = t.statistics(ctx, table, "", nil)
	}
	return presented, err
}

// GetAll returns those of the named tables that exist. It serves listings, so it puts no files in
// place: a table whose directory is not ready comes without a location. With a pattern, it returns
// only those that match, and nil names stand for all.
func (s Tables) GetAll(
	ctx context.Context, caller catalog.Caller, at Address, names []string, pattern string,
) (tables []metastore.Table, err error) {
	database, err := s.openDatabase(ctx, caller, at)
	if err != nil {
		return nil, err
	}
	if _, err := database.requireDatabase(ctx); err != nil {
		return nil, err
	}
	if pattern != "" {
		names, err = database.namesMatching(ctx, pattern, names)
		if err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		t := database.child(name)
		if seen[t.Name] || t.name.Validate() != nil {
			continue
		}
		seen[t.Name] = true
		table, err := t.table(ctx)
		if catalog.KindOf(err) == catalog.NoSuchTable {
			continue
		}
		if err != nil {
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

// namesMatching returns the names in a database that match a pattern and, unless asked is nil, are in it.
func (t *resolved) namesMatching(ctx context.Context, pattern string, asked []string) (names []string, err error) {
	matches, err := partition.Pattern(pattern)
	if err != nil {
		return nil, err
	}
	err = t.eachChild(ctx, matches, (*catalog.Reader).List, func(child *resolved, _ *catalog.Listed) error {
		if asked == nil || includes(asked, child.Name) {
			names = append(names, child.Name)
		}
		return nil
	})
	return names, err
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
	child := *t
	child.Name, child.name = strings.ToLower(name), t.database().Child(name)
	return &child
}

// table returns the table or view that an address names, of any format.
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

// present returns a table as the client is to see it. locate gives a Hive table's directory.
func (s Tables) present(
	ctx context.Context, t *resolved, table *hivetable.Table, locate func() (string, error),
) (presented metastore.Table, err error) {
	presented = table.Table
	switch {
	case table.Entry.Format == metafile.FormatName:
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
		var root string
		root, err = locate()
		if err == nil {
			presented, err = s.presentHive(t, table, root)
		}
	}
	presented.Name, presented.Database, presented.Catalog = t.Name, t.Database, t.Catalog
	return presented, err
}

func (s Tables) presentHive(t *resolved, table *hivetable.Table, root string) (metastore.Table, error) {
	presented := table.Table
	isElsewhere := root != table.Location()
	if table.IsIsolated() || isElsewhere {
		presented.Storage = hivetable.Located(table.Storage, root)
	}
	refusal, err := t.whyReadOnly()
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
	if err == nil && root != table.Location() {
		err = s.makeLocalFolder(ctx, root)
	}
	return root, err
}

// readyRootOf is rootOf if that has nothing to do or to refuse, and else "".
func (s Tables) readyRootOf(ctx context.Context, table *hivetable.Table) (string, error) {
	if table.IsIsolated() {
		path, current, err := s.dirs.Locate(ctx, table)
		if current == nil {
			path = ""
		}
		return path, err
	}
	path, err := s.sharedRoot(ctx, table)
	if err != nil {
		return "", workdir.IgnoreRefusal(err)
	}
	return path, nil
}

// pathOf returns where a Hive table's directory is, whatever is in it.
func (s *core) pathOf(ctx context.Context, table *hivetable.Table) (string, error) {
	if table.IsIsolated() {
		path, _, err := s.dirs.Locate(ctx, table)
		return path, err
	}
	return s.sharedRoot(ctx, table)
}

// Summary is what a listing says of a table or view.
type Summary struct {
	Database string `thrift:"1,required"`
	Name     string `thrift:"2,required"`
	Type     string `thrift:"3,required"`
	Comment  string `thrift:"4"`
	Catalog  string `thrift:"5"`
}

// Names returns the names in a database that match a pattern, which is in at.Name. A database
// that does not exist has none.
func (s Tables) Names(ctx context.Context, caller catalog.Caller, at Address) (names []string, err error) {
	err = s.each(ctx, caller, at, (*catalog.Reader).List, func(t *resolved, _ *catalog.Listed) error {
		names = append(names, t.Name)
		return nil
	})
	return names, err
}

// Summaries is Names with more to it, for the given types or else for all. It reads no files.
func (s Tables) Summaries(
	ctx context.Context, caller catalog.Caller, at Address, types ...string,
) (summaries []Summary, err error) {
	err = s.each(ctx, caller, at, (*catalog.Reader).List, func(t *resolved, listed *catalog.Listed) error {
		table, err := t.outline(ctx, listed)
		if err == nil && (len(types) == 0 || slices.Contains(types, table.Type)) {
			comment := table.Parameters[commentProperty]
			summaries = append(summaries, Summary{t.Database, t.Name, table.Type, comment, t.Catalog})
		}
		return err
	})
	return summaries, err
}

// Search is Summaries for each database that matches the pattern in at.Database.
func (s Tables) Search(ctx context.Context, caller catalog.Caller, at Address, types ...string) ([]Summary, error) {
	return inDatabases(ctx, s.core, caller, at, func(at Address) ([]Summary, error) {
		return s.Summaries(ctx, caller, at, types...)
	})
}

// outline returns a Hive table's definition, or what is known of an Iceberg one without its file.
func (t *resolved) outline(ctx context.Context, listed *catalog.Listed) (metastore.Table, error) {
	if !listed.HasDefinition {
		return icebergStub(listed.Kind), nil
	}
	table, err := t.table(ctx)
	if err != nil {
		return metastore.Table{}, err
	}
	return table.Table, nil
}

// Filter returns the names of a database's tables that pass a filter.
func (s Tables) Filter(
	ctx context.Context, caller catalog.Caller, at Address, filter string,
) (names []string, err error) {
	passes, err := partition.TableFilter(filter)
	if err != nil {
		return nil, err
	}
	err = s.each(ctx, caller, at.With(""), (*catalog.Reader).List, func(t *resolved, listed *catalog.Listed) error {
		table, err := t.outline(ctx, listed)
		isWhole := listed.HasDefinition
		lookUp := func(field string) (string, bool) {
			if value, ok := fieldOf(&table, t.Name, field); ok || isWhole {
				return value, ok
			}
			var stored *hivetable.Table
			stored, err = t.table(ctx)
			if err == nil {
				table, err = s.presentIceberg(ctx, stored)
			}
			isWhole = true
			return fieldOf(&table, t.Name, field)
		}
		if err == nil && passes(lookUp) {
			names = append(names, t.Name)
		}
		return err
	})
	return names, err
}

func fieldOf(table *metastore.Table, name, field string) (value string, ok bool) {
	field = strings.TrimPrefix(field, "hive_filter_field_")
	switch field {
	case "owner__":
		return table.Owner, table.Owner != ""
	case "last_access__":
		return strconv.Itoa(int(table.LastAccessTime)), true
	case "tableName__":
		return name, true
	case "tableType__":
		return table.Type, true
	}
	value, ok = table.Parameters[strings.TrimPrefix(field, "params__")]
	return value, ok
}

// each visits what a listing of a database yields, if its name matches the pattern in at.Name.
func (s *core) each(ctx context.Context, caller catalog.Caller, at Address, list lister, visit visitor) error {
	matches, err := partition.Pattern(at.Name)
	if err != nil {
		return err
	}
	database, err := s.openDatabase(ctx, caller, at)
	if err != nil {
		return err
	}
	return database.eachChild(ctx, matches, list, visit)
}

func (t *resolved) eachChild(ctx context.Context, matches func(string) bool, list lister, visit visitor) error {
	if !t.reader.CanRead(catalog.Namespace, t.name) { // default is listed for everyone
		return nil
	}
	if namespace, err := t.reader.FindNamespace(ctx, t.name); namespace == nil {
		return err
	}
	for listed, err := range list(t.reader, ctx, catalog.Scope{Namespace: t.name}) {
		if err == nil && matches(strings.ToLower(listed.Name.Last())) {
			err = visit(t.child(listed.Name.Last()), listed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type visitor func(*resolved, *catalog.Listed) error

type lister func(*catalog.Reader, context.Context, catalog.Scope) iter.Seq2[*catalog.Listed, error]
