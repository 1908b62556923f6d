package datafile

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// job is all that the child knows of a table and one of its data files.
type job struct {
	Path        string
	Rows        int64
	Fields      []*metadata.Field
	NameMapping string
	// Identities holds the file's identity partition values, by the id of their column.
	Identities     map[int]identity
	HivePartitions []int
	Task           task
	Deletes        []deleteFile
	Rules          []Rule
	// FirstBroken picks the rows to rewrite: those whose first broken rule has this number, from 1.
	FirstBroken int
	// MaxRows and MaxBytes bound the rows to show.
	MaxRows, MaxBytes int
}

type task int

const (
	judging task = iota
	rewriting
	examining
	showing
	identifying
)

type identity struct {
	Text   string
	IsNull bool
}

type deleteFile struct {
	Path                string
	Rows, Offset, Bytes int64
	IsVector            bool
	// Keys has a top-level field for each column that equality deletes compare, with nothing else in it.
	Keys []*metadata.Field
}

type outcome struct {
	Reason   string
	Rows     int64
	Findings []finding
	Head     Head
	LacksIDs bool
}

// work does a job, in the child process.
func work(host *childprocess.Host, j job) (out outcome, err error) {
	data, err := openSource(host, j.Path, j.NameMapping)
	if err != nil {
		return out, err
	}
	data.identities = j.Identities
	data.identifyByPosition(j.Fields)
	switch j.Task {
	case rewriting:
		out.Rows, err = rewrite(host, j, data)
	case examining:
		return examine(host, j, data)
	case showing:
		out.Head, err = readHead(host, j, data)
	case identifying:
		out.LacksIDs = !data.hasIDs
	case judging:
		out.Reason = data.misread(j.Fields, j.HivePartitions)
		if out.Reason == "" {
			out.Reason, err = data.misreadIdentities(j)
		}
	}
	return out, err
}

func (t *Table) newJob(data *manifest.Entry) (job, error) {
	identities, err := identitiesOf(t.table, data)
	if err != nil {
		return job{}, err
	}
	return job{
		Path: data.Path, Rows: data.Rows, Fields: t.table.CurrentSchema().Fields,
		NameMapping: t.table.Properties[metadata.NameMappingProperty], Identities: identities,
	}, checkReadable(data, "it")
}

func identitiesOf(table *metadata.Table, data *manifest.Entry) (map[int]identity, error) {
	spec, values := data.Partition.Values(table)
	if spec == nil {
		return nil, invalid("its partition does not fit the table's spec %d", data.Partition.SpecID)
	}
	identities := map[int]identity{}
	for i, field := range spec.Fields {
		switch {
		case field.Transform != "identity":
		case values[i] == nil:
			identities[field.SourceID] = identity{IsNull: true}
		default:
			identities[field.SourceID] = identity{Text: *values[i]}
		}
	}
	return identities, nil
}

func checkReadable(file *manifest.Entry, subject string) error {
	switch {
	case file.IsEncrypted:
		return invalid("%s is encrypted", subject)
	case file.Format != manifest.Parquet && !file.IsVector:
		return invalid("%s is in the format %s, and Tarn reads only Parquet", subject, file.Format)
	}
	return nil
}

func (t *Table) deleteFiles(data *manifest.Entry, deletes []*manifest.Entry) (all []deleteFile, err error) {
	// A vector has taken over all position deletes of its data file.
	hasVector := slices.ContainsFunc(deletes, func(d *manifest.Entry) bool { return d.IsVector && d.Referenced == data.Path })
	for _, d := range deletes {
		if d.IsVector && d.Referenced == "" {
			return nil, invalid("a deletion vector in %s does not say which data file it is for", d.Path)
		}
		if d.Content == manifest.PositionDeletes && (d.Referenced != "" && d.Referenced != data.Path || hasVector && !d.IsVector) {
			continue
		}
		if err := checkReadable(d, "its delete file "+d.Path); err != nil {
			return nil, err
		}
		file := deleteFile{Path: d.Path, Rows: d.Rows, Offset: d.Offset, Bytes: d.Bytes, IsVector: d.IsVector}
		if d.Content == manifest.EqualityDeletes {
			if file.Keys, err = t.keysOf(d); err != nil {
				return nil, err
			}
		}
		all = append(all, file)
	}
	return all, nil
}

// keysOf gives a column that was dropped the widest type that it had.
func (t *Table) keysOf(deletes *manifest.Entry) (keys []*metadata.Field, err error) {
	if len(deletes.EqualityIDs) == 0 {
		return nil, invalid("its delete file %s names no column to compare", deletes.Path)
	}
	for _, id := range slices.Sorted(slices.Values(deletes.EqualityIDs)) {
		key, keyType := pathTo(t.table.CurrentSchema().Fields, id)
		if key == nil {
			for _, schema := range t.table.Schemas {
				if old, oldType := pathTo(schema.Fields, id); old != nil && (key == nil || metadata.Widens(keyType, oldType)) {
					key, keyType = old, oldType
				}
			}
		}
		if key == nil {
			return nil, invalid("its delete file %s compares the field %d, which no schema of the table has as a primitive outside lists and maps", deletes.Path, id)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// pathTo returns a primitive field inside copies of the structs that hold it, all optional, and its type.
func pathTo(fields []*metadata.Field, id int) (top *metadata.Field, primitive string) {
	for _, field := range fields {
		switch {
		case field.ID == id && field.Type.Kind == metadata.Primitive:
			return &metadata.Field{ID: id, Name: field.Name, Type: field.Type, InitialDefault: field.InitialDefault}, field.Type.Primitive
		case field.Type.Kind == metadata.Struct:
			if inner, primitive := pathTo(field.Type.Fields, id); inner != nil {
				return &metadata.Field{ID: field.ID, Name: field.Name, Type: &metadata.Type{Kind: metadata.Struct, Fields: []*metadata.Field{inner}}}, primitive
			}
		}
	}
	return nil, ""
}
