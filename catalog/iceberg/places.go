package iceberg

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/delta"
	"github.com/tarn-catalog/tarn/catalog/internal/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Whoever may write a table may read the files at its location, through Tarn and with vended credentials.
// So only an admin may point a table at a place that could be another's.

var (
	folderProperties = []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}
	// uniqueFolder is how Tarn and Trino name a new table's folder. Nobody can guess a later one.
	uniqueFolder = regexp.MustCompile(`^[^/]*-[0-9a-f]{32}$`)
)

func placeOf(file *metafile.File) (location string, properties map[string]string) {
	switch {
	case file.Table != nil:
		return file.Table.Location, file.Table.Properties
	case file.View != nil:
		return file.View.Location, file.View.Properties
	}
	return "", nil
}

// Folders returns where a table or view keeps its files.
func Folders(file *metafile.File) []string {
	location, properties := placeOf(file)
	folders := []string{location}
	for _, name := range folderProperties {
		if folder := properties[name]; folder != "" && !files.Contains(location, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// checkPlaces refuses, of anyone but an admin, a version that names files outside its own folders. base
// is empty for a new entry.
func (s *Service) checkPlaces(ctx context.Context, w *catalog.Writer, name catalog.Name, base, next *metafile.File) error {
	if catalog.IsAdmin(ctx) {
		return nil
	}
	own := Folders(base)
	if location, _ := placeOf(next); !files.Contains(own[0], location) {
		if err := s.checkUnused(ctx, w, name, location); err != nil {
			return err
		}
		own = append(own, location)
	}
	return checkWithin(ctx, own, base, next)
}

func checkWithin(ctx context.Context, own []string, base, next *metafile.File) error {
	named := Folders(next)
	if next.Table != nil {
		added := next.Table.Snapshots
		if base.Table != nil {
			added = snapshotsOnlyIn(next.Table, base.Table)
		}
		for _, snapshot := range added {
			named = slices.Concat(named, []string{snapshot.ManifestList}, snapshot.Manifests)
		}
	}
	for _, location := range named {
		if location != "" && !slices.ContainsFunc(own, func(folder string) bool { return files.Contains(folder, location) }) {
			return catalog.RequireAdmin(ctx, "give a table files outside its own folder, such as "+location)
		}
	}
	return nil
}

// checkUnused takes a folder for new if it is named as one, and no table has left its metadata there.
func (s *Service) checkUnused(ctx context.Context, w *catalog.Writer, name catalog.Name, location string) error {
	namespace, err := w.Get(ctx, catalog.Namespace, name.Parent())
	if err != nil {
		return err
	}
	refusal := catalog.RequireAdmin(ctx, "choose the location "+location)
	if folder, _ := files.Relative(s.NamespaceLocation(namespace.Name, namespace.Properties), location); !uniqueFolder.MatchString(folder) {
		return refusal
	}
	for _, marks := range []string{"metadata/", delta.LogFolder} {
		for file, err := range s.files.List(ctx, strings.TrimRight(location, "/")+"/"+marks) {
			if err != nil {
				return err
			} else if strings.Contains(path.Base(file.Name), ".json") {
				return refusal
			}
		}
	}
	return nil
}

// checkPointer is checkPlaces for a file that a client wrote, which must lie in the table's own folders.
func checkPointer(ctx context.Context, own []string, base, next *metafile.File) error {
	if catalog.IsAdmin(ctx) {
		return nil
	} else if !slices.ContainsFunc(own, func(folder string) bool { return files.Contains(folder, next.Location) }) {
		return catalog.RequireAdmin(ctx, "register "+next.Location)
	}
	return checkWithin(ctx, own, base, next)
}
