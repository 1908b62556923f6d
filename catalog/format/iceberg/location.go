package iceberg

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

const maxFolderName = 48

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// folderName keeps to characters that every store and engine treats alike. It need not be unique.
func folderName(part string) string {
	// Hadoop hides folders that start with an underscore.
	name := cmp.Or(strings.TrimLeft(unsafeInPath.ReplaceAllString(part, "_"), "_"), "x")
	return name[:min(len(name), maxFolderName)]
}

// NamespaceLocation returns where the tables of a namespace with these properties go by default.
func (s *Service) NamespaceLocation(name catalog.Name, properties map[string]string) string {
	if location := properties[catalog.LocationProperty]; location != "" {
		return location
	}
	location := s.config.Files.Warehouse()
	for _, part := range name {
		location += "/" + folderName(part)
	}
	return location
}

// checkNamespaceLocation refuses properties that would put a namespace's tables out of reach.
func (s *Service) checkNamespaceLocation(properties map[string]string) error {
	if location := properties[catalog.LocationProperty]; location != "" {
		return s.config.Files.Check(location)
	}
	return nil
}

// locate checks that an entry can take a name. It returns the requested location or, without one, a
// folder of the entry's own, which no table of that name on another branch or at another time has.
func (s *Service) locate(
	ctx context.Context, w *catalog.Writer, kind catalog.Kind, name catalog.Name, requested string,
) (string, error) {
	if _, err := w.Vacancy(ctx, kind, name); err != nil {
		return "", err
	}
	if requested != "" {
		return requested, nil
	}
	namespace, err := w.Get(ctx, catalog.Namespace, name.Parent())
	if err != nil {
		return "", err
	}
	parent := strings.TrimRight(s.NamespaceLocation(namespace.Name, namespace.Properties), "/")
	return parent + "/" + folderName(name.Last()) + "-" + strings.ReplaceAll(uuid.NewString(), "-", ""), nil
}

// tablesCreatedIn returns the ids of the tables that were created with a location.
func (s *Service) tablesCreatedIn(ctx context.Context, location string) (ids []string, err error) {
	folder := metafile.Folder(location, nil)
	for found, err := range s.config.Files.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(found.Name, "00000-") || !strings.Contains(found.Name, ".metadata.json") {
			continue
		}
		first, err := s.metadata.Load(ctx, folder+"/"+found.Name, false)
		if err != nil && catalog.KindOf(err).IsRefusal() {
			continue // a view's, or a failed write
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, newEntry(nil, first, false).ID)
	}
	return ids, nil
}

// noteFolder tells the collector what it could not learn from commits about a folder that is named as a table's
// own: that it had other files first, or that it is of a creation which may never be committed.
func (s *Service) noteFolder(ctx context.Context, name catalog.Name, file *metafile.File, isUncommitted bool) error {
	folder := file.Folders()[0]
	if !metafile.IsUniqueFolder(folder) {
		return nil
	}
	isShared := false
	for found, err := range s.config.Files.List(ctx, folder) {
		if err != nil {
			return err
		}
		if folder+"/"+found.Name != file.Location {
			isShared = true
			break
		}
	}
	if !isShared && !isUncommitted {
		return nil
	}
	return s.config.Catalog.Collector().NoteFolder(ctx, newEntry(name, file, false).ID, name, folder, isShared)
}

// Whoever may write a table may read the files at its location, through Tarn and with vended credentials.
// So only an admin may point a table at a place that could be another's.

// metadataEndings mark the files that say where a table's folders are. Vended credentials write none.
var metadataEndings = []string{".metadata.json", ".metadata.json.gz"}

// checkLocations refuses a version that names files in a working directory or, of anyone but an admin, outside its own
// folders. base is empty for a new entry.
func (s *Service) checkLocations(
	ctx context.Context, w *catalog.Writer, name catalog.Name, base, next *metafile.File,
) error {
	if !w.Caller.IsAdmin() {
		own := base.Folders()
		if location := next.Folders()[0]; !files.Contains(own[0], location) {
			if err := s.checkUnused(ctx, w, name, location); err != nil {
				return err
			}
			own = append(own, location)
		}
		if err := checkWithin(w.Caller, own, base, next); err != nil {
			return err
		}
	}
	return s.checkNoWorkingDirectory(ctx, base, next)
}

func isInAny(folders []string, location string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return files.Contains(folder, location) })
}

func checkWithin(caller catalog.Caller, own []string, base, next *metafile.File) error {
	added := namedFiles(next.Table)
	for location := range namedFiles(base.Table) {
		delete(added, location)
	}
	for _, location := range append(next.Folders(), slices.Sorted(maps.Keys(added))...) {
		if location != "" && !isInAny(own, location) {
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
	folder, _ := files.Relative(s.NamespaceLocation(namespace.Name, namespace.Properties), location)
	if !metafile.UniqueFolder.MatchString(folder) {
		return refusal
	}
	for file, err := range s.config.Files.List(ctx, location) {
		if err != nil {
			return err
		}
		if isMetadataFile(file.Name) || strings.HasPrefix(file.Name, deltaLogFolder) {
			return refusal
		}
	}
	return nil
}

// checkEarlierTables refuses the folder that goes with a name, if an earlier table of that name has kept it
// on moving to a namespace that the caller may not write.
func (s *Service) checkEarlierTables(ctx context.Context, w *catalog.Writer, folder string) error {
	ids, err := s.tablesCreatedIn(ctx, folder)
	if err != nil {
		return err
	}
	for _, id := range ids {
		entry, err := w.Start().ByID(ctx, id)
		if err != nil {
			return err
		}
		if entry != nil && w.CheckGranted(entry.Kind, entry.Name) != nil {
			return ErrFolderTaken(w.Caller, folder)
		}
	}
	return nil
}

// ErrFolderTaken refuses anyone but an admin the folder of a table that its grants do not cover.
func ErrFolderTaken(caller catalog.Caller, folder string) error {
	return caller.RequireAdmin("reuse " + folder + ", where a table of another namespace has its files")
}

// deltaLogFolder shows that a folder is a Delta table's.
const deltaLogFolder = "_delta_log/"
