package gc

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	RefLogStore
	ObjectStore
	LockStore
	AuditStore
	CheckStore
	MergeRequestStore
	ExportStore
	DirectoryStore
	WriteFolderStore
	CollectionStore
	GarbageStore
	FolderStore
}

// Package postgres describes the methods.
type (
	RefLogStore interface {
		LoggedRefs(ctx context.Context, after string, limit int) ([]string, error)
		PruneRefLog(ctx context.Context, key string, after, before time.Time, limit int) (*time.Time, error)
	}
	ObjectStore interface {
		FirstCommit(ctx context.Context) ([]byte, error)
		CommitsContaining(ctx context.Context, texts ...string) ([][]byte, error)
	}
	LockStore interface {
		Locks(ctx context.Context, scope, prefix string) (locks []postgres.ListedLock, err error)
	}
	AuditStore interface {
		PutAuditEvent(ctx context.Context, event postgres.AuditEvent) error
	}
	CheckStore interface {
		PruneChecks(ctx context.Context, before time.Time) error
	}
	MergeRequestStore interface {
		MergeRequests(ctx context.Context, q postgres.MergeRequestQuery) ([]postgres.MergeRequest, error)
	}
	ExportStore interface {
		Exports(ctx context.Context, destination string, below int64, limit int) ([]postgres.Export, error)
		ExportTables(ctx context.Context, export int64) ([]postgres.ExportTable, error)
	}
	DirectoryStore interface {
		AllDirectories(ctx context.Context, after int64, limit int) ([]postgres.Directory, error)
		ForgetDirectory(ctx context.Context, id int64) error
		DirectoryFiles(ctx context.Context, id int64, prefixes []string) ([]postgres.DirectoryFile, error)
	}
	WriteFolderStore interface {
		PruneWriteFolders(ctx context.Context) error
	}
	CollectionStore interface {
		Retentions(ctx context.Context) ([]postgres.Retention, error)
		PutRetention(ctx context.Context, r postgres.Retention, event postgres.AuditEvent) error
		DeleteRetention(ctx context.Context, refs string, event postgres.AuditEvent) error
		AddCollection(ctx context.Context, c postgres.Collection, keep int) (int64, error)
		UpdateCollection(ctx context.Context, c postgres.Collection) error
		Collections(ctx context.Context, below int64, limit int) ([]postgres.Collection, error)
		Markers(ctx context.Context) ([]postgres.Marker, error)
		AddMarker(ctx context.Context, location string, isFirst bool) error
		DeleteMarker(ctx context.Context, location string) error
		PutErased(ctx context.Context, tableID string, keys [][]byte, at time.Time) error
		ErasedTables(ctx context.Context) ([]string, error)
		ErasedAt(ctx context.Context, key []byte) (time.Time, error)
	}
	GarbageStore interface {
		DropUnconfirmedGarbage(ctx context.Context) error
		KnownGarbage(ctx context.Context, keys [][]byte) ([]postgres.Garbage, error)
		PutGarbage(ctx context.Context, collection int64, all []postgres.Garbage) error
		ConfirmGarbage(ctx context.Context, collection int64) error
		AllGarbage(ctx context.Context, after []byte, limit int) ([]postgres.SeenGarbage, error)
		DeleteGarbage(ctx context.Context, keys [][]byte) error
		RememberDeleted(ctx context.Context, keys [][]byte, at time.Time) error
		DeletedFiles(ctx context.Context, after []byte, limit int) ([]postgres.DeletedFile, error)
		ForgetDeleted(ctx context.Context, keys [][]byte) error
	}
	FolderStore interface {
		PutFolders(ctx context.Context, folders []postgres.Folder) error
		Folders(ctx context.Context, after []byte, limit int) ([]postgres.Folder, error)
		HasFolders(ctx context.Context, tableID string) (bool, error)
		DeleteFolder(ctx context.Context, key []byte) error
		PutOwnership(ctx context.Context, h postgres.Ownership) error
		Ownerships(ctx context.Context) ([]postgres.Ownership, error)
		DeleteOwnership(ctx context.Context, h postgres.Ownership) error
		PutReferencedFolders(ctx context.Context, folders []postgres.ReferencedFolder) error
		ReferencedFolders(ctx context.Context, after []byte, limit int) ([]postgres.ReferencedFolder, error)
		DeleteReferencedFolder(ctx context.Context, key []byte) error
	}
)
