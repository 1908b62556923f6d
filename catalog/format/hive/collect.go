package hive

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/versioning"
)

// Title is the format's name in messages.
func (*Format) Title() string { return "Hive" }

// Upkeep is nil: the catalog records these tables' files, so they have no history of their own.
func (*Format) Upkeep() format.Upkeep { return nil }

// StorageOf returns the Iceberg table behind a materialized view, or nil.
func (*Format) StorageOf(view *catalog.Entry) (*catalog.Entry, error) {
	return hivetable.StorageOf(view)
}

// WalkFiles visits a table's recorded files, and the folders whose files are not recorded.
func (*Format) WalkFiles(ctx context.Context, walk format.Walk) ([]format.Fault, error) {
	table, err := hivetable.Of(walk.Reader, walk.Entry)
	if err != nil || table.IsView() {
		return nil, err
	}
	if !table.IsIsolated() {
		walk.Visit(hivetable.DataLocation(&table.Table), format.SharedFolder)
	}
	var base *catalog.Reader
	if walk.Earlier.Entry != nil {
		earlier, err := hivetable.Of(walk.Earlier.Reader, walk.Earlier.Entry)
		if err == nil && earlier.Store == table.Store && !earlier.IsView() {
			base = walk.Earlier.Reader
		}
	}
	for change, err := range catalog.DiffParts(ctx, base, walk.Reader, walk.Entry.ID, hivetable.FileSpace) {
		var file hivetable.File
		if err == nil {
			file, err = hivetable.DecodeFile(change.Key, change.To)
		}
		if err != nil {
			return nil, err
		}
		if file.Stored != "" {
			walk.Visit(table.Store+"/"+file.Stored, format.Recorded)
		}
	}
	for change, err := range catalog.DiffParts(ctx, base, walk.Reader, walk.Entry.ID, hivetable.PartitionSpace) {
		var partition *hivetable.Partition
		if err == nil {
			partition, err = hivetable.DecodePartition(change.To)
		}
		if err != nil {
			return nil, err
		}
		if partition != nil && partition.Location != "" {
			walk.Visit(partition.Location, format.SharedFolder)
		}
	}
	if table.Store != "" {
		walk.Visit(table.Store, format.StoreFolder)
	}
	return nil, nil
}

func (directories) PlaceOf(version versioning.Version) string { return workdir.PlaceOf(version) }

func (directories) IsSetAside(name string) bool {
	return strings.HasPrefix(name, workdir.SetAsideFolder)
}
