package iceberg

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// An engine deletes the files that one version of a table does not name, unaware that other refs and
// earlier commits do. Most ask gc.enabled first. Trino does not, and clears out the table's location,
// so engines are served a stand-in location that holds no committed file. What is stored has the real one.

const (
	gcProperty           = "gc.enabled"
	deleteOldMetadataKey = "write.metadata.delete-after-commit.enabled"
	dataPathProperty     = "write.data.path"
	metadataPathProperty = "write.metadata.path"

	// The stand-ins lie in the real location. No engine names a table's folder with a dot. Both are a stored format.
	emptyFolder  = "tarn.empty"
	writeFolders = "tarn.writes"
	// unwrittenFolder is only served to those who cannot commit, or who follow the write paths.
	unwrittenFolder = writeFolders + "/0000000000000000"
)

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// UnwrittenLocation returns a folder within a table's location that an engine may delete at any time.
func UnwrittenLocation(table *metadata.Table) string {
	return strings.TrimRight(metafile.RealLocation(table.Location), "/") + "/" + unwrittenFolder
}

// withOwnProperties returns a copy of table whose location and properties can be changed.
func withOwnProperties(table *metadata.Table) *metadata.Table {
	copied := *table
	copied.Properties = make(map[string]string, len(table.Properties)+3)
	maps.Copy(copied.Properties, table.Properties)
	return &copied
}

// forStorage returns table, or a copy of it, as it is to be stored: with its real location, and with properties
// under which engines delete nothing.
func forStorage(table *metadata.Table) *metadata.Table {
	if table == nil {
		return nil
	}
	location := metafile.RealLocation(table.Location)
	_, deletesOld := table.Properties[deleteOldMetadataKey]
	// Clients send the served paths back with a staged or replaced table.
	echoed := servedPaths(table.Properties, location)
	isGuarded := table.Properties[gcProperty] == "false" && !deletesOld
	if isGuarded && location == table.Location && len(echoed) == 0 {
		return table
	}
	table = table.Clone()
	table.Location = location
	table.Properties[gcProperty] = "false"
	delete(table.Properties, deleteOldMetadataKey)
	for _, key := range echoed {
		delete(table.Properties, key)
	}
	return table
}

// servedPaths returns the keys of the write paths that are those with which a table at location is served.
func servedPaths(properties map[string]string, location string) (keys []string) {
	root := strings.TrimRight(location, "/")
	if path := properties[dataPathProperty]; path != "" && path == root+"/data" {
		keys = append(keys, dataPathProperty)
	}
	if path := properties[metadataPathProperty]; path != "" && path == root+"/metadata" {
		keys = append(keys, metadataPathProperty)
	}
	return keys
}

// withWritePaths returns a table as REST serves it. Its location is a folder within the real one, and stays empty
// because the write paths lead to the usual folders.
func withWritePaths(table *metadata.Table, folder string) *metadata.Table {
	table = withOwnProperties(forStorage(table))
	root := strings.TrimRight(table.Location, "/")
	if !hasDataPath(table.Properties) {
		table.Properties[dataPathProperty] = root + "/data"
	}
	table.Properties[metadataPathProperty] = metafile.Folder(root, table.Properties)
	table.Location = root + "/" + folder
	return table
}

func hasDataPath(properties map[string]string) bool {
	return properties[dataPathProperty] != "" || properties["write.folder-storage.path"] != "" ||
		properties["write.object-storage.path"] != "" && isTrue(properties["write.object-storage.enabled"])
}

// withWriteFolder returns a table as Thrift serves it on a branch. Trino 434 will not drop a table that has
// write paths, so here the location is where engines write. It is retired before any file in it is committed.
func withWriteFolder(table *metadata.Table, folder string) *metadata.Table {
	table = withOwnProperties(forStorage(table))
	table.Location = strings.TrimRight(table.Location, "/") + "/" + writeFolders + "/" + folder
	return table
}

