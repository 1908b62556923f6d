package datafile

import (
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Describe returns a data file of a table, with the deletes that apply to it, as catalog/rows reads it.
func Describe(table *metadata.Table, data *manifest.Entry, deletes []*manifest.Entry) (rows.File, error) {
	constants, err := constantsOf(table, data)
	file := rows.File{
		Path: data.Path, Rows: data.Rows, Fields: table.CurrentSchema().Fields, Constants: constants,
		NameMapping: table.Properties[datatype.NameMappingProperty],
	}
	err = cmp.Or(err, checkReadable(data, "it"))
	for _, entry := range Effective(data, deletes) {
		described, failure := DescribeDeletes(table, entry)
		file.Deletes, err = append(file.Deletes, described), cmp.Or(err, failure)
	}
	return file, err
}

// constantsOf returns a file's identity partition values, which Iceberg's Java reader takes whatever the file holds.
func constantsOf(table *metadata.Table, data *manifest.Entry) (map[int]rows.Constant, error) {
	spec, values := data.Partition.Values(table)
	if spec == nil {
		return nil, catalog.Invalidf("its partition does not fit the table's spec %d", data.Partition.SpecID)
	}
	constants := map[int]rows.Constant{}
	for i, field := range spec.Fields {
		switch {
		case field.Transform != "identity":
		case values[i] == nil:
			constants[field.SourceID] = rows.Constant{IsNull: true}
		default:
			constants[field.SourceID] = rows.Constant{Text: *values[i]}
		}
	}
	return constants, nil
}

// Contradicts reports whether statistics describe other values than a column has by a file's identity partition.
func Contradicts(table *metadata.Table, data *manifest.Entry, id int, s manifest.Statistics) bool {
	constants, _ := constantsOf(table, data)
	constant, isPartition := constants[id]
	if !isPartition {
		return false
	}
	_, primitive := rows.PathTo(table.CurrentSchema().Fields, id)
	return constant.Contradicts(primitive, s, data.Rows)
}

func checkReadable(file *manifest.Entry, which string) error {
	switch {
	case file.IsEncrypted:
		return catalog.Invalidf("%s is encrypted", which)
	case !file.Format.IsReadable() && !file.IsVector:
		return catalog.Invalidf("%s is in the format %s, and Tarn reads only Parquet and Avro", which, file.Format)
	}
	return nil
}

// Effective leaves out the position deletes that are another file's, or that a deletion vector has taken over.
func Effective(data *manifest.Entry, deletes []*manifest.Entry) []*manifest.Entry {
	isOwnVector := func(d *manifest.Entry) bool { return d.IsVector && d.Referenced == data.Path }
	hasVector := slices.ContainsFunc(deletes, isOwnVector)
	return slices.DeleteFunc(slices.Clone(deletes), func(d *manifest.Entry) bool {
		isAnothers := d.Referenced != "" && d.Referenced != data.Path
		return d.Content == manifest.PositionDeletes && (isAnothers || hasVector && !d.IsVector)
	})
}

// DescribeDeletes returns a delete file of a table as catalog/rows reads it.
func DescribeDeletes(table *metadata.Table, d *manifest.Entry) (file rows.DeleteFile, err error) {
	if d.IsVector && d.Referenced == "" {
		return file, catalog.Invalidf("a deletion vector in %s does not say which data file it is for", d.Path)
	}
	file = rows.DeleteFile{Path: d.Path, Rows: d.Rows, Offset: d.Offset, Bytes: d.Bytes, IsVector: d.IsVector}
	if d.Content == manifest.EqualityDeletes {
		file.Keys, err = keysOf(table, d)
	}
	return file, cmp.Or(checkReadable(d, "its delete file "+d.Path), err)
}

// keysOf gives a column that was dropped the widest type that it had.
func keysOf(table *metadata.Table, deletes *manifest.Entry) (keys []*datatype.Field, err error) {
	if len(deletes.EqualityIDs) == 0 {
		return nil, catalog.Invalidf("its delete file %s names no column to compare", deletes.Path)
	}
	for _, id := range slices.Sorted(slices.Values(deletes.EqualityIDs)) {
		key, keyType := rows.PathTo(table.CurrentSchema().Fields, id)
		if key == nil {
			for _, schema := range table.Schemas {
				old, oldType := rows.PathTo(schema.Fields, id)
				if old != nil && (key == nil || datatype.Widens(keyType, oldType)) {
					key, keyType = old, oldType
				}
			}
		}
		if key == nil {
			return nil, catalog.Invalidf("its delete file %s compares the field %d, which no schema of the table has "+
				"as a primitive outside lists and maps", deletes.Path, id)
		}
		keys = append(keys, key)
	}
	return keys, nil
}
