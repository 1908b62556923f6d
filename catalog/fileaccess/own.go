package fileaccess

import (
	"path"
	"slices"

	"github.com/tarn-catalog/tarn/storage/files"
)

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
