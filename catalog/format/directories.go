package format

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

// Directories are the working directories of the tables whose engines write files without telling the catalog.
// One value serves all formats that have such tables.
type Directories interface {
	DirectoryUpkeep
	// Has reports whether a table is one of those, and Tables lists all that are.
	Has(table Version) (bool, error)
	Tables(ctx context.Context, reader *catalog.Reader) ([]Version, error)
	// SharedTables returns the tables of a name, or in a namespace of that name, that have files outside one. Those
	// have no history.
	SharedTables(ctx context.Context, reader *catalog.Reader, name catalog.Name) ([]catalog.Name, error)
	// PrepareTag comes before a tag is made. CheckTagged refuses a table at a tag or commit if such files were written
	// or deleted after it.
	PrepareTag(ctx context.Context) error
	CheckTagged(ctx context.Context, revision versioning.Revision, table Version) error
	// AnyOpened reports whether a revision is a branch on which an engine has been given a directory.
	AnyOpened(ctx context.Context, revision *catalog.Reader) (bool, error)
	// Status returns the directories of a branch that are not as recorded. It changes nothing.
	Status(ctx context.Context, caller catalog.Caller, branch *catalog.Reader) (
		statuses []DirectoryStatus, notes []string, err error)
	// Record commits what Status finds in the tables with some ids or, given none, in all. With force it takes
	// them as they are, even if they look unfinished, wiped or newer than the database.
	Record(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, force bool, ids ...string) (
		[]DirectoryStatus, error)
	// KeepUnrecorded copies what a recording has left in a directory to where no collection removes it. It
	// returns that folder, or "" if nothing was left.
	KeepUnrecorded(ctx context.Context, caller catalog.Caller, branch *catalog.Reader, id string) (string, error)
	// PrepareDrop comes before Tarn itself drops any table or view from a branch.
	PrepareDrop(ctx context.Context, caller catalog.Caller, version Version) error
	// CheckOutside refuses a location for files that are no table's, if a directory or its store may come there.
	CheckOutside(ctx context.Context, location string) error
	// Sync brings a table's directory to its version, however long that takes.
	Sync(ctx context.Context, caller catalog.Caller, table Version, how Syncing) error
}

// DirectoryStatus describes the unrecorded changes in one working directory.
type DirectoryStatus struct {
	Table                     catalog.Name
	TableID, Path             string
	Added, Removed, Rewritten int
	// Busy holds the folders that a job seems to be writing. "" is the whole directory.
	Busy []string
	// Commit recorded the changes, but for those in Busy.
	Commit *versioning.Commit
	// Problem is why they could not be looked at, or not be recorded.
	Problem error
	// Warnings describe damage that the changes may show, and how to repair it.
	Warnings []string
}

// HasChanges reports whether any file differs.
func (s DirectoryStatus) HasChanges() bool { return s.Added+s.Removed+s.Rewritten > 0 }

// Syncing says how far the update of a directory may go.
type Syncing struct {
	// Discard undoes unrecorded changes, and sets files aside that are in the way.
	Discard bool
	// AnySize lifts the limit on what is copied.
	AnySize bool
}
