package workdir

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Stores are what the package needs of the database.
type Stores struct {
	DirectoryStore
	RecordingStore
	KeptFolderStore
}

// Package postgres describes the methods.
type (
	DirectoryStore interface {
		Directory(ctx context.Context, place, tableID string) (postgres.Directory, error)
		DirectoryAt(ctx context.Context, path string) (postgres.Directory, error)
		Directories(ctx context.Context, place string) ([]postgres.Directory, error)
		AddDirectory(ctx context.Context, dir postgres.Directory) (postgres.Directory, error)
		DirectoryFiles(ctx context.Context, id int64, prefixes []string) ([]postgres.DirectoryFile, error)
		PendingFiles(ctx context.Context, id int64) ([]postgres.DirectoryFile, error)
		SaveDirectory(context.Context, postgres.LockID, postgres.Directory, []postgres.DirectoryFile) error
		ClearRestored(ctx context.Context, lock postgres.LockID, id int64, stamp string) error
		MarkRestored(ctx context.Context, lock postgres.LockID, id int64) error
		StampDirectory(ctx context.Context, lock postgres.LockID, id int64, stamp string) error
		DeleteDirectory(ctx context.Context, lock postgres.LockID, id int64) error
		HasDirectoriesInUse(ctx context.Context) (bool, error)
		DirectoriesInUse(ctx context.Context, paths []string, place, prefix string) ([]string, error)
	}
	RecordingStore interface {
		BeginRecording(ctx context.Context, lock postgres.LockID, id int64, stored []string) error
		Recording(ctx context.Context, id int64) ([]string, error)
		EndedQueries(ctx context.Context, id int64) ([]postgres.EndedQueries, error)
		SaveEndedQueries(ctx context.Context, lock postgres.LockID, id int64, count postgres.EndedQueries) error
		NoteRecordedJob(ctx context.Context, id, job int64) error
	}
	KeptFolderStore interface {
		KeepFolder(ctx context.Context, kept postgres.KeptFolder) error
		KeptFolders(ctx context.Context, folders []string) ([]postgres.KeptFolder, error)
		ForgetKeptFolder(ctx context.Context, folder string) error
		NoteEmptyFolder(ctx context.Context, folder string, keep time.Duration) error
		WasEmptyFolder(ctx context.Context, folder string, within time.Duration) (bool, error)
	}
)
