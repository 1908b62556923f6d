package workdir

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/metastore"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// OwnDatabasePath returns the folder that Tarn gives a database at a version.
func (m *Manager) OwnDatabasePath(version versioning.Version, database string) string {
	return m.places() + "/" + placeOf(version).key + "/" + folderName(database) + ".db"
}

// SharedPath returns the folder for the partitions that a version adds to a shared table.
func (m *Manager) SharedPath(version versioning.Version, id string) string {
	return m.places() + "/" + placeOf(version).key + "/shared/" + id
}

// IsOwn reports whether a location is among the directories that Tarn hands out.
func (m *Manager) IsOwn(location string) bool { return files.Contains(m.places(), location) }

func (m *Manager) places() string { return m.Files.Warehouse() + "/hive" }

// DatabasePath returns the folder for the tables of a database, which need not exist. A location that
// the user gave it holds on main alone, as no two branches may share a directory.
func (m *Manager) DatabasePath(ctx context.Context, reader *catalog.Reader, database catalog.Name) (string, error) {
	if IsMain(reader.Version) && reader.CanRead(catalog.Namespace, database) {
		namespace, err := reader.FindNamespace(ctx, database)
		if err != nil {
			return "", err
		}
		if namespace != nil && namespace.Properties[catalog.LocationProperty] != "" {
			return strings.TrimRight(namespace.Properties[catalog.LocationProperty], "/"), nil
		}
	}
	return m.OwnDatabasePath(reader.Version, database.Last()), nil
}

// TablePath returns the working directory for a name. Engines work it out in the same way, and write
// there before they create the table.
func (m *Manager) TablePath(ctx context.Context, reader *catalog.Reader, name catalog.Name) (string, error) {
	database, err := m.DatabasePath(ctx, reader, name.Parent())
	return database + "/" + folderName(name.Last()), err
}

func folderName(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return metastore.Escape(strings.ToLower(name))
}

// uniqueSuffix follows the name in the path of a table with a log that Trino or Tarn has placed. A path that
// was used before could have another log in some client's cache.
var uniqueSuffix = regexp.MustCompile(`-[0-9a-f]{32}$`)

// IsUniquePath reports whether such a table's location goes with the name whose TablePath is given.
func IsUniquePath(tablePath, location string) bool {
	plain := uniqueSuffix.ReplaceAllString(strings.TrimRight(location, "/"), "")
	return hivetable.SameLocation(tablePath, location) || hivetable.SameLocation(tablePath, plain)
}

func uniquePath(tablePath string) string {
	id := uuid.New()
	return tablePath + "-" + hex.EncodeToString(id[:])
}

// pathFor returns where a table's working directory belongs, given the one that it has, if any. That is
// "" for a table with a log which needs a new one.
func (m *Manager) pathFor(ctx context.Context, table *hivetable.Table, dir *postgres.Directory) (string, error) {
	path, err := m.TablePath(ctx, table.Reader, table.Entry.Name)
	switch {
	case err != nil:
		return "", err
	case dir != nil && (dir.KeepsPath || m.hasLog(table) && IsUniquePath(path, dir.Path)):
		return dir.Path, nil
	case m.hasLog(table):
		return "", nil
	}
	return path, nil
}

// Locate returns the path of a table's working directory, and the directory if it is there and has been brought
// to the table. One with a log has no path until then.
func (m *Manager) Locate(ctx context.Context, table *hivetable.Table) (string, *postgres.Directory, error) {
	dir, err := m.directoryOf(ctx, placeOf(table.Reader.Version), table.Entry.ID)
	if err != nil {
		return "", nil, err
	}
	path, err := m.pathFor(ctx, table, dir)
	if err != nil || dir == nil || dir.WasShared || dir.Restored || dir.Path != path || !IsAt(dir, table) {
		return path, nil, err
	}
	return path, dir, nil
}

// IsAt reports whether a directory has been brought to a table's files and partitions.
func IsAt(dir *postgres.Directory, table *hivetable.Table) bool {
	return dir.Digest != nil && *dir.Digest == table.Entry.Parts
}

// directoryOf returns nil if a table has no directory in a place.
func (m *Manager) directoryOf(ctx context.Context, p Place, id string) (*postgres.Directory, error) {
	dir, err := m.DB.Directory(ctx, p.key, id)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil, nil
	}
	return &dir, err
}

// Place is a set of working directories: a branch's, or the disposable ones of a commit.
type Place struct {
	key      string
	Revision versioning.Revision
	IsBranch bool
}

func placeOf(version versioning.Version) Place {
	p, name := Place{key: PlaceOfCommit(version.Commit.ID)}, version.Commit.ID.String()
	if ref := version.Ref; ref != nil && ref.Kind == versioning.Branch {
		p.IsBranch, p.key, name = true, versioning.DefaultBranch, ref.Name
		if name != versioning.DefaultBranch {
			// A branch that takes a deleted one's name must not find what that one left unrecorded.
			hash := sha256.Sum256(fmt.Append(nil, name, ref.CreatedAt.UnixMicro()))
			folder := strings.ToLower(strings.ReplaceAll(name, "/", "-"))
			p.key = fmt.Sprintf("b-%.*s-%x", maxFolderName, folder, hash[:4])
		}
	}
	p.Revision, _ = versioning.ParseRevision(name) // it is a ref's name or a commit's id
	return p
}

// IsMain reports whether a version is the head of the default branch.
func IsMain(version versioning.Version) bool { return placeOf(version).key == versioning.DefaultBranch }

// StoreOf returns the folder for the recorded files of a new table.
func (m *Manager) StoreOf(id string) string { return m.stores() + "/" + id }

func (m *Manager) stores() string { return m.Files.Warehouse() + "/hive-files" }

// PlaceOf returns the key of the Place of a version's directories.
func PlaceOf(version versioning.Version) string { return placeOf(version).key }

// PlaceOfCommit is PlaceOf for a tag or a commit.
func PlaceOfCommit(id versioning.CommitID) string { return "at-" + id.String()[:20] }

// IsTableFolder reports whether a location is one that Tarn gives to a table's name.
func (m *Manager) IsTableFolder(location string) bool {
	below, _ := files.Relative(m.places(), location)
	parts := strings.Split(below, "/")
	return len(parts) == 3 && strings.HasSuffix(parts[1], ".db")
}
