package workdir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// update brings the directory's files to the head. It says what it is going to do before it does it,
// so that after a crash no file that it placed can pass for an engine's.
//
// recorded is the scan that the head was just made from, if any. Looking again could find one of its
// files deleted by a running job, and take it for one that has yet to be placed.
func (c *Checkout) update(ctx context.Context, recorded *Scan, discard bool) error {
	if err := c.resolveOverwrites(ctx, discard); err != nil {
		return err
	}
	if c.Dir.Restored && !discard {
		if err := c.checkRestored(ctx); err != nil {
			return err
		}
	}
	if c.Dir.WasShared {
		return c.isolateAgain(ctx, discard)
	}
	if !discard && IsAt(c.Dir, c.Table) {
		return nil
	}
	err := c.updateInPlace(ctx, recorded, discard)
	if err == nil && c.Dir.Restored {
		return c.trust(ctx)
	}
	if !errors.Is(err, ErrStartOver) {
		return err
	}
	if err := c.startOver(ctx); err != nil {
		return err
	}
	return c.updateInPlace(ctx, nil, discard)
}

func (c *Checkout) updateInPlace(ctx context.Context, recorded *Scan, discard bool) error {
	if log := c.logOf(c.Table); log != nil {
		return log.Update(ctx, c, discard)
	}
	// The directory of a table with a log holds more than its list, which a Hive reader would take for rows.
	checkedOut, err := c.tableAt(ctx, c.Dir.CheckedOut)
	if err != nil {
		return err
	}
	if c.hasLog(checkedOut) {
		return ErrStartOver
	}
	// Files that come in would hide that the others are gone.
	if recorded == nil && !discard {
		if err := c.checkPresent(ctx); err != nil {
			return err
		}
	}
	var rows []postgres.DirectoryFile
	incoming, folders := map[string]hivetable.File{}, []string{}
	err = c.DiffFiles(ctx, func(file hivetable.File) {
		if own, ok := recorded.changeTo(file); ok {
			rows = append(rows, own.Row())
		} else {
			incoming[file.Name], folders = file, append(folders, c.Table.UnitOf(file.Name))
		}
	})
	if err != nil {
		return err
	}
	if discard {
		folders = Everything
	}
	found, err := c.Scan(ctx, c.Dir, folders)
	if err != nil {
		return err
	}
	for _, row := range rows {
		delete(found.Changes, row.Name)
	}
	for name, file := range incoming {
		if own, ok := found.changeTo(file); ok {
			rows = append(rows, own.Row())
			delete(incoming, name)
			// A file that both deleted still collides with what else comes in: two overwrites do not add up.
			if discard || file.Stored != "" {
				delete(found.Changes, name)
			}
		}
	}
	if discard {
		found.bringBack(incoming)
	} else {
		taken, err := c.takeRecorded(ctx, found, incoming)
		if err != nil {
			return err
		}
		if err := c.checkCollisions(found, incoming); err != nil {
			return err
		}
		rows = append(rows, taken...)
	}
	for name, file := range incoming {
		rows = append(rows, PendingRow(file, found.Known[name].Version))
	}
	err = c.CheckCopy(rows)
	if err == nil && discard { // a refusal moves no file
		err = c.setAside(ctx, found.written())
	}
	if err != nil {
		return err
	}

	id := c.Head.Commit.ID
	wasWhole := c.Dir.Digest != nil
	if len(rows) == 0 && IsAt(c.Dir, c.Table) {
		return nil
	}
	c.Dir.Target, c.Dir.Digest = id[:], nil
	if wasWhole && len(incoming) == 0 {
		return c.Finish(ctx, rows)
	}
	if err := c.Save(ctx, rows); err != nil {
		return err
	}
	pending, err := c.DB.PendingFiles(ctx, c.Dir.ID)
	if err != nil {
		return err
	}
	return c.Finish(ctx, pending)
}

