// Package linkplan plans the symlink table that shows an Iceberg snapshot to Hive's readers. It may import
// catalog/format, Iceberg's other subpackages and what is below.
package linkplan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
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

type planner struct {
	format.LinkPlan
	table  *metadata.Table
	reader *datafile.Table
	// keyIDs are the columns that became partition keys, and values has theirs in each partition.
	keyIDs []int
	values map[manifest.Partition][]string
}

// New plans the current snapshot of a table. The caller closes the plan.
func New(ctx context.Context, storage *files.Store, file *metafile.File, unpartitioned bool) (*format.LinkPlan, error) {
	table := file.Table
	var entries []*manifest.Entry
	workspace := manifest.NewWorkspace(storage)
	list, err := workspace.List(ctx, table.CurrentSnapshot())
	if err == nil {
		entries, err = workspace.Entries(ctx, list)
	}
	if errors.Is(err, manifest.ErrUnreadable) {
		return nil, catalog.Invalidf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	isDeletes := func(e *manifest.Entry) bool { return e.Content != manifest.Data }
	deletes := manifest.IndexOf(table, isDeletes, entries)
	data := slices.DeleteFunc(entries, isDeletes)
	serde, err := serdeOf(table, data)
	if err != nil {
		return nil, err
	}
	p := &planner{table: table, values: map[manifest.Partition][]string{}}
	if err := p.checkTypes(); err != nil {
		return nil, err
	}
	for _, entry := range data {
		p.values[entry.Partition] = nil
	}
	if !unpartitioned {
		p.chooseKeys(serde == metastore.ORCSerDe)
	}
	p.Remedy = "Export with --materialize, which rewrites those files, or use `tarn export iceberg`"
	if serde == metastore.ORCSerDe {
		p.Remedy = "Tarn cannot rewrite ORC files: use `tarn export iceberg`"
		if err := p.checkORCPartitions(ctx, storage, data); err != nil {
			return nil, err
		}
	}

	var columns []metastore.Column
	keys := make([]metastore.Column, len(p.keyIDs))
	for i, column := range table.CurrentSchema().HiveColumns(asStored) {
		if key := slices.Index(p.keyIDs, table.CurrentSchema().Fields[i].ID); key >= 0 {
			keys[key] = column
		} else {
			columns = append(columns, column)
		}
	}
	p.Define(serde, columns, keys, table.Properties["comment"])
	p.group(data, deletes)
	p.reader = datafile.Open(ctx, storage, file)
	p.Folders, p.Reading, p.Close = []string{table.Location}, p.reading(), p.reader.Close
	return &p.LinkPlan, nil
}

func serdeOf(table *metadata.Table, data []*manifest.Entry) (string, error) {
	formats := map[manifest.Format]bool{}
	for _, entry := range data {
		formats[entry.Format] = true
		if entry.IsEncrypted {
			return "", catalog.Invalidf("its files are encrypted, such as %s", entry.Path)
		}
	}
	switch {
	case len(formats) == 1 && formats[manifest.ORC],
		len(formats) == 0 && strings.EqualFold(table.Properties["write.format.default"], "orc"):
		return metastore.ORCSerDe, nil
	case len(formats) == 1 && formats[manifest.Parquet], len(formats) == 0:
		return metastore.ParquetSerDe, nil
	}
	return "", catalog.Invalidf("it has files in %s, and a symlink table's are all Parquet or all ORC: "+
		"use `tarn export iceberg`", slices.Sorted(maps.Keys(formats)))
}

func (p *planner) checkTypes() error {
	for _, column := range p.table.CurrentSchema().Columns() {
		switch name := column.Field.Type.Primitive; {
		case column.ParentID >= 0 && !metastore.IsFieldName(column.Field.Name):
			return catalog.Invalidf("the nested field %q has a name that a Hive type cannot hold", column.Path)
		case name == "variant":
			return catalog.Invalidf("the column %s is a variant, for which Hive tables have no type", column.Path)
		case name == "time":
			p.Note("The time %s is a bigint of microseconds since midnight.", column.Path)
		case name == "uuid":
			p.Note("The uuid %s is 16 bytes of binary.", column.Path)
		}
	}
	return nil
}

// group sorts the data files into partitions, each with the delete files that apply to it.
func (p *planner) group(data []*manifest.Entry, deletes *manifest.Index) {
	partitions := format.FilesByPartition{}
	for _, entry := range data {
		file := format.DataFile{Location: files.Standard(entry.Path), Rows: fileRows{p, entry, deletes.Applying(entry)}}
		if p.readsPartitionFromFiles(p.table.Spec(int(entry.Partition.SpecID))) {
			file.PartitionDigest = format.Digest(fmt.Appendf(nil, "%s\x00%v", file.Location, entry.Partition))
		}
		partitions.Add(p.values[entry.Partition], file)
	}
	p.SetPartitions(partitions)
}

// readsPartitionFromFiles reports whether a spec has an identity column that is no partition key.
func (p *planner) readsPartitionFromFiles(spec *metadata.Spec) bool {
	return spec != nil && slices.ContainsFunc(spec.Fields, func(field metadata.PartitionField) bool {
		return field.Transform == "identity" && !slices.Contains(p.keyIDs, field.SourceID)
	})
}

// reading is a digest of all that decides which rows a data file holds.
func (p *planner) reading() string {
	text := fmt.Appendf(nil, "%d %v %q", format.LinkRules, p.keyIDs, p.table.Properties[datatype.NameMappingProperty])
	for _, c := range p.table.CurrentSchema().Columns() {
		text = fmt.Appendf(text, " %d %d %q %d %s %q",
			c.Field.ID, c.ParentID, c.Field.Name, c.Field.Type.Kind, c.Field.Type.Primitive, c.Field.InitialDefault)
	}
	return format.Digest(text)
}

// fileRows is the format.FileRows of a data file, with the delete files that apply to it.
type fileRows struct {
	plan    *planner
	entry   *manifest.Entry
	deletes []*manifest.Entry
}

func (f fileRows) WriteIdentity(to io.Writer) {
	_, _ = fmt.Fprintf(to, "%v\x00", f.entry.Partition)
	for _, deletes := range f.deletes {
		_, _ = fmt.Fprintf(to, "%s\x00%d\x00", deletes.Path, deletes.Offset)
	}
}

func (f fileRows) HasDeletes() bool { return len(f.deletes) > 0 }

func (f fileRows) Misread(ctx context.Context) (string, error) {
	return f.plan.reader.Misread(ctx, f.entry, f.plan.keyIDs)
}

func (f fileRows) Rewrite(ctx context.Context, emit func(parquet []byte) error) (bool, error) {
	rows, err := f.plan.reader.Rewrite(ctx, f.entry, f.deletes, emit)
	return rows == f.entry.Rows, err
}
