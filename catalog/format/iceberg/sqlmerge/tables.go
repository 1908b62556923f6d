package sqlmerge

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

// The indexes of rows.InTarget and rows.InBase.
const (
	targetVersion = 0
	baseVersion   = 2
)

const firstPartitionID = 1000

// highestFormat is the last that Trino 476 reads. Files of format 3 that checkSupported admits read alike in it.
const highestFormat = 2

func versionName(version int) string { return fmt.Sprint("version_", version) }

// newTable returns an empty table without partitions, which keeps its files on the branch.
func (m *merge) newTable(name string, fields []*datatype.Field) *metadata.Table {
	schema := &metadata.Schema{Fields: fields}
	return &metadata.Table{
		FormatVersion: highestFormat, UUID: uuid.NewString(), Location: m.branch.Folder() + "/" + name,
		LastUpdatedMS: time.Now().UnixMilli(), LastColumnID: schema.HighestFieldID(), LastPartitionID: firstPartitionID,
		Schemas: []*metadata.Schema{schema}, Specs: []*metadata.Spec{{}}, SortOrders: []*metadata.SortOrder{{}},
		Properties: map[string]string{"write.format.default": "parquet"}, Refs: map[string]metadata.Ref{},
	}
}

// column is one that a working table has beside the table's own. Its type may be a list of some primitive.
type column struct {
	name, primitive string
	isList          bool
}

// fieldsOf gives columns ids that the table's own do not have.
func (m *merge) fieldsOf(columns []column) (fields []*datatype.Field) {
	last := (&metadata.Schema{Fields: m.Delta.Fields}).HighestFieldID()
	for i, c := range columns {
		t := &datatype.Type{Primitive: c.primitive}
		if c.isList {
			element := &datatype.Field{ID: last + len(columns) + i + 1, Name: "element", Type: t}
			t = &datatype.Type{Kind: datatype.List, Fields: []*datatype.Field{element}}
		}
		fields = append(fields, &datatype.Field{ID: last + i + 1, Name: c.name, Type: t})
	}
	return fields
}

// withValues returns the fields of a working table that has some columns, and then a row.
func (m *merge) withValues(columns []column) []*datatype.Field {
	return append(m.fieldsOf(columns), anonymous(m.Delta.Fields, m.Delta.Fields, datatype.Struct)...)
}

// anonymous returns optional copies of a version's fields, with the names that SQL has for the compared ones.
func anonymous(own, compared []*datatype.Field, parent datatype.Kind) (fields []*datatype.Field) {
	for i, field := range own {
		t := &datatype.Type{Kind: field.Type.Kind, Primitive: field.Type.Primitive}
		t.Fields = anonymous(field.Type.Fields, compared[i].Type.Fields, t.Kind)
		copied := &datatype.Field{ID: field.ID, Name: field.Name, Type: t, Required: parent == datatype.Map && i == 0}
		if parent == datatype.Struct {
			copied.Name = nameOf(compared[i])
		}
		fields = append(fields, copied)
	}
	return fields
}

// fill adds a table to the branch, and has Trino insert the rows of a query.
func (m *merge) fill(ctx context.Context, share float64, name string, table *metadata.Table, query string) error {
	if err := m.branch.Add(ctx, name, table); err != nil {
		return err
	}
	_, err := m.run(ctx, share, "INSERT INTO "+m.table(name)+"\n"+query)
	return err
}