// changeTo returns the change that has already made a file what it is to be.
func (s *Scan) changeTo(file hivetable.File) (FileChange, bool) {
	if s == nil {
		return FileChange{}, false
	}
	own, ok := s.Changes[file.Name]
	return own, ok && own.File == file
}

// readerAt returns nil for no commit.
func (c *Checkout) readerAt(ctx context.Context, commit []byte) (*catalog.Reader, error) {
	if commit == nil {
		return nil, nil
	}
	return c.Catalog.ReadCommit(ctx, versioning.CommitID(commit))
}

// tableAt returns nil for no commit, or one in which the table is not isolated.
func (c *Checkout) tableAt(ctx context.Context, commit []byte) (*hivetable.Table, error) {
	reader, err := c.readerAt(ctx, commit)
	if err != nil {
		return nil, err
	}
	return hivetable.Isolated(ctx, reader, c.id)
}

// DiffFiles calls visit with the head's version of each file that differs from what was checked out.
func (c *Checkout) DiffFiles(ctx context.Context, visit func(hivetable.File)) error {
	from, err := c.readerAt(ctx, c.Dir.CheckedOut)
	if err != nil {
		return err
	}
	return hivetable.DiffFiles(ctx, from, c.Head, c.id, visit)
}

// PendingRow describes a file that is to be put in the directory, in place of some version of it.
func PendingRow(f hivetable.File, replaced string) postgres.DirectoryFile {
	return postgres.DirectoryFile{Name: f.Name, Stored: f.Stored, Size: f.Size, Version: replaced, Pending: true}
}

// checkCollisions lets an engine's new files stand beside incoming ones, as if it had appended later.
// Any other change was made on rows that are no longer the partition's.
func (c *Checkout) checkCollisions(found *Scan, incoming map[string]hivetable.File) error {
	moved := map[string]bool{}
	for name := range incoming {
		moved[c.Table.UnitOf(name)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(found.Changes)) {
		if _, same := incoming[name]; same || !found.Changes[name].IsNew && moved[c.Table.UnitOf(name)] {
			return conflict("an engine has changed %s in the directory %s, where %s has changed since, as by a "+
				"merge or a revert. `tarn sync --on %[3]s --table %[4]s --discard` sets the engine's files aside",
				name, c.Dir.Path, c.Place.Revision, c.Table.Entry.Name)
		}
	}
	return nil
}

// bringBack adds the files that an engine deleted or rewrote to what comes in.
func (s *Scan) bringBack(incoming map[string]hivetable.File) {
	for name, own := range s.Changes {
		if _, replaced := incoming[name]; !own.IsNew && !replaced {
			incoming[name] = hivetable.File{Name: name, Stored: s.Known[name].Stored, Size: s.Known[name].Size}
		}
	}
}

// checkSize refuses to copy too much on an object store. A local disk has hard links.
func (c *Checkout) checkSize(bytes int64, work, advice string) error {
	if c.anySize || bytes <= c.MaxCopy || files.IsLocal(c.Dir.Path) {
		return nil
	}
	return catalog.Errorf(catalog.TooLarge, "%s would copy %d bytes, and the server's --max-copy-size is %d. %s",
		work, bytes, c.MaxCopy, advice)
}

// CheckCopy never refuses main, which must be able to read what was merged into it.
func (c *Checkout) CheckCopy(rows []postgres.DirectoryFile) error {
	if c.Place.key == versioning.DefaultBranch {
		return nil
	}
	var bytes int64
	for _, row := range rows {
		if row.Pending {
			bytes += row.Size
		}
	}
	name, revision := c.Table.Entry.Name, c.Place.Revision
	return c.checkSize(bytes, fmt.Sprintf("giving %s its own files of %s", revision, name), fmt.Sprintf(
		"To copy them anyway, run `tarn sync --on %s --table %s --any-size`. For branches that copy nothing, "+
			"put the table in shared mode with `tarn table share %[2]s`, or convert it to Iceberg", revision, name))
}
