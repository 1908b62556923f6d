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
	"github.com/tarn-catalog/tarn/storage/metastore"
)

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
	err = s.eachTable(ctx, caller, at, func(t *resolved, _ *catalog.Listed) error {
		names = append(names, t.Name)
		return nil
	})
	return names, err
}

// Summaries is TableNames with more to it, for the given types or else for all. It reads no files.
func (s Tables) Summaries(ctx context.Context, caller catalog.Caller, at Address, types ...string) (summaries []Summary, err error) {
	err = s.eachTable(ctx, caller, at, func(t *resolved, listed *catalog.Listed) error {
		table, err := t.sketch(ctx, listed)
		if err == nil && (len(types) == 0 || slices.Contains(types, table.Type)) {
			summaries = append(summaries, Summary{t.Database, t.Name, table.Type, table.Parameters[commentProperty], t.Catalog})
		}
		return err
	})
	return summaries, err
}

// sketch returns a Hive table's definition, or what is known of an Iceberg one without its file.
func (t *resolved) sketch(ctx context.Context, listed *catalog.Listed) (metastore.Table, error) {
	if !listed.HasDefinition {
		return sketchIceberg(listed.Kind), nil
	}
	table, err := t.table(ctx)
	if err != nil {
		return metastore.Table{}, err
	}
	return table.Table, nil
}

// Filter returns the names of a database's tables that pass a filter.
func (s Tables) Filter(ctx context.Context, caller catalog.Caller, at Address, filter string) (names []string, err error) {
	passes, err := partition.TableFilter(filter)
	if err != nil {
		return nil, err
	}
	err = s.eachTable(ctx, caller, at.With(""), func(t *resolved, listed *catalog.Listed) error {
		table, err := t.sketch(ctx, listed)
		whole := listed.HasDefinition
		if err == nil && passes(func(field string) (string, bool) {
			if value, ok := fieldOf(&table, t.Name, field); ok || whole {
				return value, ok
			}
			var stored *hivetable.Table
			if stored, err = t.table(ctx); err == nil {
				table, err = s.presentIceberg(ctx, stored)
			}
			whole = true
			return fieldOf(&table, t.Name, field)
		}) {
			names = append(names, t.Name)
		}
		return err
	})
	return names, err
}

func fieldOf(table *metastore.Table, name, field string) (value string, ok bool) {
	switch field = strings.TrimPrefix(field, "hive_filter_field_"); field {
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

func (s Tables) eachTable(ctx context.Context, caller catalog.Caller, at Address, visit func(*resolved, *catalog.Listed) error) error {
	return s.each(ctx, caller, at, (*catalog.Reader).List, visit)
}

// each visits what a listing of a database yields, if its name matches the pattern in at.Name.
func (s *core) each(ctx context.Context, caller catalog.Caller, at Address, list lister, visit func(*resolved, *catalog.Listed) error) error {
	matches, err := partition.Pattern(at.Name)
	if err != nil {
		return err
	}
	database, err := s.openDatabase(ctx, caller, at)
	if err != nil || !database.reader.CanRead(catalog.Namespace, database.name) { // default is listed for everyone
		return err
	}
	if namespace, err := database.reader.FindNamespace(ctx, database.name); namespace == nil {
		return err
	}
	for listed, err := range list(database.reader, ctx, catalog.Scope{Namespace: database.name}) {
		if err == nil && matches(strings.ToLower(listed.Name.Last())) {
			err = visit(database.child(listed.Name.Last()), listed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type lister func(*catalog.Reader, context.Context, catalog.Scope) iter.Seq2[*catalog.Listed, error]
