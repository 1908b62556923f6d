package delta

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// hiveTypes has the primitives but decimal, and keyTypes those whose text Hive reads as Delta does.
var (
	hiveTypes = map[string]string{
		"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint", "float": "float",
		"double": "double", "boolean": "boolean", "string": "string", "binary": "binary", "date": "date",
		"timestamp": "timestamp", "timestamp_ntz": "timestamp",
	}
	keyTypes = []string{"tinyint", "smallint", "int", "bigint", "boolean", "string", "date", "decimal"}
)

// PlanLinks plans the files that are live in the table's newest version.
func (f *Format) PlanLinks(
	ctx context.Context, _ *files.Store, version format.Version, unpartitioned bool,
) (*format.LinkPlan, error) {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return nil, err
	}
	p, all := &format.LinkPlan{HasSharedFiles: !table.IsIsolated()}, hive.RecordedFiles(ctx, table, "")
	if p.HasSharedFiles {
		root := table.Location()
		p.Folders, all = []string{root}, hive.ListedFiles(ctx, f.storage, root)
		p.Note(hive.SharedFilesNote)
	}
	locations, err := locationsIn("", all)
	if err != nil {
		return nil, err
	}
	log := maps.Clone(locations)
	maps.DeleteFunc(log, func(name, _ string) bool { return !deltalog.InLog(name) })
	state, err := deltalog.Read(ctx, f.storage, log)
	if err != nil {
		return nil, err
	}
	keys := state.Metadata.PartitionColumns
	if unpartitioned && len(keys) > 0 {
		return nil, hive.ErrNeedsKeys
	}
	if err := define(p, state); err != nil {
		return nil, err
	}
	partitions := format.FilesByPartition{}
	for _, key := range slices.Sorted(maps.Keys(state.Files)) {
		if err := link(partitions, state.Files[key], keys, locations); err != nil {
			return nil, err
		}
	}
	p.SetPartitions(partitions)
	return p, nil
}

func link(partitions format.FilesByPartition, live *deltalog.File, keys []string, locations map[string]string) error {
	name, isRelative := live.Name()
	location := name
	if isRelative {
		location = locations[name]
	}
	switch {
	case live.DeletionVector != nil:
		return catalog.Invalidf("the file %s has a deletion vector, and a link would bring those rows back: "+
			"run REORG TABLE … APPLY (PURGE)", name)
	case location == "":
		return catalog.Invalidf("its log names the file %s, which is missing", name)
	case format.WhyUnlinkable(location) != "":
		return catalog.Invalidf("the file %q cannot be linked: %s", name, format.WhyUnlinkable(location))
	}
	var values []string
	for _, key := range keys {
		value, known := live.PartitionValues[key]
		switch {
		case !known:
			return catalog.Invalidf("the file %s has no value for the partition column %s", name, key)
		case value == nil || *value == "": // to Delta, both are NULL
			values = append(values, metastore.NullPartition)
		case format.IsPartitionValue(*value):
			values = append(values, *value)
		default:
			return catalog.Invalidf("no Hive partition can have the value %.60q of %s", *value, key)
		}
	}
	partitions.Add(values, format.DataFile{Location: files.Standard(location)})
	return nil
}

func define(p *format.LinkPlan, state *deltalog.State) error {
	metadata := state.Metadata
	if mode := metadata.Configuration["delta.columnMapping.mode"]; mode != "" && mode != "none" {
		return catalog.Invalidf("it uses column mapping, so its files have other names for its columns, which " +
			"would read NULL")
	}
	isWidening := func(feature string) bool { return strings.HasPrefix(feature, "typeWidening") }
	if slices.ContainsFunc(state.Protocol.Features(), isWidening) {
		return catalog.Invalidf("it uses type widening, so its files may have other types than its columns")
	}
	fields, err := metadata.Columns()
	if err != nil {
		return err
	}
	var columns []metastore.Column
	keys := make([]metastore.Column, len(metadata.PartitionColumns))
	for _, field := range fields {
		column := metastore.Column{Name: strings.ToLower(field.Name)}
		column.Type, err = hiveTypeOf(field.Type, field.Name)
		if err != nil {
			return err
		}
		if comment, _ := field.Metadata["comment"].(string); comment != "" {
			column.Comment = &comment
		}
		kind, _, _ := strings.Cut(column.Type, "(")
		if i := slices.Index(metadata.PartitionColumns, field.Name); i < 0 {
			columns = append(columns, column)
		} else if slices.Contains(keyTypes, kind) {
			keys[i] = column
		} else {
			return catalog.Invalidf("Hive's partitions cannot be trusted to give back the %s of %s", kind, field.Name)
		}
	}
	p.Define(metastore.ParquetSerDe, columns, keys, *cmp.Or(metadata.Description, new("")))
	return nil
}

func hiveTypeOf(t *deltalog.Type, column string) (text string, err error) {
	spell := func(inner *deltalog.Type) (text string) {
		if err == nil {
			text, err = hiveTypeOf(inner, column)
		}
		return text
	}
	t = cmp.Or(t, &deltalog.Type{})
	switch {
	case t.Name == "array":
		text = "array<" + spell(t.Element) + ">"
	case t.Name == "map":
		text = "map<" + spell(t.Key) + "," + spell(t.Value) + ">"
	case t.Name == "struct":
		var parts []string
		for _, field := range t.Fields {
			if !metastore.IsFieldName(field.Name) {
				return "", catalog.Invalidf("the field %q of %s has a name that a Hive type cannot hold",
					field.Name, column)
			}
			parts = append(parts, field.Name+":"+spell(field.Type))
		}
		text = "struct<" + strings.Join(parts, ",") + ">"
	case strings.HasPrefix(t.Name, "decimal("):
		text = strings.ReplaceAll(t.Name, " ", "")
	case hiveTypes[t.Name] != "":
		text = hiveTypes[t.Name]
	default:
		err = catalog.Invalidf("the column %s holds a %.40s, for which Hive tables have no type", column, t.Name)
	}
	return text, err
}
