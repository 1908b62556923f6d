package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// foreignTable is a table or view of another catalog.
type foreignTable struct {
	service  *Service
	kind     catalog.Kind
	name     catalog.Name
	location string
	// descendsFrom is the branch's metadata file for this name, if the source's log names it.
	descendsFrom string
}

// DecodeImport takes a table or view that has a metadata file.
func (f *Format) DecodeImport(entry client.ImportEntry) (format.Foreign, error) {
	kind := catalog.Kind(entry.Kind)
	if entry.Format != metafile.FormatName || entry.MetadataLocation == "" || kind == catalog.Function {
		return nil, nil
	}
	return &foreignTable{service: f.service, kind: kind, name: entry.Path, location: entry.MetadataLocation}, nil
}

// Inspect fails only if storage does: an import must not pass over tables because of an outage.
func (t *foreignTable) Inspect(ctx context.Context, in format.Import) (found format.Inspected, err error) {
	known, err := in.Before.Find(ctx, t.name)
	if err != nil {
		return found, err
	}
	if metafile.IsIceberg(known, t.kind) && known.Imported == t.location {
		found.Entry = catalog.Entry{
			ID: catalog.SharedID(known.ID), Kind: t.kind, Name: t.name, Format: metafile.FormatName,
			MetadataLocation: t.location, IsForeign: true, Imported: t.location,
		}
		return found, nil
	}
	file, err := t.service.readExisting(ctx, t.kind, t.location)
	switch {
	case errors.Is(err, files.ErrNotAllowed):
		found.Problem = "it " + format.OutOfReach(t.folder(file))
	case err != nil && (catalog.KindOf(err).IsRefusal() || errors.Is(err, fs.ErrPermission)):
		found.Problem = "it is unreadable: " + err.Error()
	case err != nil:
		return found, fmt.Errorf("nothing was imported: %s %s: %w", t.kind, t.name, err)
	default:
		found.Entry = newEntry(t.name, file, true)
		found.Entry.Imported = t.location
		if known != nil && file.HasLogged(known.MetadataLocation) {
			t.descendsFrom = known.MetadataLocation
		}
	}
	return found, nil
}

// folder returns the table's location, and guesses it if its file could not be read.
func (t *foreignTable) folder(file *metafile.File) string {
	if file != nil {
		return file.Root()
	}
	return strings.TrimSuffix(t.location[:max(strings.LastIndex(t.location, "/"), 0)], "/metadata")
}

func (t *foreignTable) Reimport(_ context.Context, version format.Version) (result format.Reimported, err error) {
	mine := version.Entry
	switch {
	case mine.MetadataLocation == t.location:
	case mine.Imported == t.location:
		result.Note = format.ChangedInTarn
	case !mine.IsForeign:
		err = catalog.Invalidf("it is Tarn's own %s, and the source has another version of it", t.kind)
	case mine.MetadataLocation != mine.Imported && mine.MetadataLocation != t.descendsFrom:
		err = format.ErrChangedInBoth
	default:
		mine.MetadataLocation, mine.Imported, result.IsChanged = t.location, t.location, true
	}
	return result, err
}
