package symlink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// asStored holds the Iceberg types that Hive lacks, and the type under which it reads their bytes.
var asStored = map[string]string{"time": "bigint", "uuid": "binary"}

// PlanIceberg plans the current snapshot of an Iceberg table. The caller closes the plan.
func PlanIceberg(ctx context.Context, storage *files.Store, metadataFile *metafile.File, unpartitioned bool) (*Plan, error) {
	table := metadataFile.Table
	entries, err := liveFiles(ctx, storage, table)
	if err != nil {
		return nil, err
	}
	deletes := manifest.IndexOf(table, func(e *manifest.Entry) bool { return e.Content != manifest.Data }, entries)
	data := slices.DeleteFunc(entries, func(e *manifest.Entry) bool { return e.Content != manifest.Data })
	serde, err := serdeOf(table, data)
	if err != nil {
		return nil, err
	}
	p := &Plan{Folders: []string{table.Location}, IsVersioned: true}
	if err := p.checkTypes(table.CurrentSchema()); err != nil {
		return nil, err
	}
	partitions := map[manifest.Partition][]string{}
	for _, entry := range data {
		partitions[entry.Partition] = nil
	}
	if !unpartitioned {
		p.chooseKeys(table, partitions, serde == orcSerDe)
	}
	if serde == orcSerDe {
		if err := p.checkORCPartitions(ctx, storage, table, data); err != nil {
			return nil, err
		}
	}
	p.group(table, data, partitions, deletes)

	var columns []metastore.Column
	keys := make([]metastore.Column, len(p.keyIDs))
	for i, column := range hivetable.ColumnsOf(table.CurrentSchema(), asStored) {
		if key := slices.Index(p.keyIDs, table.CurrentSchema().Fields[i].ID); key >= 0 {
			keys[key] = column
		} else {
			columns = append(columns, column)
		}
	}
	p.Definition = newDefinition(serde, columns, keys, table.Properties["comment"])
	p.reading, p.data = readingOf(table, p.keyIDs), datafile.Open(ctx, storage, metadataFile)
	return p, nil
}

func liveFiles(ctx context.Context, storage *files.Store, table *metadata.Table) (entries []*manifest.Entry, err error) {
	workspace := manifest.NewWorkspace(storage)
	list, err := workspace.List(ctx, table.CurrentSnapshot())
	if err == nil {
		entries, err = workspace.Entries(ctx, list)
	}
	if errors.Is(err, manifest.ErrUnreadable) {
		return nil, invalid("%w", err)
	}
	return entries, err
}

func serdeOf(table *metadata.Table, data []*manifest.Entry) (string, error) {
	formats := map[manifest.Format]bool{}
	for _, entry := range data {
		if formats[entry.Format] = true; entry.IsEncrypted {
			return "", invalid("its files are encrypted, such as %s", entry.Path)
		}
	}
	switch {
	case len(formats) == 1 && formats[manifest.ORC], len(formats) == 0 && strings.EqualFold(table.Properties["write.format.default"], "orc"):
		return orcSerDe, nil
	case len(formats) == 1 && formats[manifest.Parquet], len(formats) == 0:
		return parquetSerDe, nil
	}
	return "", invalid("it has files in %s, and a symlink table's are all Parquet or all ORC: use `tarn export iceberg`",
		slices.Sorted(maps.Keys(formats)))
}

func (p *Plan) checkTypes(schema *metadata.Schema) error {
	for _, column := range schema.Columns() {
		switch name := column.Field.Type.Primitive; {
		case column.ParentID >= 0 && !registry.IsFieldName(column.Field.Name):
			return invalid("the nested field %q has a name that a Hive type cannot hold", column.Path)
		case name == "variant":
			return invalid("the column %s is a variant, for which Hive tables have no type", column.Path)
		case name == "time":
			p.note("The time %s is a bigint of microseconds since midnight.", column.Path)
		case name == "uuid":
			p.note("The uuid %s is 16 bytes of binary.", column.Path)
		}
	}
	return nil
}

// group sorts the data files into partitions, each with the delete files that apply to it.
func (p *Plan) group(
	table *metadata.Table, data []*manifest.Entry, partitions map[manifest.Partition][]string, deletes *manifest.Index,
) {
	byValues, byPartition := map[string]*group{}, map[manifest.Partition]*group{}
	if len(p.keyIDs) == 0 {
		byValues[keyOf(nil)] = &group{}
	}
	for partition, values := range partitions {
		if byValues[keyOf(values)] == nil {
			byValues[keyOf(values)] = &group{values: values}
		}
		byPartition[partition] = byValues[keyOf(values)]
	}
	for _, entry := range data {
		f := file{location: files.Standard(entry.Path), entry: entry, deletes: deletes.Applying(entry)}
		if p.readsPartitionFromFiles(table.Spec(int(entry.Partition.SpecID))) {
			f.partitionClaim = Digest(fmt.Appendf(nil, "%s\x00%v", f.location, entry.Partition))
		}
		g := byPartition[entry.Partition]
		g.files = append(g.files, f)
	}
	for _, key := range slices.Sorted(maps.Keys(byValues)) {
		p.groups = append(p.groups, byValues[key])
	}
}

// readsPartitionFromFiles reports whether a spec has an identity column that is no partition key.
func (p *Plan) readsPartitionFromFiles(spec *metadata.Spec) bool {
	return spec != nil && slices.ContainsFunc(spec.Fields, func(field metadata.PartitionField) bool {
		return field.Transform == "identity" && !slices.Contains(p.keyIDs, field.SourceID)
	})
}

func keyOf(values []string) string { return strings.Join(values, "\x00") }

// Rules numbers the way in which Iceberg's files are read and judged. An export takes over nothing that was found
// under another number.
const Rules = 3

// readingOf is a digest of all that decides which rows a data file holds.
func readingOf(table *metadata.Table, keyIDs []int) string {
	text := fmt.Appendf(nil, "%d %v %q", Rules, keyIDs, table.Properties[datatype.NameMappingProperty])
	for _, c := range table.CurrentSchema().Columns() {
		text = fmt.Appendf(text, " %d %d %q %d %s %q", c.Field.ID, c.ParentID, c.Field.Name, c.Field.Type.Kind, c.Field.Type.Primitive, c.Field.InitialDefault)
	}
	return Digest(text)
}
