package iceberg

import (
	"context"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

const maxFolderName = 48

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// folderName keeps to characters that every store and engine treats alike. It need not be unique.
func folderName(part string) string {
	// Hadoop hides folders that start with an underscore.
	name := strings.TrimLeft(unsafeInPath.ReplaceAllString(part, "_"), "_")
	if name == "" {
		return "x"
	}
	return name[:min(len(name), maxFolderName)]
}

// NamespaceLocation returns where the tables of a namespace with these properties go by default.
func (s *Service) NamespaceLocation(name catalog.Name, properties map[string]string) string {
	if location := properties[catalog.LocationProperty]; location != "" {
		return location
	}
	location := s.files.Warehouse()
	for _, part := range name {
		location += "/" + folderName(part)
	}
	return location
}

// CheckNamespaceLocation refuses properties that would put a namespace's tables out of reach.
func (s *Service) CheckNamespaceLocation(properties map[string]string) error {
	if location := properties[catalog.LocationProperty]; location != "" {
		return s.files.Check(location)
	}
	return nil
}

// locate checks that an entry can take a name. It returns the requested location or, without one, a
// folder of the entry's own, which no table of that name on another branch or at another time has.
func (s *Service) locate(ctx context.Context, w *catalog.Writer, kind catalog.Kind, name catalog.Name, requested string) (string, error) {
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
	for found, err := range s.files.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(found.Name, "00000-") || !strings.Contains(found.Name, ".metadata.json") {
			continue
		}
		first, err := s.metadata.Load(ctx, folder+"/"+found.Name, false)
		if err != nil && catalog.KindOf(err).IsRefusal() {
			continue // a view's, or a failed write
		} else if err != nil {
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
	for found, err := range s.files.List(ctx, folder) {
		if err != nil {
			return err
		} else if isShared = folder+"/"+found.Name != file.Location; isShared {
			break
		}
	}
	if !isShared && !isUncommitted {
		return nil
	}
	return s.catalog.Collector().NoteFolder(ctx, newEntry(name, file, false).ID, name, folder, isShared)
}
