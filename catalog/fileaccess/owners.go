package fileaccess

import (
	"context"
	"path"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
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
	isTable := func(l *catalog.Listed) bool { return l.Kind == catalog.Table }
	for _, at := range o.at {
		for entry, err := range at.Entries(ctx, catalog.Scope{Deep: true}, isTable) {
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

// Version is one version of a table. It goes by what the table's metadata says, since a commit is held to those
// places, and never by manifests.
type Version interface {
	// Folders returns where it keeps its files.
	Folders() []string
	// EarlierFolders returns where it has kept them, in canonical form. What lies deeper in a flat one may be
	// another table's.
	EarlierFolders() (whole, flat []string)
}

// ownFiles is where some versions of a table keep, or have kept, their files. All paths are canonical.
type ownFiles struct {
	folders, flatFolders map[string]bool
	// unread are the versions whose earlier folders have not been needed yet.
	unread []Version
}

func (o *ownFiles) add(version Version) {
	for _, folder := range version.Folders() {
		if text, ok := Canonical(folder); ok {
			o.folders[text] = true
		}
	}
	o.unread = append(o.unread, version)
}

func (o *ownFiles) has(location string) bool {
	file, ok := Canonical(location)
	if !ok {
		return false
	}
	isOwn := func(folder string) bool { return o.folders[folder] }
	if slices.ContainsFunc(foldersAround(file), isOwn) {
		return true
	}
	o.addEarlierFolders()
	return o.flatFolders[path.Dir(file)] || slices.ContainsFunc(foldersAround(file), isOwn)
}

func (o *ownFiles) addEarlierFolders() {
	for _, version := range o.unread {
		whole, flat := version.EarlierFolders()
		for _, folder := range whole {
			o.folders[folder] = true
		}
		for _, folder := range flat {
			o.flatFolders[folder] = true
		}
	}
	o.unread = nil
}

// Canonical takes no location with . or .., which a store may resolve otherwise than its text does.
func Canonical(location string) (string, bool) {
	if !files.Contains(location, location) {
		return "", false
	}
	return files.Canonical(location)
}

// foldersAround returns the folders that hold a canonical path, the innermost first.
func foldersAround(file string) (folders []string) {
	for i := len(file) - 1; i > 0; i-- {
		if file[i] == '/' {
			folders = append(folders, file[:i])
		}
	}
	return folders
}
