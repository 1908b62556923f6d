package fileaccess

import (
	"path"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// ownFiles is where some versions of a table keep, or have kept, their files. It goes by what metadata files say,
// since a commit is held to those places, and never by manifests. All paths are canonical.
type ownFiles struct {
	folders map[string]bool
	// manifestFolders have held manifest lists. What lies deeper in them may be another table's.
	manifestFolders map[string]bool
	// unread are the versions whose snapshots have not been needed yet.
	unread []*metafile.File
}

func (o *ownFiles) add(version *metafile.File) {
	if version == nil || version.Table == nil {
		return
	}
	if o.folders == nil {
		o.folders, o.manifestFolders = map[string]bool{}, map[string]bool{}
	}
	for _, folder := range iceberg.Folders(version) {
		if text, ok := canonical(folder); ok {
			o.folders[text] = true
		}
	}
	o.unread = append(o.unread, version)
}

func (o *ownFiles) has(location string) bool {
	file, ok := canonical(location)
	if !ok {
		return false
	}
	isOwn := func(folder string) bool { return o.folders[folder] }
	if slices.ContainsFunc(foldersAround(file), isOwn) {
		return true
	}
	o.addEarlierFolders()
	return o.manifestFolders[path.Dir(file)] || slices.ContainsFunc(foldersAround(file), isOwn)
}

// addEarlierFolders finds where a table was before it moved, by the manifest lists of its snapshots.
func (o *ownFiles) addEarlierFolders() {
	for _, version := range o.unread {
		for _, snapshot := range version.Table.Snapshots {
			list, ok := canonical(snapshot.ManifestList)
			if !ok {
				continue
			}
			folder := path.Dir(list)
			o.manifestFolders[folder] = true
			if root := iceberg.UniqueFolderOf(folder); root != "" {
				o.folders[root] = true
			}
		}
	}
	o.unread = nil
}

// canonical takes no location with . or .., which a store may resolve otherwise than its text does.
func canonical(location string) (string, bool) {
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
