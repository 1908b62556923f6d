package importing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// maxDefinitionBytes is short of the store's limit on a value, which would fail the whole import.
const maxDefinitionBytes = 3 << 20

func refuse(format string, args ...any) error {
	return catalog.Errorf(catalog.Invalid, format, args...)
}

// hiveID is part of the stored format. A metastore knows a table by its name alone, so that makes the
// id, and two branches that import one table hold one entry.
func hiveID(kind catalog.Kind, name catalog.Name) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, fmt.Appendf(nil, "tarn:import:%s:%s", kind, name.Key())).String()
}

// inspectHive touches no file.
func (in inspection) inspectHive(ctx context.Context, c *candidate) (err error) {
	c.entry = catalog.Entry{ID: hiveID(c.Kind, c.Name), Kind: c.Kind, Name: c.Name, Format: catalog.Hive, IsForeign: c.Kind == catalog.Table}
	switch {
	case len(c.Name) != 2:
		err = refuse("a Hive %s must be directly in a database", c.Kind)
	case c.Function == nil:
		err = in.defineTable(ctx, c)
	case c.Function.Class == "":
		err = refuse("it names no class")
	default:
		c.entry.Definition, err = json.Marshal(c.Function)
	}
	if err == nil {
		err = checkSizes(c)
	}
	if err == nil {
		var marked mark
		marked, err = markOf(&c.entry, c.parts, in.source)
		c.entry.Imported = marked.String()
	}
	if err != nil && catalog.KindOf(err).IsRefusal() {
		c.Problem, c.parts = err.Error(), nil
		return nil
	}
	return err
}

func checkSizes(c *candidate) error {
	size := len(c.entry.Definition)
	for _, value := range c.parts {
		size = max(size, len(value))
	}
	if size > maxDefinitionBytes {
		return refuse("its definition, or that of a partition, has %d bytes, and the limit is %d", size, maxDefinitionBytes)
	}
	return nil
}

func (in inspection) defineTable(ctx context.Context, c *candidate) (err error) {
	definition := hivetable.Definition{Table: *c.Table}
	if err := hive.Normalize(&definition.Table); err != nil {
		return err
	}
	switch {
	case definition.IsView() != (c.Kind == catalog.View) || hive.IcebergKind(c.Table) != "":
		return refuse("its definition is not that of a Hive %s", c.Kind)
	case definition.IsView():
		err = in.checkView(ctx, definition.Table)
	case strings.EqualFold(definition.Parameters["projection.enabled"], "true"):
		return refuse("it uses partition projection, so the source does not list its partitions")
	default:
		err = in.checkLocation("it", hivetable.DataLocation(&definition.Table))
	}
	if err != nil {
		return err
	}
	c.entry.Definition = definition.Encode()
	c.parts, err = in.partsOf(ctx, &definition, c.Partitions)
	return err
}

func (in inspection) checkView(ctx context.Context, view metastore.Table) (err error) {
	if strings.HasPrefix(view.OriginalText, "/* Presto Materialized View") {
		return refuse("materialized views are not supported")
	} else if _, text := hivetable.SQL(&view); text == "" {
		return refuse("the source gives no SQL for it")
	}
	hivetable.RespellDefaultDatabase(&view, func(database string) string {
		if err == nil {
			err = in.checkDefaultDatabase(ctx, database)
		}
		return database
	})
	return err
}

// checkDefaultDatabase minds that sales__dev is sales on dev, unless a database has the whole name.
func (in inspection) checkDefaultDatabase(ctx context.Context, database string) error {
	name := catalog.Name{database}
	if strings.Contains(database, "@") {
		return refuse("its default database %.300s names a revision, which it would read on every branch: create the view instead", database)
	} else if !strings.Contains(database, "__") || in.databases[name.Key()] {
		return nil
	}
	namespace, err := in.before.FindNamespace(ctx, name)
	if err == nil && namespace == nil {
		return refuse("its default database %s would be taken for a revision: import that database too", database)
	}
	return err
}

func (in inspection) checkLocation(subject, location string) error {
	if location == "" {
		return refuse("%s has no location", subject)
	}
	switch err := in.Hive.Directories().CheckLocation(location); {
	case errors.Is(err, files.ErrNotAllowed):
		return refuse("%s %s", subject, outOfReach(location))
	case err != nil:
		return fmt.Errorf("%s has a location that Tarn cannot use: %w", subject, err)
	case in.Hive.Directories().IsOwn(location):
		return refuse("%s is at %s, among the directories that Tarn gives to branches", subject, location)
	}
	return nil
}

// partsOf returns all partitions as they are stored, or refuses the table.
func (in inspection) partsOf(ctx context.Context, definition *hivetable.Definition, partitions []Partition) (hivetable.Edits, error) {
	scheme, parts := definition.Scheme(), make(hivetable.Edits, len(partitions))
	if len(scheme) == 0 && len(partitions) > 0 {
		return nil, refuse("it has partitions, but no partition keys")
	}
	hashes := map[*metastore.Storage]string{}
	for _, p := range partitions {
		key, err := scheme.Key(p.Values)
		if err != nil {
			return nil, fmt.Errorf("Tarn cannot hold its partition %.100q: %w", p.Values, err) //nolint:staticcheck // a name
		}
		subject := "its partition " + scheme.Name(p.Values)
		stored := hivetable.Partition{Storage: hashes[p.Storage], CreateTime: p.CreateTime, LastAccessTime: p.LastAccessTime, Parameters: p.Parameters}
		if parts[hivetable.PartitionSpace+key] != "" {
			return nil, refuse("the source lists %s twice", subject)
		} else if !definition.IsView() {
			stored.Location, err = p.Location, in.checkLocation(subject, p.Location)
		}
		if err == nil && stored.Storage == "" {
			stored.Storage, err = putStorage(parts, definition, *p.Storage)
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
	if err := hive.Normalize(&normal); err != nil {
		return "", fmt.Errorf("in a partition: %w", err)
	}
	parts.PutPartition("", hivetable.Partition{}, normal.Storage)
	defer delete(parts, hivetable.PartitionSpace)
	stored, err := hivetable.DecodePartition(parts[hivetable.PartitionSpace])
	return stored.Storage, err
}
