package hivetable

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/metastore"
)

// MetadataParameter holds the location of an Iceberg table's metadata file.
const MetadataParameter = "metadata_location"

// StorageMetadata returns the metadata file of the Iceberg table in which Trino keeps the rows of a
// materialized view. It is "" for any other table or view.
func StorageMetadata(view *metastore.Table) string {
	if view.Type != metastore.VirtualView || !strings.EqualFold(view.Parameters["comment"], "Presto Materialized View") {
		return ""
	}
	return view.Parameters[MetadataParameter]
}

// StorageOf returns that Iceberg table as an entry with the view's id and name, or nil.
func StorageOf(entry *catalog.Entry) (*catalog.Entry, error) {
	if entry.Kind != catalog.View || entry.Format != catalog.Hive {
		return nil, nil
	}
	view, err := Of(nil, entry)
	if err != nil {
		return nil, err
	}
	location := StorageMetadata(&view.Table)
	if location == "" {
		return nil, nil
	}
	return &catalog.Entry{
		ID: entry.ID, Kind: catalog.Table, Name: entry.Name, Format: catalog.Iceberg,
		MetadataLocation: location, IsForeign: entry.IsForeign || entry.Imported != "", IsViewStorage: true,
	}, nil
}
