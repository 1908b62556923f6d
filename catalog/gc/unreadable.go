package gc

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// A table that cannot be read keeps every folder in which it is known to have files, and the run goes on. So each
// run stores where tables have files in the folders of others, as after add_files.

type tableFolder struct{ table, path string }

func folderOf(location string) string { return location[:max(0, strings.LastIndexByte(location, '/'))] }

// tableFolderOf guesses a table's folder from one of its metadata files.
func (r *run) tableFolderOf(entry *catalog.Entry, location string) string {
	return strings.TrimSuffix(folderOf(location), r.config.Formats.Of(entry).Facts().MetadataFolder)
}

// keepUnreadable keeps all files of a table that has a fault.
func (r *run) keepUnreadable(
	ctx context.Context, entry *catalog.Entry, folders []string, fault format.Fault, isPresent bool,
) error {
	if fault.IsOutage(ctx, r.files) {
		return fault.Err
	}
	// It may be another table's, which does not read it again.
	r.outside.Store(tableFolder{sharedID(entry), r.tableFolderOf(entry, fault.Location)}, true)
	r.guard(entry, folders)
	if _, isKnown := r.unread.LoadOrStore(sharedID(entry), true); isKnown {
		return nil
	}
	if isExpected(entry, fault, isPresent) {
		r.note("All files of %s stay, because a retained version cannot be read: %s: %v.",
			entry.Name, fault.Location, fault.Err)
		return nil
	}
	r.noteDamage("All files of %s stay, because it is damaged: %s: %v. `tarn verify` shows where: restore or drop "+
		"the table there, or delete that ref.", entry.Name, fault.Location, fault.Err)
	return nil
}

// keepErasedOnMain keeps the files of a table that main has in an erased version. Only history names its real rows.
func (r *run) keepErasedOnMain(ctx context.Context, main versioning.CommitID) error {
	ids, err := r.db.ErasedTables(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		entry, err := r.entryAt(ctx, main, id)
		if entry != nil {
			err = r.CheckUnerased(ctx, entry)
		}
		if errors.Is(err, catalog.ErrErased) {
			r.guard(entry, nil)
			r.unread.Store(sharedID(entry), true)
			r.noteDamage("All files of %s stay, because on main %v. Restore the table from the commit that erased its "+
				"history, or drop it.", entry.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// isExpected reports whether a fault comes in normal use: a file is out of the server's reach, or whoever else has
// a say has cleaned it up.
func isExpected(entry *catalog.Entry, fault format.Fault, isPresent bool) bool {
	if errors.Is(fault.Err, files.ErrNotFound) {
		return !isPresent || entry.IsForeign
	}
	return errors.Is(fault.Err, format.ErrEncrypted) || errors.Is(fault.Err, files.ErrNotAllowed) ||
		errors.Is(fault.Err, files.ErrBadLocation)
}

// noteIfOutside takes each file that a table names.
func (r *run) noteIfOutside(entry *catalog.Entry, folders []string, location string) {
	isInside := func(folder string) bool {
		return strings.HasPrefix(location, folder+"/") || files.Contains(folder, location)
	}
	if entry.IsForeign || !slices.ContainsFunc(folders, isInside) { // a registered table's folders are not stored
		r.outside.Store(tableFolder{sharedID(entry), strings.Clone(folderOf(location))}, true)
	}
}

// guardReferencedFolders stores what noteIfOutside has seen, and guards the folders of the tables that are unread.
func (r *run) guardReferencedFolders(ctx context.Context) error {
	var collected fileset.Locations
	for _, folder := range r.folders {
		collected.AddFolder(folder.Path)
	}
	var seen []postgres.ReferencedFolder
	for found := range r.outside.Range {
		folder := found.(tableFolder)
		if collected.Covers(folder.path + "/file") {
			key, path := fileset.KeyOf(folder.table+" "+folder.path), []byte(folder.path)
			seen = append(seen, postgres.ReferencedFolder{Key: key[:], TableID: folder.table, Path: path})
		}
	}
	r.outside.Clear()
	for chunk := range slices.Chunk(seen, rowsPerStatement) {
		if err := r.db.PutReferencedFolders(ctx, chunk); err != nil {
			return err
		}
	}
	all, err := r.referencedFolders(ctx)
	for _, folder := range all {
		if _, isUnread := r.unread.Load(folder.TableID); isUnread {
			r.guarded.AddFolder(string(folder.Path))
		}
	}
	return err
}

func (r *run) referencedFolders(ctx context.Context) ([]postgres.ReferencedFolder, error) {
	return allPages(ctx, []byte{}, r.db.ReferencedFolders, func(f postgres.ReferencedFolder) []byte { return f.Key })
}

// forgetReferencedFolders removes those of the tables that are gone.
func (r *run) forgetReferencedFolders(ctx context.Context) error {
	all, err := r.referencedFolders(ctx)
	for _, folder := range all {
		if err == nil && !r.retained[folder.TableID] {
			err = r.db.DeleteReferencedFolder(ctx, folder.Key)
		}
	}
	return err
}
