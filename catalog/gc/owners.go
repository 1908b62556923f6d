package gc

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A folder's claim says which of its files are its table's, besides those that a version has named. They are
// a stored format.
const (
	// claimNamed is for a folder that a user chose, and may share with anything.
	claimNamed = "named"
	// claimTable takes in the folders that engines write to, such as data/ and metadata/.
	claimTable = "table"
	claimAll   = "all"
)

func claims(folder postgres.Folder, name string) bool {
	return folder.Claim == claimAll && !strings.HasPrefix(name, workdir.SetAsideFolder) ||
		folder.Claim == claimTable && iceberg.IsWrittenByEngines(name)
}

// owners is what a run knows of whose the files are. Tables go by their family.
type owners struct {
	lock    sync.Mutex
	folders map[reach.Key]postgres.Folder
	unsaved []postgres.Folder
	learnt  reach.Keys
	// isOwned has the tables that were adopted or unregistered.
	isOwned map[string]bool
	// retained has the tables of which a version is, and closed those of which no file may be deleted.
	retained, closed map[string]bool
}

func (r *run) loadFolders(ctx context.Context) error {
	all, err := allPages(ctx, []byte{}, r.db.Folders, func(f postgres.Folder) []byte { return f.Key })
	r.folders, r.retained, r.closed = make(map[reach.Key]postgres.Folder, len(all)), map[string]bool{}, map[string]bool{}
	for _, folder := range all {
		r.folders[reach.Key(folder.Key)] = folder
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
	return r.guardBorrowedFolders(ctx)
}

func (s *Service) newFolder(id, name, path, claim string) postgres.Folder {
	path = strings.TrimRight(path, "/")
	key := reach.KeyOf(id + " " + path)
	return postgres.Folder{Key: key[:], TableID: id, Name: name, Path: path, Claim: claim, NotedAt: s.store.Now()}
}

// learn keeps the name that it is told first in a run, which is a head's if any has the table.
func (r *run) learn(folder postgres.Folder) {
	r.lock.Lock()
	defer r.lock.Unlock()
	key := reach.Key(folder.Key)
	known, ok := r.folders[key]
	if ok {
		folder.Claim = known.Claim
	}
	if r.learnt.Add(key) && (!ok || known.Name != folder.Name) && !strings.ContainsRune(folder.Path, 0) {
		r.folders[key], r.unsaved = folder, append(r.unsaved, folder)
	}
}

func (r *run) learnFolders(entry *catalog.Entry, file *metafile.File) {
	if entry.IsForeign && !r.isAdopted(entry.ID) {
		return
	}
	for i, path := range file.Folders() {
		claim := claimNamed
		if i == 0 && (metafile.IsUniqueFolder(path) || r.config.Hive.Directories().IsTableFolder(path)) {
			claim = claimTable
		}
		r.learn(r.newFolder(family(entry), entry.Name.String(), path, claim))
	}
}

func (r *run) learnStore(entry *catalog.Entry, store string) {
	if store != "" {
		r.learn(r.newFolder(entry.ID, entry.Name.String(), store, claimAll))
	}
}

func (r *run) retain(entry *catalog.Entry) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.retained[family(entry)] = true
}

// guard keeps all files of a table, whose metadata may be nil.
func (r *run) guard(entry *catalog.Entry, file *metafile.File) {
	if location := entry.MetadataLocation; file == nil {
		r.guarded.AddFolder(strings.TrimSuffix(folderOf(location), "/metadata"))
	} else {
		for _, folder := range file.Folders() {
			r.guarded.AddFolder(folder)
		}
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	r.closed[family(entry)] = true
}

// openFolders returns the folders to look for garbage in, and guards the others.
func (r *run) openFolders() []postgres.Folder {
	return slices.DeleteFunc(slices.Collect(maps.Values(r.folders)), func(folder postgres.Folder) bool {
		isOwned, wasHandedOver := r.isOwned[folder.TableID]
		isClosed := r.closed[folder.TableID] || wasHandedOver && !isOwned
		if isClosed {
			r.guarded.AddFolder(folder.Path)
		}
		return isClosed
	})
}
