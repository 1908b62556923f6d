package fileaccess

import (
	"context"
	"path"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// owners finds the table in whose folder a file lies. It lists a revision's tables when it is first asked, which
// no table that keeps to its own folders does.
type owners struct {
	store *metafile.Store
	// at has the revisions to look in. The first that has an owner decides.
	at []*catalog.Reader
	// byFolder holds the tables that may have files in a canonical folder.
	byFolder map[string][]*catalog.Entry
}

// of returns catalog.UnknownTable if no table has the file in its folders.
func (o *owners) of(ctx context.Context, location string) (catalog.Name, error) {
	if o.byFolder == nil {
		if err := o.list(ctx); err != nil {
			return nil, err
		}
	}
	file, _ := canonical(location) // a malformed one is in no folder
	for _, folder := range foldersAround(file) {
		for _, entry := range o.byFolder[folder] {
			owns, err := o.owns(ctx, entry, location)
			if owns || err != nil {
				return entry.Name, err
			}
		}
	}
	return catalog.UnknownTable, nil
}

func (o *owners) list(ctx context.Context) error {
	byFolder := map[string][]*catalog.Entry{}
	for _, at := range o.at {
		if err := addTables(ctx, at, byFolder); err != nil {
			return err
		}
	}
	o.byFolder = byFolder
	return nil
}

func addTables(ctx context.Context, at *catalog.Reader, byFolder map[string][]*catalog.Entry) error {
	for listed, err := range at.List(ctx, catalog.Scope{Deep: true}) {
		if err != nil {
			return err
		}
		if listed.Kind != catalog.Table {
			continue
		}
		entry, err := at.ByID(ctx, listed.ID)
		if err != nil {
			return err
		}
		folder, err := likelyFolder(entry)
		if err != nil {
			return err
		}
		byFolder[folder] = append(byFolder[folder], entry)
	}
	return nil
}

// likelyFolder reads no file, so for an Iceberg table it is a guess, from where its metadata file is.
func likelyFolder(entry *catalog.Entry) (string, error) {
	if entry.Format == catalog.Iceberg {
		file, _ := canonical(entry.MetadataLocation)
		return path.Dir(path.Dir(file)), nil
	}
	table, err := hivetable.Of(nil, entry)
	if err != nil {
		return "", err
	}
	location := table.Store
	if !table.IsIsolated() {
		location = hivetable.DataLocation(&table.Table)
	}
	folder, _ := canonical(location)
	return folder, nil
}

func (o *owners) owns(ctx context.Context, entry *catalog.Entry, location string) (bool, error) {
	if entry.Format != catalog.Iceberg {
		return true, nil
	}
	file, err := o.store.Of(ctx, entry)
	if catalog.KindOf(err) == catalog.Unavailable {
		return false, err
	} else if err != nil {
		return false, nil //nolint:nilerr // a damaged table vouches for no file
	}
	holdsFile := func(folder string) bool { return files.Contains(folder, location) }
	return slices.ContainsFunc(iceberg.Folders(file), holdsFile), nil
}
