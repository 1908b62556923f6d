package iceberg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Whoever may write a table may read the files at its location, through Tarn and with vended credentials.
// So only an admin may point a table at a place that could be another's.

// metadataEndings mark the files that say where a table's folders are. Vended credentials write none.
var metadataEndings = []string{".metadata.json", ".metadata.json.gz"}

// checkPlaces refuses a version that names files in a working directory or, of anyone but an admin, outside its own
// folders. base is empty for a new entry.
func (s *Service) checkPlaces(ctx context.Context, w *catalog.Writer, name catalog.Name, base, next *metafile.File) error {
	if err := s.checkOwnPlaces(ctx, w, name, base, next); err != nil {
		return err
	}
	return s.checkNoWorkingDirectory(ctx, base, next)
}

func (s *Service) checkOwnPlaces(
	ctx context.Context, w *catalog.Writer, name catalog.Name, base, next *metafile.File,
) error {
	if w.Caller.IsAdmin() {
		return nil
	}
	own := base.Folders()
	if location := next.Folders()[0]; !files.Contains(own[0], location) {
		if err := s.checkUnused(ctx, w, name, location); err != nil {
			return err
		}
		own = append(own, location)
	}
	return checkWithin(ctx, w.Caller, own, base, next)
}

func checkWithin(ctx context.Context, caller catalog.Caller, own []string, base, next *metafile.File) error {
	added := namedFiles(next.Table)
	for location := range namedFiles(base.Table) {
		delete(added, location)
	}
	for _, location := range append(next.Folders(), slices.Sorted(maps.Keys(added))...) {
		if location != "" && !slices.ContainsFunc(own, func(folder string) bool { return files.Contains(folder, location) }) {
			return caller.RequireAdmin("give a table files outside its own folder, such as " + location)
		}
	}
	return nil
}

// namedFiles returns the manifest lists, manifests and statistics that a table's metadata names itself.
func namedFiles(table *metadata.Table) map[string]bool {
	named := map[string]bool{}
	if table == nil {
		return named
	}
	for _, snapshot := range table.Snapshots {
		named[snapshot.ManifestList] = true
		for _, manifest := range snapshot.Manifests {
			named[manifest] = true
		}
	}
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		named[file.Path] = true
	}
	return named
}

func isMetadataFile(name string) bool {
	return slices.ContainsFunc(metadataEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// checkUnused takes a folder for new if it is named as one, and no table has left its metadata there.
func (s *Service) checkUnused(ctx context.Context, w *catalog.Writer, name catalog.Name, location string) error {
	namespace, err := w.Get(ctx, catalog.Namespace, name.Parent())
	if err != nil {
		return err
	}
	refusal := w.Caller.RequireAdmin("choose the location " + location)
	if folder, _ := files.Relative(s.NamespaceLocation(namespace.Name, namespace.Properties), location); !metafile.UniqueFolder.MatchString(folder) {
		return refusal
	}
	for file, err := range s.files.List(ctx, location) {
		if err != nil {
			return err
		} else if isMetadataFile(file.Name) || strings.HasPrefix(file.Name, deltalog.LogFolder) {
			return refusal
		}
	}
	return nil
}

// checkNeighbours refuses the folder that goes with a name, if an earlier table of that name has kept it
// on moving to a namespace that the caller may not write.
func (s *Service) checkNeighbours(ctx context.Context, w *catalog.Writer, folder string) error {
	ids, err := s.tablesCreatedIn(ctx, folder)
	if err != nil {
		return err
	}
	for _, id := range ids {
		entry, err := w.Start().ByID(ctx, id)
		if err != nil {
			return err
		} else if entry != nil && w.CheckGranted(entry.Kind, entry.Name) != nil {
			return ErrFolderTaken(ctx, w.Caller, folder)
		}
	}
	return nil
}

// ErrFolderTaken refuses anyone but an admin the folder of a table that its grants do not cover.
func ErrFolderTaken(ctx context.Context, caller catalog.Caller, folder string) error {
	return caller.RequireAdmin("reuse " + folder + ", where a table of another namespace has its files")
}

// checkPointer refuses, before it is read, a client's metadata file that is not in the table's own folders,
// or that vended credentials could write again.
func checkPointer(ctx context.Context, caller catalog.Caller, own []string, location string) error {
	if isMetadataFile(location) && slices.ContainsFunc(own, func(folder string) bool { return files.Contains(folder, location) }) {
		return nil
	}
	return caller.RequireAdmin("register " + location + ", which is no *.metadata.json in the table's own folder")
}
