package gc

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/gc/internal/reach"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// A table that cannot be read keeps every folder in which it is known to have files, and the run goes on. So each
// run stores where tables have files in the folders of others, as after add_files.

// unreadable is what a run has learnt of that. Tables go by their family.
type unreadable struct {
	// unread holds the tables that cannot be read, and outside the folders beyond their own that tables name.
	unread, outside sync.Map
}

type tableFolder struct{ table, path string }

func folderOf(location string) string { return location[:max(0, strings.LastIndexByte(location, '/'))] }

// isOutage tells a failure of the database or the warehouse, which will pass, from one of a single table.
func (r *run) isOutage(ctx context.Context, fault reach.Fault) bool {
	if ctx.Err() != nil {
		return true
	}
	if !errors.Is(fault.Err, files.ErrUnavailable) {
		return catalog.KindOf(fault.Err) == catalog.Unavailable
	}
	return files.Contains(r.files.Warehouse(), fault.Location) && !errors.Is(fault.Err, fs.ErrPermission)
}

// isOwnFault reports whether a failure to read or write a table's metadata concerns that table alone.
func (r *run) isOwnFault(ctx context.Context, entry *catalog.Entry, err error) bool {
	isAboutFiles := errors.Is(err, files.ErrUnavailable)
	return isAboutFiles && !r.isOutage(ctx, reach.Fault{Location: entry.MetadataLocation, Err: err})
}

// spare keeps all files of a table that has a fault. Its metadata may be nil.
func (r *run) spare(
	ctx context.Context, entry *catalog.Entry, file *metafile.File, fault reach.Fault, isPresent bool,
) error {
	if r.isOutage(ctx, fault) {
		return fault.Err
	}
	// It may be another table's, which does not read it again.
	r.outside.Store(tableFolder{family(entry), strings.TrimSuffix(folderOf(fault.Location), "/metadata")}, true)
	r.guard(entry, file)
	if _, isKnown := r.unread.LoadOrStore(family(entry), true); isKnown {
		return nil
	}
	if isExpected(entry, fault, isPresent) {
		r.note("All files of %s stay, because a retained version cannot be read: %s: %v.",
			entry.Name, fault.Location, fault.Err)
		return nil
	}
	r.alarm("All files of %s stay, because it is damaged: %s: %v. `tarn verify` shows where: restore or drop the table "+
		"there, or delete that ref.", entry.Name, fault.Location, fault.Err)
	return nil
}

// spareErased keeps the files of a table that main has in an erased version. Only history names its real rows.
func (r *run) spareErased(ctx context.Context, main versioning.CommitID) error {
	ids, err := r.db.ErasedTables(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		entry, err := r.entryAt(ctx, main, id)
		if entry != nil {
			err = r.checkUnerased(ctx, entry)
		}
		if errors.Is(err, catalog.ErrErased) {
			r.guard(entry, nil)
			r.unread.Store(family(entry), true)
			r.alarm("All files of %s stay, because on main %v. Restore the table from the commit that erased its "+
				"history, or drop it.", entry.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// isExpected reports whether a fault comes in normal use: a file is out of the server's reach, or whoever else has
// a say has cleaned it up.
func isExpected(entry *catalog.Entry, fault reach.Fault, isPresent bool) bool {
	if errors.Is(fault.Err, files.ErrNotFound) {
		return !isPresent || entry.IsForeign
	}
	return errors.Is(fault.Err, reach.ErrEncrypted) || errors.Is(fault.Err, files.ErrNotAllowed) ||
		errors.Is(fault.Err, files.ErrBadLocation)
}

// watchFolders returns a function to call with each file that a table names.
func (r *run) watchFolders(entry *catalog.Entry, file *metafile.File) func(location string) {
	var own []string // those of a registered table are not stored
	if !entry.IsForeign {
		own = file.Folders()
	}
	return func(location string) {
		isInside := func(folder string) bool {
			return strings.HasPrefix(location, folder+"/") || files.Contains(folder, location)
		}
		if !slices.ContainsFunc(own, isInside) {
			r.outside.Store(tableFolder{family(entry), strings.Clone(folderOf(location))}, true)
		}
	}
}

// guardBorrowedFolders stores what watchFolders has seen, and guards the folders of the tables that are unread.
func (r *run) guardBorrowedFolders(ctx context.Context) error {
	var collected reach.Places
	for _, folder := range r.folders {
		collected.AddFolder(folder.Path)
	}
	var seen []postgres.ReferencedFolder
	for found := range r.outside.Range {
		folder := found.(tableFolder)
		if collected.Covers(folder.path + "/file") {
			key := reach.KeyOf(folder.table + " " + folder.path)
			seen = append(seen, postgres.ReferencedFolder{Key: key[:], TableID: folder.table, Path: []byte(folder.path)})
		}
	}
	r.outside.Clear()
	for chunk := range slices.Chunk(seen, rowsPerStatement) {
		if err := r.db.PutReferencedFolders(ctx, chunk); err != nil {
			return err
		}
	}
	all, err := r.borrowedFolders(ctx)
	for _, folder := range all {
		if _, isUnread := r.unread.Load(folder.TableID); isUnread {
			r.guarded.AddFolder(string(folder.Path))
		}
	}
	return err
}

func (r *run) borrowedFolders(ctx context.Context) ([]postgres.ReferencedFolder, error) {
	return allPages(ctx, []byte{}, r.db.ReferencedFolders, func(f postgres.ReferencedFolder) []byte { return f.Key })
}

// forgetBorrowedFolders removes those of the tables that are gone.
func (r *run) forgetBorrowedFolders(ctx context.Context) error {
	all, err := r.borrowedFolders(ctx)
	for _, folder := range all {
		if err == nil && !r.retained[folder.TableID] {
			err = r.db.DeleteReferencedFolder(ctx, folder.Key)
		}
	}
	return err
}
