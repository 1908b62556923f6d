package rowdelta

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// Comparison describes some of the files, in their order, for catalog/rows.
func (d *Delta) Comparison(files []*File) (*rows.Comparison, error) {
	c := &rows.Comparison{Fields: d.Fields, Key: d.Key, Seed: rand.Uint64()}
	for _, version := range d.Versions {
		c.Weights = append(c.Weights, version.Weights)
		c.Schemas = append(c.Schemas, rows.Schema{
			Fields:      version.IDs.Inverse().Fields(d.Fields),
			NameMapping: version.Table.Properties[datatype.NameMappingProperty],
			ForeignIDs:  slices.Collect(maps.Keys(version.IDs.Inverse())),
		})
	}
	partitions := map[manifest.Partition]int{}
	for _, file := range files {
		index, isKnown := partitions[file.Partition]
		if !isKnown {
			index = len(c.Partitions)
			partitions[file.Partition] = index
			c.Partitions = append(c.Partitions, rows.Partition{
				Spec: int(file.Partition.SpecID), Values: d.valuesOf(file),
				Name: file.Partition.Describe(d.Versions[file.version].Table),
			})
		}
		described, err := d.describe(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
		described.Partition = index
		c.Files = append(c.Files, described)
	}
	return c, nil
}

func (d *Delta) describe(file *File) (rows.VersionedFile, error) {
	data, err := datafile.Describe(d.Versions[file.version].Table, file.Entry, nil)
	described := rows.VersionedFile{
		Path: file.Path, Rows: file.Rows, Bytes: file.Bytes, Constants: data.Constants, In: file.In,
		Schema: file.version, FirstRowID: file.FirstRowID, Sequence: file.Sequence,
	}
	for _, deletes := range file.deletes {
		table := d.Versions[bits.TrailingZeros64(uint64(deletes.in))].Table
		own, failure := datafile.DescribeDeletes(table, deletes.Entry)
		own.In = deletes.in
		described.Deletes, err = append(described.Deletes, own), cmp.Or(err, failure)
	}
	return described, err
}

// valuesOf returns none if the file's partition fits no spec, which describing it reports.
func (d *Delta) valuesOf(file *File) (values []rows.PartitionValue) {
	version := d.Versions[file.version]
	spec, texts := file.Partition.Values(version.Table)
	for i, text := range texts {
		field := spec.Fields[i]
		value := rows.PartitionValue{Field: fmt.Sprint(field.FieldID, field.Transform)}
		if field.Transform != "void" {
			value.SourceID = version.IDs.Of(field.SourceID)
		}
		if value.IsNull = text == nil; text != nil {
			value.Text = *text
		}
		values = append(values, value)
	}
	return values
}

// PartitionOf returns the partition that one of a Comparison's stands for.
func PartitionOf(table *metadata.Table, partition rows.Partition) manifest.Partition {
	texts := make([]*string, len(partition.Values))
	for i, value := range partition.Values {
		if !value.IsNull {
			texts[i] = &value.Text
		}
	}
	return manifest.NewPartition(table.Spec(partition.Spec), texts)
}

// baseVersion is the index of rows.InBase.
const baseVersion = 2

// WholePartitions returns those in which every file that the base has is among some files.
func (d *Delta) WholePartitions(ctx context.Context, files []*File) (map[manifest.Partition]bool, error) {
	whole, isAmong := map[manifest.Partition]bool{}, map[listing]bool{}
	for _, file := range files {
		if file.In&rows.InBase != 0 {
			whole[file.Partition], isAmong[listing{file.Path, file.Partition}] = true, true
		}
	}
	list := d.lists[baseVersion]
	const manifestsAtOnce = 8
	for some := range slices.Chunk(list.Without(list.Deletes()), manifestsAtOnce) {
		if len(whole) == 0 {
			break
		}
		entries, err := d.workspace.Entries(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Rows > 0 && !isAmong[listing{entry.Path, entry.Partition}] {
				delete(whole, entry.Partition)
			}
		}
	}
	return whole, nil
}