// dropCopiedLocations takes out of a new table's request the places that another table was served with, which
// statements such as CREATE TABLE LIKE pass on.
func dropCopiedLocations(request *metadata.NewTableRequest) {
	original, isDefault := strings.CutSuffix(request.Properties[dataPathProperty], "/data")
	if metafile.IsStandIn(request.Location) {
		original = metafile.RealLocation(request.Location)
		request.Location = ""
	} else if !isDefault || !metafile.IsUniqueFolder(original) {
		return
	}
	for _, key := range servedPaths(request.Properties, original) {
		delete(request.Properties, key)
	}
}

// checkSnapshotRemoval refuses a commit that removes snapshots if its engine has turned gc.enabled on for it,
// and so will delete their files.
func checkSnapshotRemoval(name catalog.Name, sent *metadata.Table) error {
	if sent.Properties[gcProperty] == "false" {
		return nil
	}
	return catalog.Invalidf(
		"Cannot remove snapshots of %s while %s is on: the engine would delete files that other branches or "+
			"history need. Tarn does this by itself now: `tarn gc` expires snapshots and deletes their files",
		name, gcProperty)
}

// Some clients, such as iceberg-rust, ignore the write paths and fill the location that was served as empty.
// From the first such commit on, each load of that table is served a folder that no other has had.

// usedMaxAge is how soon a server learns of such a commit on another.
const usedMaxAge = time.Second

// usedStandIns has the real locations of those tables.
type usedStandIns struct {
	reading sync.Mutex
	latest  atomic.Pointer[locationSet]
}

type locationSet struct {
	locations map[string]bool
	rows      int
	readAt    time.Time
}

func (f *usedStandIns) readSince(ctx context.Context, db WriteFolderStore, since time.Time) (*locationSet, error) {
	if set := f.latest.Load(); set != nil && set.readAt.After(since) {
		return set, nil
	}
	f.reading.Lock()
	defer f.reading.Unlock()
	var next locationSet
	if set := f.latest.Load(); set != nil {
		next = *set
	}
	if next.readAt.After(since) {
		return &next, nil
	}
	next.readAt = time.Now()
	rows, err := db.FilledLocations(ctx, next.rows)
	if err != nil {
		return nil, err
	}
	if len(rows) > 0 {
		next.rows = len(rows)
		next.locations = make(map[string]bool, len(rows))
		for _, location := range rows {
			next.locations[location] = true
		}
	}
	f.latest.Store(&next)
	return &next, nil
}

// noteUsedStandIn comes before a commit of some snapshots lands.
func (s *Service) noteUsedStandIn(ctx context.Context, added []*metadata.Snapshot) error {
	for _, snapshot := range added {
		location, _, isInEmptyFolder := strings.Cut(snapshot.ManifestList, "/"+emptyFolder+"/")
		if !isInEmptyFolder {
			continue
		}
		known, err := s.standIns.readSince(ctx, s.config.DB, time.Now().Add(-usedMaxAge))
		if err != nil || known.locations[location] {
			return err
		}
		isWritten, err := s.config.Files.Exists(ctx, snapshot.ManifestList)
		if !isWritten {
			return err
		}
		if err := s.config.DB.PutFilledLocation(ctx, location); err != nil {
			return err
		}
		_, err = s.standIns.readSince(ctx, s.config.DB, time.Now())
		return err
	}
	return nil
}

// newWriteFolder returns a name under writeFolders that has never been served.
func newWriteFolder() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return hex.EncodeToString(random[:])
}

// WriteFolderStore is what the package needs of the database.
type WriteFolderStore interface {
	WriteFolder(ctx context.Context, tableID, branch, fresh string) (string, error)
	RetireWriteFolder(ctx context.Context, tableID, branch string) error
	PutFilledLocation(ctx context.Context, location string) error
	FilledLocations(ctx context.Context, known int) ([]string, error)
}
