package format

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/lru"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Collectable tells garbage collection of a format's files. Nothing is deleted but in a folder that a walk has given.
type Collectable interface {
	// WalkFiles visits all that a version names. It goes on after a fault, for which all files of the table stay.
	WalkFiles(ctx context.Context, walk Walk) ([]Fault, error)
	// StorageOf returns the table that holds a materialized view's rows, or nil.
	StorageOf(view *catalog.Entry) (*catalog.Entry, error)
}

// Walk is a look at the files of a table or view.
type Walk struct {
	Version
	// Earlier, if it has an entry, is walked too, so that what both name may be left out.
	Earlier Version
	// Expired, in a dry run, is what to walk in place of the version.
	Expired Expired
	// SkipsHistory leaves out the files that only a table's own earlier snapshots need.
	SkipsHistory bool
	// IsSerial reads one file at a time.
	IsSerial bool
	// Visit may be called from several goroutines, but gets a table's own folders before its Index and Content.
	Visit func(location string, role Role)
	// IsUnread is true once for each text, so that no file which names others is read twice.
	IsUnread func(text string) bool
	// Seen, unless nil, is where the walks that share IsUnread keep texts that spare each other work.
	Seen *lru.Cache[string, []byte]
	// Manifests counts the lists of data files that were read.
	Manifests *atomic.Int64
}

// Role is what a file or folder is to its table. Those of folders are a stored format.
type Role string

// The roles.
const (
	// Root is the version's metadata file, and Index another file that names files. The walk reads both.
	Root  Role = "root"
	Index Role = "index"
	// Content was put there by an engine, and Recorded by Tarn, in the table's StoreFolder.
	Content  Role = "content"
	Recorded Role = "recorded"
	// Logged is an earlier metadata file, which no reader needs. Copy is one that Tarn may have made for engines.
	Logged Role = "logged"
	Copy   Role = "copy"

	// SharedFolder has files that the version does not name, so all in it stay.
	SharedFolder Role = "shared"
	// NamedFolder was chosen by a user and may hold anything. Only files that a version has named are collected,
	// and those that have the table's OwnMark or are its Signer's.
	NamedFolder Role = "named"
	// TableFolder was made for the table, so files that Upkeep.IsWrittenByEngines knows are collected too.
	TableFolder Role = "table"
	// StoreFolder is written by Tarn alone. Any file in it is collected, unless it was set aside.
	StoreFolder Role = "all"
)

// ErrEncrypted means that a file names others, and takes a key to read.
var ErrEncrypted = errors.New("it is encrypted")

// Fault is a file that could not be read, so that what it names is unknown.
type Fault struct {
	Location string
	Err      error
}

// IsOutage tells a failure of the database or the warehouse, which will pass, from one of a single table.
func (f Fault) IsOutage(ctx context.Context, storage *files.Store) bool {
	if ctx.Err() != nil {
		return true
	}
	if !errors.Is(f.Err, files.ErrUnavailable) {
		return catalog.KindOf(f.Err) == catalog.Unavailable
	}
	return files.Contains(storage.Warehouse(), f.Location) && !errors.Is(f.Err, fs.ErrPermission)
}

// IsTableFault reports whether a failure to read or write a table's metadata concerns that table alone.
func IsTableFault(ctx context.Context, storage *files.Store, table *catalog.Entry, err error) bool {
	return errors.Is(err, files.ErrUnavailable) && !Fault{table.MetadataLocation, err}.IsOutage(ctx, storage)
}

// Upkeep is what collection and erasure need of a format whose tables have a history of their own.
type Upkeep interface {
	RowErasing
	// IsWrittenByEngines takes a file's name within a TableFolder.
	IsWrittenByEngines(name string) bool
	// IsMetadataFile reports whether a file is named as a version of a table is.
	IsMetadataFile(name string) bool
	// MetadataLog returns the versions that such a file follows, oldest first, and no Copy.
	MetadataLog(ctx context.Context, location string) ([]string, error)
	// PendingFiles returns nil unless a file is a stream's list of what it is yet to commit. Then it returns that file
	// and those in it.
	PendingFiles(ctx context.Context, location string) ([]string, error)
	// IsUniqueFolder reports whether no other catalog could have given a table the same TableFolder.
	IsUniqueFolder(path string) bool
	// CopiesFolder holds every Copy. IsCopyOf reports whether a file must stay while another does.
	CopiesFolder() string
	IsCopyOf(location string, isLive func(original string) bool) bool
	// Expire returns nil if no snapshot is too old, and not needed for a merge. It writes nothing.
	Expire(ctx context.Context, table *catalog.Entry, now time.Time, on ExpiringBranch) (Expired, error)
	// IsAllThatDiffers reports whether only Tarn's compactions and expired snapshots set two versions apart.
	IsAllThatDiffers(ctx context.Context, one, other *catalog.Entry) bool
	// Health returns what a table's own files tell of it.
	Health(ctx context.Context, table *catalog.Entry, guard *fileaccess.Guard) (client.Health, error)

	// CheckErasable refuses a table whose present files hold rows that it no longer has.
	CheckErasable(ctx context.Context, table *catalog.Entry) error
	// OwnRefs returns the kind of each branch and tag inside a table, but for the one that readers get.
	OwnRefs(ctx context.Context, table *catalog.Entry) (map[string]string, error)
	Property(ctx context.Context, table *catalog.Entry, name string) (string, error)
	// ReleaseDropped ends the putting back of files that an engine deletes.
	ReleaseDropped(ctx context.Context, id string) error
	// DropHistory writes a version with the same rows and no past, and returns its location. ErasureOf returns the
	// token for that version and its successors, and "" for one that cannot be read.
	DropHistory(ctx context.Context, table *catalog.Entry, token string) (string, error)
	ErasureOf(ctx context.Context, table *catalog.Entry) (token string, err error)
	// RemoveCopies removes every Copy of some files that need not be kept.
	RemoveCopies(ctx context.Context, originals []string, isKept func(location string) bool) error
}

// ExpiringBranch is one whose tables' snapshots expire.
type ExpiringBranch struct {
	CreatedAt time.Time
	// Keep is the age of snapshots for a table that sets none.
	Keep     time.Duration
	Siblings []Sibling
}

// Sibling is another branch, with where it parted from the one whose snapshots expire.
type Sibling struct {
	Head    *catalog.Reader
	Bases   []*catalog.Reader
	IsOlder bool
}

// Expired is a table without some of its snapshots.
type Expired interface {
	// Snapshots counts those that go. Ask before Write, which may add some to keep streaming writers' markers.
	Snapshots() int
	// Write returns the location of its metadata.
	Write(ctx context.Context) (string, error)
}

// MarkersError means that an expiry would lose the markers of streaming writers.
type MarkersError struct{ Cause error }

func (e MarkersError) Error() string { return e.Cause.Error() }

// DirectoryUpkeep is what collection needs of Directories.
type DirectoryUpkeep interface {
	// PlaceOf returns the Place of a revision's directories.
	PlaceOf(version versioning.Version) string
	// StaysInStore reports whether a file, by its name within a StoreFolder, is kept though no version names it.
	// hasLinked means that the table has a linked directory.
	StaysInStore(name string, hasLinked bool) bool
	// RemoveStamp comes before the database forgets a directory.
	RemoveStamp(ctx context.Context, dir postgres.Directory) error
	// RemoveIfUnused removes the directory of a table that a branch no longer has, unless an engine has changed it.
	RemoveIfUnused(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, id string) error
}
