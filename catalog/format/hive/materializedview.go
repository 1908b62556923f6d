package hive

import (
	"context"
	"maps"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// Trino keeps the rows of a materialized view in an Iceberg table that only a parameter of the view names. To drop
// or replace the view it deletes that table's location, in the first case before it tells the metastore.

// guardStorage gives a view that is being served a copy of its table's metadata, whose location is empty.
func (s Tables) guardStorage(ctx context.Context, view *catalog.Entry, served *metastore.Table) error {
	storage, err := hivetable.StorageOf(view)
	if storage == nil {
		return err
	}
	file, err := s.iceberg.GuardedViewStorage(ctx, storage)
	if catalog.KindOf(err) == catalog.NoSuchFile { // it can still be listed and dropped
		return nil
	}
	if err != nil {
		return err
	}
	served.Parameters = maps.Clone(served.Parameters)
	served.Parameters[MetadataParameter] = file.Location
	return nil
}

// checkNewStorage holds the table of a new materialized view to the rules for a new Iceberg table's place.
func (s TableChanges) checkNewStorage(ctx context.Context, t *resolved, view *hivetable.Table) error {
	location := hivetable.StorageMetadata(&view.Table)
	if location == "" {
		return nil
	}
	folder, err := s.ownFolderOf(ctx, t, location)
	if err != nil {
		return err
	}
	view.Entry.IsForeign = folder == ""
	return s.iceberg.CheckViewStorage(ctx, t.caller, nil, folder, location)
}

// alterStorage spells the metadata locations in an alteration as they are stored, and checks a new one.
func (s TableChanges) alterStorage(ctx context.Context, t *resolved, view *hivetable.Table, request *Alteration) error {
	storage, err := hivetable.StorageOf(view.Entry)
	if err != nil {
		return err
	}
	isCurrent := func(location string) bool { return storage != nil && s.iceberg.PointsAt(storage, location) }
	if request.ExpectedKey == MetadataParameter && isCurrent(request.ExpectedValue) {
		request.ExpectedValue = storage.MetadataLocation
	}
	location := hivetable.StorageMetadata(&request.Table)
	if location == "" {
		return nil
	}
	if isCurrent(location) {
		request.Table.Parameters[MetadataParameter] = storage.MetadataLocation
		return nil
	}
	// A refresh stays in the table's folder, and a replacement has a new one that goes with the name.
	folder, _ := s.ownFolderOf(ctx, t, location)
	return s.iceberg.CheckViewStorage(ctx, t.caller, storage, folder, location)
}
