package describe

import (
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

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
	totals, err := totalsByPartition(ctx, guard.ForReading(), file)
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

func totalsByPartition(
	ctx context.Context, storage *files.Store, file *metafile.File,
) (map[string]manifest.Totals, error) {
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
	return totals, nil
}
