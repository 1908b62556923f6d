package fileaccess

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
)

// Owners says which table a file belongs to.
type Owners interface {
	// LikelyFolder returns the canonical folder in which a table has its files. It reads no file, and may guess.
	LikelyFolder(table *catalog.Entry) (string, error)
	// Owns settles that guess for a file in the folder.
	Owns(ctx context.Context, table *catalog.Entry, location string) (bool, error)
}

// ownerSearch finds the table in whose folder a file lies. It lists a revision's tables when it is first asked,
// which no table that keeps to its own folders does.
type ownerSearch struct {
	Owners
	// at has the revisions to look in. The first that has an owner decides.
	at []*catalog.Reader
	// byFolder holds the tables that may have files in a canonical folder.
	byFolder map[string][]*catalog.Entry
}

// of returns catalog.UnknownTable if no table has the file in its folders.
func (o *ownerSearch) of(ctx context.Context, location string) (catalog.Name, error) {
	if o.byFolder == nil {
		if err := o.list(ctx); err != nil {
			return nil, err
		}
	}
	file, _ := Canonical(location) // a malformed one is in no folder
	for _, folder := range foldersAround(file) {
		for _, entry := range o.byFolder[folder] {
			owns, err := o.Owns(ctx, entry, location)
			if owns || err != nil {
				return entry.Name, err
			}
		}
	}
	return catalog.UnknownTable, nil
}

func (o *ownerSearch) list(ctx context.Context) error {
	byFolder := map[string][]*catalog.Entry{}
	for _, at := range o.at {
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
			folder, err := o.LikelyFolder(entry)
			if err != nil {
				return err
			}
			byFolder[folder] = append(byFolder[folder], entry)
		}
	}
	o.byFolder = byFolder
	return nil
}
