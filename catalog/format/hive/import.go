package hive

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// maxDefinitionBytes is short of the store's limit on a value, which would fail the whole import.
const maxDefinitionBytes = 3 << 20

// foreignEntry is a table, view or function of another metastore.
type foreignEntry struct {
	service *Service
	given   client.ImportEntry
	// Either function is set, or table with the storages of its partitions.
	function *metastore.Function
	table    *metastore.Table
	storages []*metastore.Storage
	// Inspect sets the rest.
	in format.Import
	format.Inspected
}

// DecodeImport decodes a definition and its partitions.
func (f *Format) DecodeImport(given client.ImportEntry) (_ format.Foreign, err error) {
	if given.Format != hivetable.FormatName {
		return nil, nil
	}
	e := &foreignEntry{service: f.service, given: given, storages: make([]*metastore.Storage, len(given.Storages))}
	if catalog.Kind(given.Kind) == catalog.Function {
		e.function, err = decodeObject[metastore.Function]("definition", given.Definition)
		return e, err
	}
	e.table, err = decodeObject[metastore.Table]("definition", given.Definition)
	for i := 0; i < len(e.storages) && err == nil; i++ {
		e.storages[i], err = decodeObject[metastore.Storage]("storages", given.Storages[i])
	}
	if err != nil {
		return nil, err
	}
	for i, p := range given.Partitions {
		if p.Storage < 0 || p.Storage >= len(e.storages) {
			return nil, fmt.Errorf("partition %d has the storage %d, and there are %d", i, p.Storage, len(e.storages))
		}
	}
	e.IsPartitioned, e.Partitions = len(e.table.PartitionKeys) > 0, len(given.Partitions)
	return e, nil
}

func decodeObject[T any](field string, data json.RawMessage) (*T, error) {
	if len(data) == 0 {
		return nil, fmt.Errorf("%q is missing", field)
	}
	object, decoder := new(T), json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(object); err != nil {
		return nil, fmt.Errorf("%q: %w", field, err)
	}
	return object, nil
}

// Inspect touches no file.
func (e *foreignEntry) Inspect(ctx context.Context, in format.Import) (format.Inspected, error) {
	kind, name := catalog.Kind(e.given.Kind), catalog.Name(e.given.Path)
	// The id is part of the stored format. A metastore knows a table by its name alone, so that makes the id, and two
	// branches that import one table hold one entry.
	id := uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "tarn:import:%s:%s", kind, name.Key())).String()
	e.Entry = catalog.Entry{
		ID: id, Kind: kind, Name: name, Format: hivetable.FormatName, IsForeign: kind == catalog.Table,
	}
	e.in, e.HasIDByName = in, true
	err := e.define(ctx)
	if workdir.IsRefusal(err) {
		e.Problem, e.Parts, err = err.Error(), nil, nil
	}
	return e.Inspected, err
}

func (e *foreignEntry) define(ctx context.Context) (err error) {
	switch {
	case len(e.Entry.Name) != 2:
		err = catalog.Invalidf("a Hive %s must be directly in a database", e.Entry.Kind)
	case e.function == nil:
		err = e.defineTable(ctx)
	case e.function.Class == "":
		err = catalog.Invalidf("it names no class")
	default:
		e.Entry.Definition, err = json.Marshal(e.function)
	}
	if err != nil {
		return err
	}
	size := len(e.Entry.Definition)
	for _, value := range e.Parts {
		size = max(size, len(value))
	}
	if size > maxDefinitionBytes {
		return catalog.Invalidf("its definition, or that of a partition, has %d bytes, and the limit is %d",
			size, maxDefinitionBytes)
	}
	found, err := fingerprintOf(&e.Entry, e.Parts, e.in.Source)
	e.Entry.Imported = found.String()
	return err
}

func (e *foreignEntry) defineTable(ctx context.Context) (err error) {
	definition := hivetable.Definition{Table: *e.table}
	if err := Normalize(&definition.Table); err != nil {
		return err
	}
	switch {
	case definition.IsView() != (e.Entry.Kind == catalog.View) || IcebergKind(e.table) != "":
		return catalog.Invalidf("its definition is not that of a Hive %s", e.Entry.Kind)
	case definition.IsView():
		err = e.checkView(ctx, definition.Table)
	case strings.EqualFold(definition.Parameters["projection.enabled"], "true"):
		return catalog.Invalidf("it uses partition projection, so the source does not list its partitions")
	default:
		err = e.checkLocation("it", hivetable.DataLocation(&definition.Table))
	}
	if err != nil {
		return err
	}
	e.Entry.Definition = definition.Encode()
	e.Parts, err = e.partsOf(ctx, &definition)
	return err
}

