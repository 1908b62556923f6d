package gc

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// claims reports whether a file is its table's by its place and its name alone.
func (r *run) claims(folder postgres.Folder, name string) bool {
	if format.Role(folder.Claim) == format.StoreFolder {
		return !r.config.Directories.StaysInStore(name, r.hasLinked[folder.TableID])
	}
	// Another catalog may have registered the table, and merged into it.
	if r.hasOwnMark(folder, name) && !r.sharesWarehouse {
		return true
	}
	return format.Role(folder.Claim) == format.TableFolder &&
		slices.ContainsFunc(r.upkeeps, func(u format.Upkeep) bool { return u.IsWrittenByEngines(name) })
}

// hasOwnMark reports whether a file has a name that Tarn gives to those of the folder's table.
func (r *run) hasOwnMark(folder postgres.Folder, name string) bool {
	signer := format.Signer{Warehouse: r.files.Warehouse(), TableID: folder.TableID}
	return strings.Contains(name, format.OwnMark(folder.TableID)) || signer.HasSigned(folder.Path+"/"+name)
}

// owners is what a run knows of whose the files are. Tables go by their shared id.
type owners struct {
	lock    sync.Mutex
	folders map[fileset.Key]postgres.Folder
	unsaved []postgres.Folder
	learnt  fileset.Keys
	// isOwned has the tables that were adopted or unregistered.
	isOwned map[string]bool
	// retained has the tables of which a version is, and closed those of which no file may be deleted.
	retained, closed map[string]bool
	// unread holds the tables that cannot be read, and outside the folders beyond their own that tables name.
	unread, outside sync.Map
}

func (r *run) loadFolders(ctx context.Context) error {
	all, err := allPages(ctx, []byte{}, r.db.Folders, func(f postgres.Folder) []byte { return f.Key })
	r.folders = make(map[fileset.Key]postgres.Folder, len(all))
	r.retained, r.closed = map[string]bool{}, map[string]bool{}
	for _, folder := range all {
		r.folders[fileset.Key(folder.Key)] = folder
	}
	return err
}

func (r *run) saveFolders(ctx context.Context) error {
	for chunk := range slices.Chunk(r.unsaved, rowsPerStatement) {
		if err := r.db.PutFolders(ctx, chunk); err != nil {
			return err
		}
	}
	r.unsaved = nil
	return r.guardReferencedFolders(ctx)
}

func (s *Service) newFolder(id, name, path string, role format.Role) postgres.Folder {
	path = strings.TrimRight(path, "/")
	key, now := fileset.KeyOf(id+" "+path), s.store.Now()
	return postgres.Folder{Key: key[:], TableID: id, Name: name, Path: path, Claim: string(role), NotedAt: now}
}

// learn keeps the name that it is told first in a run, which is a head's if any has the table.
func (r *run) learn(folder postgres.Folder) {
	r.lock.Lock()
	defer r.lock.Unlock()
	key := fileset.Key(folder.Key)
	known, ok := r.folders[key]
	if ok {
		folder.Claim = known.Claim
	}
	isFirst := r.learnt.Add(key)
	if isFirst && (!ok || known.Name != folder.Name) && !strings.ContainsRune(folder.Path, 0) {
		r.folders[key] = folder
		r.unsaved = append(r.unsaved, folder)
	}
}

// learnFolder passes over all but the folders in which files may be collected.
func (r *run) learnFolder(entry *catalog.Entry, path string, role format.Role) {
	if role == format.StoreFolder {
		r.learn(r.newFolder(entry.ID, entry.Name.String(), path, role))
	} else if (role == format.TableFolder || role == format.NamedFolder) && !r.isAnothers(entry) {
		r.learn(r.newFolder(sharedID(entry), entry.Name.String(), path, role))
	}
}

func (r *run) retain(entry *catalog.Entry) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.retained[sharedID(entry)] = true
}

// guard keeps all files of a table. Its folders are nil if its metadata cannot be read.
func (r *run) guard(entry *catalog.Entry, folders []string) {
	if folders == nil {
		folders = []string{r.tableFolderOf(entry, entry.MetadataLocation)}
	}
	for _, folder := range folders {
		r.guarded.AddFolder(folder)
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.closed[sharedID(entry)] = true
}

// openFolders returns the folders to look for garbage in, and guards the others.
func (r *run) openFolders() []postgres.Folder {
	return slices.DeleteFunc(slices.Collect(maps.Values(r.folders)), func(folder postgres.Folder) bool {
		isClosed := r.closed[folder.TableID] || r.wasGivenAway(folder.TableID)
		if isClosed {
			r.guarded.AddFolder(folder.Path)
		}
		return isClosed
	})
}
