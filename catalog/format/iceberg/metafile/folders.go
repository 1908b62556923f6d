package metafile

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/storage/files"
)

var (
	folderProperties = []string{
		"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path",
	}
	// UniqueFolder is how Tarn and Trino name a new table's folder. Nobody can guess a later one.
	UniqueFolder = regexp.MustCompile(`^[^/]*-[0-9a-f]{32}$`)
	standIn      = regexp.MustCompile(`/(?:tarn\.empty|tarn\.writes/[0-9a-f]{16})/*$`)
)

// IsUniqueFolder reports whether a folder is named as one that was made for a single table.
func IsUniqueFolder(location string) bool { return UniqueFolder.MatchString(path.Base(location)) }

// IsStandIn reports whether a location is one that engines are served in place of a table's own.
func IsStandIn(location string) bool {
	return strings.Contains(location, "/tarn.") && standIn.MatchString(location)
}

// RealLocation returns the location that a stand-in is served for, and any other as it is.
func RealLocation(location string) string {
	if !IsStandIn(location) {
		return location
	}
	return standIn.ReplaceAllString(location, "")
}

// Folders returns where a table or view keeps its files, its own location first.
func (f *File) Folders() []string {
	if f.Table == nil && f.View == nil {
		return []string{""}
	}
	location := f.Root()
	if f.Table != nil {
		location = RealLocation(location)
	}
	folders := []string{location}
	for _, name := range folderProperties {
		if folder := f.Properties()[name]; folder != "" && !files.Contains(location, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// EarlierFolders finds where a table was before it moved, by the manifest lists of its snapshots.
func (f *File) EarlierFolders() (whole, flat []string) {
	for _, snapshot := range f.Table.Snapshots {
		list, ok := fileaccess.Canonical(snapshot.ManifestList)
		if !ok {
			continue
		}
		folder := path.Dir(list)
		flat = append(flat, folder)
		served, isDefault := strings.CutSuffix(folder, "/metadata")
		if location := RealLocation(served); isDefault && IsUniqueFolder(location) {
			whole = append(whole, location)
		}
	}
	return whole, flat
}

// AllowIn counts the folders of a table's version as its own. A view, or a nil file, has none.
func (f *File) AllowIn(guard *fileaccess.Guard) {
	if f != nil && f.Table != nil {
		guard.Include(f)
	}
}

// DataFolder returns where a table's new data files go.
func DataFolder(table *metadata.Table) string {
	folder := cmp.Or(table.Properties["write.data.path"], strings.TrimRight(table.Location, "/")+"/data")
	return strings.TrimRight(folder, "/")
}

// NewDataPath returns an unused location in DataFolder, without an extension. Its name starts with a word.
func NewDataPath(table *metadata.Table, word string) string {
	return DataFolder(table) + "/" + word + "-" + uuid.NewString() + format.OwnMark(table.UUID)
}