// filesOf returns the data files that Trino has put into a table, and a workspace that reads their manifests.
func (m *merge) filesOf(ctx context.Context, name string) ([]*manifest.Entry, *manifest.Workspace, error) {
	file, err := m.branch.Load(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	workspace := manifest.NewWorkspace(m.within(m.branch.Folder()))
	list, err := workspace.List(ctx, file.Table.CurrentSnapshot())
	if err != nil {
		return nil, nil, err
	}
	entries, err := workspace.Entries(ctx, list)
	return entries, workspace, err
}

// within returns the storage for files that Trino names, which must lie where it was told to write.
func (m *merge) within(folder string) *files.Store {
	return m.Storage.Guarded(func(_ context.Context, location string) error { return checkWithin(folder, location) })
}

func checkWithin(folder, location string) error {
	if !files.Contains(folder, location) {
		return catalog.Invalidf("it has written %s, which is outside %s", location, folder)
	}
	return nil
}

// addVersions gives each version a table of the files to read.
func (m *merge) addVersions(ctx context.Context) error {
	for version := range m.Delta.Versions {
		if !slices.ContainsFunc(m.Files, func(file *rowdelta.File) bool { return file.In&(1<<version) != 0 }) {
			continue
		}
		if err := m.addFiles(ctx, versionName(version), version, m.Files); err != nil {
			return err
		}
		m.versions = append(m.versions, version)
	}
	return nil
}

// addFiles adds a table with the rows that a version has in some files, under that version's field ids.
func (m *merge) addFiles(ctx context.Context, name string, version int, files []*rowdelta.File) error {
	return m.addEntries(ctx, name, version, slices.Concat(m.Delta.Listed(version, files)))
}

func (m *merge) addEntries(ctx context.Context, name string, version int, entries []*manifest.Entry) error {
	table := m.versionTable(name, version, entries)
	workspace := manifest.NewWorkspace(m.Guard.ForCopying())
	if err := addSnapshot(ctx, workspace, table, entries); err != nil {
		return err
	}
	if err := workspace.Flush(ctx); err != nil {
		return err
	}
	return m.branch.Add(ctx, name, table)
}

func (m *merge) versionTable(name string, version int, entries []*manifest.Entry) *metadata.Table {
	stored, schema := m.Delta.Versions[version].Table, m.Comparison.Schemas[version]
	table := m.newTable(name, anonymous(schema.Fields, m.Delta.Fields, datatype.Struct))
	table.FormatVersion, table.LastSequenceNumber = min(stored.FormatVersion, highestFormat), stored.LastSequenceNumber
	table.LastPartitionID, table.Specs = stored.LastPartitionID, nil
	for _, entry := range entries {
		if id := int(entry.Partition.SpecID); table.Spec(id) == nil {
			table.Specs = append(table.Specs, stored.Spec(id))
			table.DefaultSpecID = max(table.DefaultSpecID, id+1)
		}
	}
	table.Specs = append(table.Specs, &metadata.Spec{ID: table.DefaultSpecID})
	table.Properties[hidden.ReadOnlyProperty] = "true"
	// Nothing is written there. These are the folders that vended credentials may read.
	table.Properties["write.data.path"] = metafile.DataFolder(stored)
	table.Properties["write.folder-storage.path"] = stored.Location
	if schema.NameMapping != "" {
		table.Properties[datatype.NameMappingProperty] = schema.NameMapping
	}
	return table
}

// addSnapshot lists just some entries, with the sequence numbers that decide which deletes apply.
func addSnapshot(
	ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, entries []*manifest.Entry,
) error {
	snapshot := &metadata.Snapshot{
		ID: 1, SequenceNumber: table.LastSequenceNumber, TimestampMS: table.LastUpdatedMS,
		SchemaID: new(table.CurrentSchemaID), Summary: map[string]string{"operation": "overwrite"},
	}
	var manifests manifest.List
	chosen := map[manifest.Key]map[manifest.FileID]bool{}
	for _, entry := range entries {
		key := entry.Manifest.Key()
		if chosen[key] == nil {
			chosen[key], manifests = map[manifest.FileID]bool{}, append(manifests, entry.Manifest)
		}
		chosen[key][entry.FileID] = true
	}
	builder := workspace.NewBuilder(metafile.Folder(table.Location, nil), table.FormatVersion, snapshot, 0)
	for _, listing := range manifests {
		err := builder.Rewrite(ctx, listing, func(entry *manifest.Entry) (*manifest.Entry, manifest.Status) {
			if !chosen[listing.Key()][entry.FileID] {
				return nil, 0
			}
			return entry, manifest.Existing
		})
		if err != nil {
			return err
		}
	}
	table.Snapshots = []*metadata.Snapshot{snapshot}
	table.SnapshotLog = []metadata.SnapshotLogEntry{{SnapshotID: snapshot.ID, TimestampMS: snapshot.TimestampMS}}
	table.Refs[metadata.MainBranch] = metadata.Ref{SnapshotID: snapshot.ID, Type: "branch"}
	return builder.Finish(0)
}
