package present

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/partition"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Partitions adds up an Iceberg table's live files by partition, in the order of their names.
func Partitions(ctx context.Context, storage *files.Store, file *metafile.File) ([]client.Partition, error) {
	partitions := []client.Partition{}
	if file.Table == nil {
		return partitions, nil
	}
	list, err := manifest.NewWorkspace(storage).List(ctx, file.Table.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	const manifestsInMemory = 16
	names, totals := map[manifest.Partition]string{}, map[string]manifest.Totals{}
	for some := range slices.Chunk(list, manifestsInMemory) {
		entries, err := manifest.NewWorkspace(storage).Entries(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name, known := names[entry.Partition]
			if !known {
				name = entry.Partition.Describe(file.Table)
				names[entry.Partition] = name
			}
			totals[name] = totals[name].With(entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		partitions = append(partitions, client.Partition{Name: name, Files: new(fileCounts(totals[name]))})
	}
	return partitions, nil
}

// HivePartitions names up to limit partitions from a key on, and returns the key of the next, if any.
func HivePartitions(ctx context.Context, table *hivetable.Table, from []byte, limit int) (partitions []client.Partition, next []byte, err error) {
	partitions, scheme := []client.Partition{}, table.Scheme()
	for part, err := range table.Reader.Parts(ctx, table.Entry.ID, hivetable.PartitionSpace, hivetable.PartitionSpace+string(from)) {
		if err != nil {
			return nil, nil, err
		}
		key := part.Key[len(hivetable.PartitionSpace):]
		if len(partitions) == limit {
			return partitions, []byte(key), nil
		}
		partitions = append(partitions, client.Partition{Name: scheme.Name(partition.Values(key))})
	}
	return partitions, nil, nil
}
