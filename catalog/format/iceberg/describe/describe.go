// Package describe shows Iceberg tables and views to people. It may import the packages of Iceberg's files,
// catalog/format, catalog/rows and what is below.
package describe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/lru"
)

const outlineCacheBytes = 32 << 20

// Describer is Iceberg's format.Describer.
type Describer struct {
	files *metafile.Store
	// outlines is by metadata location. It is apart from the files' cache, which a search would flush.
	outlines *lru.Cache[string, outline]
	// rowCounts is by the metadata locations of the two versions.
	rowCounts *lru.Cache[[2]string, client.RowCounts]
}

type outline struct {
	comment string
	columns []client.Column
}

func (o outline) size() int {
	const overhead, overheadOfColumn = 300, 64
	size := overhead + len(o.comment)
	for _, column := range o.columns {
		size += overheadOfColumn + len(column.Name) + len(column.Doc)
	}
	return size
}

// New returns the describer of the tables whose metadata is in files.
func New(files *metafile.Store) *Describer {
	return &Describer{
		files: files, outlines: lru.New[string](outlineCacheBytes, outline.size),
		rowCounts: lru.New[[2]string](cachedRowCounts, func(client.RowCounts) int { return 1 }),
	}
}

// Describe reads the metadata file alone.
func (d *Describer) Describe(ctx context.Context, version format.Version) (client.Table, error) {
	file, err := d.files.Of(ctx, version.Entry)
	if err != nil {
		return client.Table{}, err
	}
	described := client.Table{
		MetadataLocation: file.Location, Columns: Columns(file.Schema().Fields), Partitioning: []string{},
		Properties: file.Properties(),
	}
	if view := file.View; view != nil {
		described.FormatVersion, described.Location, described.SQL = view.FormatVersion, view.Location, sqlOf(view)
		return described, nil
	}
	table := file.Table
	described.FormatVersion, described.Location = table.FormatVersion, table.Location
	described.Partitioning = partitioning(table)
	if snapshot := table.CurrentSnapshot(); snapshot != nil {
		described.Snapshot = new(snapshotOf(snapshot))
	}
	return described, nil
}

// Outline includes nested columns.
func (d *Describer) Outline(ctx context.Context, version format.Version) (string, []client.Column, error) {
	location := version.Entry.MetadataLocation
	if known, ok := d.outlines.Get(location); ok {
		return known.comment, known.columns, nil
	}
	file, err := d.files.Parse(ctx, location, version.Entry.Kind == catalog.View)
	if err != nil {
		return "", nil, err
	}
	// Copies keep the cache from holding the file's text.
	found := outline{comment: strings.Clone(file.Properties()["comment"])}
	for _, c := range file.Schema().Columns() {
		column := client.Column{Name: strings.Clone(c.Path), Doc: strings.Clone(c.Field.Doc)}
		found.columns = append(found.columns, column)
	}
	d.outlines.Set(location, found)
	return found.comment, found.columns, nil
}

// Snapshots follows the parents of the current one.
func (d *Describer) Snapshots(ctx context.Context, version format.Version, limit int) (client.SnapshotList, error) {
	list := client.SnapshotList{Snapshots: []client.Snapshot{}}
	file, err := d.files.Of(ctx, version.Entry)
	if err != nil || file.Table == nil {
		return list, err
	}
	unvisited := file.Table.SnapshotsByID()
	for snapshot := file.Table.CurrentSnapshot(); snapshot != nil; snapshot = unvisited[*snapshot.ParentID] {
		delete(unvisited, snapshot.ID)
		list.Total++
		if list.Total <= limit {
			list.Snapshots = append(list.Snapshots, snapshotOf(snapshot))
		}
		if snapshot.ParentID == nil {
			break
		}
	}
	return list, nil
}

func snapshotOf(snapshot *metadata.Snapshot) client.Snapshot {
	total := func(key string) *int64 {
		if count, err := strconv.ParseInt(snapshot.Summary[key], 10, 64); err == nil {
			return &count
		}
		return nil
	}
	return client.Snapshot{
		ID: snapshot.ID, Time: time.UnixMilli(snapshot.TimestampMS).UTC(), Operation: snapshot.Operation(),
		Rows: total("total-records"), DataFiles: total("total-data-files"),
		DeleteFiles: total("total-delete-files"), Bytes: total("total-files-size"),
	}
}

// Columns describes the fields at the top of a schema.
func Columns(fields []*metadata.Field) []client.Column {
	columns := make([]client.Column, len(fields))
	for i, field := range fields {
		columns[i] = column(field.Name, field)
	}
	return columns
}

func column(name string, field *metadata.Field) client.Column {
	return client.Column{Name: name, Type: field.Type.String(), Required: field.Required, Doc: field.Doc}
}

func sqlOf(view *metadata.View) map[string]string {
	texts := map[string]string{}
	for _, representation := range view.CurrentVersion().Representations {
		if representation.Type == "sql" {
			texts[representation.Dialect] = representation.SQL
		}
	}
	return texts
}

func partitioning(table *metadata.Table) []string {
	terms := []string{}
	for _, field := range table.DefaultSpec().Fields {
		if field.Transform != "void" {
			terms = append(terms, term(table, field.Transform, field.SourceID))
		}
	}
	return terms
}

// term spells a transform as SQL does, such as day(ts) or bucket(16, id).
func term(table *metadata.Table, transform string, sourceID int) string {
	name := ""
	for _, column := range table.CurrentSchema().Columns() {
		if column.Field.ID == sourceID {
			name = column.Path
		}
	}
	name = cmp.Or(name, fmt.Sprintf("column %d", sourceID))
	if transform == "identity" {
		return name
	}
	if function, width, ok := strings.Cut(strings.TrimSuffix(transform, "]"), "["); ok {
		return fmt.Sprintf("%s(%s, %s)", function, width, name)
	}
	return fmt.Sprintf("%s(%s)", transform, name)
}

// Partitions adds up a table's live files by partition. A partition's name is its key.
func (d *Describer) Partitions(
	ctx context.Context, version format.Version, guard *fileaccess.Guard, from []byte, limit int,
) ([]client.Partition, []byte, error) {
	page := []client.Partition{}
	file, err := d.files.Of(ctx, version.Entry)
	if err != nil || file.Table == nil {
		return page, nil, err
	}
	file.AllowIn(guard)
	storage := guard.ForReading()
	list, err := manifest.NewWorkspace(storage).List(ctx, file.Table.CurrentSnapshot())
	if err != nil {
		return nil, nil, err
	}
	names, totals := map[manifest.Partition]string{}, map[string]manifest.Totals{}
	err = manifest.EachEntry(ctx, storage, list, func(entry *manifest.Entry) {
		name, known := names[entry.Partition]
		if !known {
			name = entry.Partition.Describe(file.Table)
			names[entry.Partition] = name
		}
		totals[name] = totals[name].With(entry)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		if name < string(from) {
			continue
		}
		if len(page) == limit {
			return page, []byte(name), nil
		}
		page = append(page, client.Partition{Name: name, Files: new(fileCounts(totals[name]))})
	}
	return page, nil, nil
}
