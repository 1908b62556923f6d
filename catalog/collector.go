package catalog

import (
	"context"
	"errors"

	"github.com/tarn-catalog/tarn/versioning"
)

// ErrErased marks the refusal to read a version of a table that was erased.
var ErrErased = errors.New("was erased")

// Collector is what the catalog must ask of its garbage collector.
type Collector interface {
	// CheckIdle refuses while files are being deleted.
	CheckIdle(ctx context.Context) error
	// CheckWhole refuses a table from outside the catalog if it has lost files to an earlier collection.
	CheckWhole(ctx context.Context, entry *Entry) error
	// CheckUnerased returns ErrErased for an erased version.
	CheckUnerased(ctx context.Context, entry *Entry) error
	// CheckNoneErased is CheckUnerased for all tables of a commit.
	CheckNoneErased(ctx context.Context, commit versioning.CommitID) error
	// NoteFolder tells of a folder that a table is about to get, and whether it holds files of others.
	NoteFolder(ctx context.Context, id string, name Name, folder string, isShared bool) error
	// NoteAdoption takes back a table that some branch has unregistered.
	NoteAdoption(ctx context.Context, id string) error
	// NoteCommit tells that this server has made a commit. Only the first call costs anything.
	NoteCommit(ctx context.Context)
}

// Collector returns the catalog's garbage collector.
func (c *Catalog) Collector() Collector { return c.hooks.Collector }

// ReuseFiles lets a commit name existing files that its branch may not keep alive. Once it returns, no collection
// deletes them before the commit lands or runs again, so check afterwards that they are still there.
func (w *Writer) ReuseFiles(ctx context.Context) error {
	if w.reusesFiles {
		return nil
	}
	w.reusesFiles = true
	w.txn.ReusesFiles()
	return w.hooks.Collector.CheckIdle(ctx)
}

// ReuseForeignFiles is ReuseFiles for a table or view that is registered or imported, and does that check.
func (w *Writer) ReuseForeignFiles(ctx context.Context, entry *Entry) error {
	if err := w.ReuseFiles(ctx); err != nil {
		return err
	}
	return w.hooks.Collector.CheckWhole(ctx, entry)
}
