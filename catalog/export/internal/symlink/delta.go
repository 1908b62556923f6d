package symlink

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// deltaTypes are the primitives but decimal, and deltaKeyTypes those whose text Hive reads as Delta does.
var (
	deltaTypes = map[string]string{
		"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint", "float": "float", "double": "double", "boolean": "boolean",
		"string": "string", "binary": "binary", "date": "date", "timestamp": "timestamp", "timestamp_ntz": "timestamp",
	}
	deltaKeyTypes = []string{"tinyint", "smallint", "int", "bigint", "boolean", "string", "date", "decimal"}
)

func invalid(format string, args ...any) error {
	return catalog.Errorf(catalog.Invalid, format, args...)
}

// planDelta plans the files that are live in a Delta table's newest version.
func planDelta(ctx context.Context, storage *files.Store, table *hivetable.Table, unpartitioned bool) (*Plan, error) {
	p, all := &Plan{IsVersioned: table.IsIsolated()}, recorded(ctx, table, "")
	if root := hivetable.DataLocation(&table.Table); !p.IsVersioned {
		p.Folders, all = []string{root}, listed(ctx, storage, root)
		p.note(sharedNote)
	}
	log, locations := deltalog.Log{}, map[string]string{}
	for f, err := range all {
		if err != nil {
			return nil, err
		} else if locations[f.name] = f.location; deltalog.InLog(f.name) {
			log[f.name] = f.location
		}
	}
	state, err := deltalog.Read(ctx, storage, log)
	if err != nil {
		return nil, err
	}
	keys := state.Metadata.PartitionColumns
	if unpartitioned && len(keys) > 0 {
		return nil, errNeedsKeys
	} else if p.Definition, err = defineDelta(state); err != nil {
		return nil, err
	}
	groups := map[string]*group{}
	if len(keys) == 0 {
		groups[keyOf(nil)] = &group{}
	}
	for _, key := range slices.Sorted(maps.Keys(state.Files)) {
		values, location, err := linkDelta(state.Files[key], keys, locations)
		if err != nil {
			return nil, err
		}
		g := cmp.Or(groups[keyOf(values)], &group{values: values})
		g.files, groups[keyOf(values)] = append(g.files, file{location: location}), g
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		p.groups = append(p.groups, groups[key])
	}
	return p, nil
}

func linkDelta(live *deltalog.File, keys []string, locations map[string]string) (values []string, location string, err error) {
	name, isRelative := live.Name()
	if location = name; isRelative {
		location = locations[name]
	}
	switch {
	case live.DeletionVector != nil:
		return nil, "", invalid("the file %s has a deletion vector, and a link would bring those rows back: run REORG TABLE … APPLY (PURGE)", name)
	case location == "":
		return nil, "", invalid("its log names the file %s, which is missing", name)
	case unlistable(location) != "":
		return nil, "", invalid("the file %q cannot be linked: %s", name, unlistable(location))
	}
	for _, key := range keys {
		value, known := live.PartitionValues[key]
		switch {
		case !known:
			return nil, "", invalid("the file %s has no value for the partition column %s", name, key)
		case value == nil || *value == "": // to Delta, both are NULL
			values = append(values, partition.Null)
		case survives(*value):
			values = append(values, *value)
		default:
			return nil, "", invalid("no Hive partition can have the value %.60q of %s", *value, key)
		}
	}
	return values, files.Standard(location), nil
}

func defineDelta(state *deltalog.State) (definition metastore.Table, err error) {
	metadata := state.Metadata
	if mode := metadata.Configuration["delta.columnMapping.mode"]; mode != "" && mode != "none" {
		return definition, invalid("it uses column mapping, so its files have other names for its columns, which would read NULL")
	} else if slices.ContainsFunc(state.Protocol.Features(), func(feature string) bool { return strings.HasPrefix(feature, "typeWidening") }) {
		return definition, invalid("it uses type widening, so its files may have other types than its columns")
	}
	fields, err := metadata.Columns()
	if err != nil {
		return definition, err
	}
	var columns []metastore.Column
	keys := make([]metastore.Column, len(metadata.PartitionColumns))
	for _, field := range fields {
		column := metastore.Column{Name: strings.ToLower(field.Name)}
		if column.Type, err = hiveTypeOf(field.Type, field.Name); err != nil {
			return definition, err
		}
		if comment, _ := field.Metadata["comment"].(string); comment != "" {
			column.Comment = &comment
		}
		kind, _, _ := strings.Cut(column.Type, "(")
		if i := slices.Index(metadata.PartitionColumns, field.Name); i < 0 {
			columns = append(columns, column)
		} else if keys[i] = column; !slices.Contains(deltaKeyTypes, kind) {
			return definition, invalid("Hive's partitions cannot be trusted to give back the %s of %s", kind, field.Name)
		}
	}
	return newDefinition(parquetSerDe, columns, keys, *cmp.Or(metadata.Description, new(""))), nil
}

func hiveTypeOf(t *deltalog.Type, column string) (_ string, err error) {
	spell := func(inner *deltalog.Type) (text string) {
		if err == nil {
			text, err = hiveTypeOf(inner, column)
		}
		return text
	}
	var text string
	switch t = cmp.Or(t, &deltalog.Type{}); {
	case t.Name == "array":
		text = "array<" + spell(t.Element) + ">"
	case t.Name == "map":
		text = "map<" + spell(t.Key) + "," + spell(t.Value) + ">"
	case t.Name == "struct":
		var parts []string
		for _, field := range t.Fields {
			if !registry.IsFieldName(field.Name) {
				return "", invalid("the field %q of %s has a name that a Hive type cannot hold", field.Name, column)
			}
			parts = append(parts, field.Name+":"+spell(field.Type))
		}
		text = "struct<" + strings.Join(parts, ",") + ">"
	case strings.HasPrefix(t.Name, "decimal("):
		text = strings.ReplaceAll(t.Name, " ", "")
	case deltaTypes[t.Name] != "":
		text = deltaTypes[t.Name]
	default:
		err = invalid("the column %s holds a %.40s, for which Hive tables have no type", column, t.Name)
	}
	return text, err
}
