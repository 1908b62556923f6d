package api

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

func (d *door) partitions(r *request) (page client.PartitionPage, err error) {
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	reader, entry, err := d.requestedTable(r, at.Commit)
	if err != nil {
		return page, err
	}
	next := position{Commit: reader.Commit.ID.String()}
	if entry.Format == catalog.Hive {
		table, err := hivetable.Of(reader, entry)
		if err != nil {
			return page, err
		}
		if page.Partitions, next.Key, err = present.HivePartitions(r.ctx, table, at.Key, size); next.Key != nil {
			page.NextPageToken = next.token()
		}
		return page, err
	}
	file, err := d.Iceberg.Files().Of(r.ctx, entry)
	if err != nil {
		return page, err
	}
	storage := fileaccess.New(d.Iceberg.Files(), r.caller, reader, entry.Name, file).ForReading()
	all, err := present.Partitions(r.ctx, storage, file)
	page.Partitions = slices.DeleteFunc(all, func(p client.Partition) bool { return at.Key != nil && p.Name < string(at.Key) })
	if len(page.Partitions) > size {
		next.Key = []byte(page.Partitions[size].Name)
		page.Partitions, page.NextPageToken = page.Partitions[:size], next.token()
	}
	return page, err
}
