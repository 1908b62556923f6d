package hive

import (
	"cmp"
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivemerge"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
)

// Format is the format.Format of Hive's tables, views and functions.
type Format struct {
	*hivemerge.Merger
	service *Service
	logs    workdir.Logs
}

// NewFormat returns the format of the tables that a metastore keeps.
func NewFormat(service *Service) *Format {
	return &Format{
		Merger:  hivemerge.New(service.files, iceberg.NewFormat(service.iceberg)),
		service: service, logs: service.dirs.Logs,
	}
}

// Holds reports whether an entry has a metastore's definition.
func (*Format) Holds(entry *catalog.Entry) bool { return entry.Format == hivetable.FormatName }

// Facts have no Upkeep: the catalog records these tables' files, so they have no history of their own.
func (*Format) Facts() format.Facts { return format.Facts{Title: "Hive", IsWrittenInPlace: true} }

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
		walk.Visit(table.Location(), format.SharedFolder)
	}
	var base *catalog.Reader
	if walk.Earlier.Entry != nil {
		earlier, err := hivetable.Of(walk.Earlier.Reader, walk.Earlier.Entry)
		if err == nil && earlier.Store == table.Store && !earlier.IsView() {
			base = walk.Earlier.Reader
		}
	}
	err = hivetable.DiffFiles(ctx, base, walk.Reader, walk.Entry.ID, func(file hivetable.File) {
		if file.Stored != "" {
			walk.Visit(table.Store+"/"+file.Stored, format.Recorded)
		}
	})
	if err != nil {
		return nil, err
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

// anyFile is in no folder, and so stands for a file that could be any table's.
const anyFile = ""

// LikelyFolder returns an isolated table's store, and a shared one's location.
func (*Format) LikelyFolder(entry *catalog.Entry) (string, error) {
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return "", err
	}
	folder, _ := fileaccess.Canonical(cmp.Or(table.Store, table.Location()))
	return folder, nil
}

// Owns is true of every file in that folder.
func (*Format) Owns(context.Context, *catalog.Entry, string) (bool, error) { return true, nil }

// CheckContents has only symlink tables to fear, as others keep to their directories.
func (*Format) CheckContents(
	ctx context.Context, version format.Version, _ *fileaccess.Guard, check fileaccess.Check,
) error {
	table, err := hivetable.Of(version.Reader, version.Entry)
	if err != nil {
		return err
	}
	if strings.Contains(table.Storage.InputFormat, "Symlink") && check(ctx, anyFile) != nil {
		return catalog.Errorf(catalog.Forbidden,
			"%s links to files that could be any table's: ask one who may read every namespace on every ref",
			table.Entry.Name)
	}
	return nil
}