func (e *foreignEntry) checkView(ctx context.Context, view metastore.Table) (err error) {
	if strings.HasPrefix(view.OriginalText, "/* Presto Materialized View") {
		return catalog.Invalidf("materialized views are not supported")
	}
	if _, text := hivetable.SQL(&view); text == "" {
		return catalog.Invalidf("the source gives no SQL for it")
	}
	hivetable.RespellDefaultDatabase(&view, func(database string) string {
		if err == nil {
			err = e.checkDefaultDatabase(ctx, database)
		}
		return database
	})
	return err
}

// checkDefaultDatabase minds that sales__dev is sales on dev, unless a database has the whole name.
func (e *foreignEntry) checkDefaultDatabase(ctx context.Context, database string) error {
	name := catalog.Name{database}
	if strings.Contains(database, "@") {
		return catalog.Invalidf("its default database %.300s names a revision, which it would read on every branch: "+
			"create the view instead", database)
	}
	if !strings.Contains(database, "__") || e.in.Databases[name.Key()] {
		return nil
	}
	namespace, err := e.in.Before.FindNamespace(ctx, name)
	if err == nil && namespace == nil {
		return catalog.Invalidf("its default database %s would be taken for a revision: import that database too",
			database)
	}
	return err
}

func (e *foreignEntry) checkLocation(subject, location string) error {
	if location == "" {
		return catalog.Invalidf("%s has no location", subject)
	}
	switch err := e.service.dirs.CheckLocation(location); {
	case errors.Is(err, files.ErrNotAllowed):
		return catalog.Invalidf("%s %s", subject, format.OutOfReach(location))
	case err != nil:
		return fmt.Errorf("%s has a location that Tarn cannot use: %w", subject, err)
	case e.service.dirs.IsOwn(location):
		return catalog.Invalidf("%s is at %s, among the directories that Tarn gives to branches", subject, location)
	}
	return nil
}

// partsOf returns all partitions as they are stored, or refuses the table.
func (e *foreignEntry) partsOf(ctx context.Context, definition *hivetable.Definition) (hivetable.Edits, error) {
	partitions := e.given.Partitions
	scheme, parts := definition.Scheme(), make(hivetable.Edits, len(partitions))
	if len(scheme) == 0 && len(partitions) > 0 {
		return nil, catalog.Invalidf("it has partitions, but no partition keys")
	}
	hashes := make([]string, len(e.storages))
	for _, p := range partitions {
		key, err := scheme.Key(p.Values)
		if err != nil {
			//nolint:staticcheck // Tarn is a name
			return nil, fmt.Errorf("Tarn cannot hold its partition %.100q: %w", p.Values, err)
		}
		subject := "its partition " + scheme.Name(p.Values)
		stored := hivetable.Partition{
			Storage: hashes[p.Storage], CreateTime: p.Created, LastAccessTime: p.Accessed, Parameters: p.Parameters,
		}
		if parts[hivetable.PartitionSpace+key] != "" {
			return nil, catalog.Invalidf("the source lists %s twice", subject)
		}
		if !definition.IsView() {
			stored.Location, err = p.Location, e.checkLocation(subject, p.Location)
		}
		if err == nil && stored.Storage == "" {
			stored.Storage, err = putStorage(parts, definition, *e.storages[p.Storage])
			hashes[p.Storage] = stored.Storage
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		value, _ := json.Marshal(stored) // strings and integers cannot fail
		parts[hivetable.PartitionSpace+key] = string(value)
	}
	return parts, nil
}

// putStorage returns the hash of a storage. Working that out once for all partitions that share it
// keeps a wide table's import from costing columns times partitions.
func putStorage(parts hivetable.Edits, table *hivetable.Definition, storage metastore.Storage) (string, error) {
	// Glue lets a partition leave these out.
	if len(storage.Columns) == 0 && storage.InputFormat == "" && storage.SerDe.Library == "" {
		storage = table.Storage
	} else if len(storage.Columns) == 0 {
		storage.Columns = table.Storage.Columns
	}
	normal := metastore.Table{Storage: storage}
	if err := Normalize(&normal); err != nil {
		return "", fmt.Errorf("in a partition: %w", err)
	}
	parts.PutPartition("", hivetable.Partition{}, normal.Storage)
	defer delete(parts, hivetable.PartitionSpace)
	stored, err := hivetable.DecodePartition(parts[hivetable.PartitionSpace])
	return stored.Storage, err
}
