package delta

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Clients cache a Delta table's log by its path, so the log in a directory only grows. The directory can
// therefore hold more than the head lists, and another history. What is equal is the rows: those of its
// newest version are the head's, and those of any unrecorded commits.

const maxLogFileBytes = 1 << 30

// scan adds what the log means.
type scan struct{ *workdir.Scan }

// Unrecorded passes over a table's files until a commit has made them part of it.
func (Log) Unrecorded(
	ctx context.Context, m *workdir.Manager, dir *postgres.Directory, table *hivetable.Table,
) (*workdir.Scan, error) {
	listed, err := m.Scan(ctx, dir, []string{deltalog.LogFolder})
	if log := (scan{listed}); err != nil || len(log.newCommits()) == 0 && log.brokenCommit() == "" {
		return &workdir.Scan{}, err
	}
	found, err := scanLogFirst(ctx, m, dir, table.Store)
	return found.Scan, err
}

// Message names the newest version.
func (Log) Message(table *hivetable.Table, found *workdir.Scan) string {
	return messageFor(table, scan{found}.log("").Newest(deltalog.Commit))
}

func messageFor(table *hivetable.Table, version int64) string {
	return fmt.Sprintf("Record Delta version %d of %s", version, table.Entry.Name)
}

// scanAsRecorded is scanLogFirst for one who holds the directory, and goes on to read its log.
func scanAsRecorded(ctx context.Context, c *workdir.Checkout, store string) (scan, error) {
	found, err := scanLogFirst(ctx, c.Manager, c.Dir, store)
	if err == nil && c.Dir.IsLinked {
		err = unlink(ctx, c, store, found)
	}
	return found, err
}

// logIn returns where the directory's log can be read with the names that it is recorded with.
func (s scan) logIn(dir *postgres.Directory, store string) deltalog.Log {
	log := s.log(dir.Path)
	for name := range log {
		if own, isChanged := s.Changes[name]; dir.IsLinked && isChanged {
			log[name] = store + "/" + own.File.Stored
		} else if dir.IsLinked {
			log[name] = store + "/" + s.Known[name].Stored
		}
	}
	return log
}

// scanLogFirst lists the log before the data, so that it finds every file that a listed commit adds.
func scanLogFirst(ctx context.Context, m *workdir.Manager, dir *postgres.Directory, store string) (scan, error) {
	log, err := m.Scan(ctx, dir, []string{deltalog.LogFolder})
	if err != nil {
		return scan{}, err
	}
	found, err := m.Scan(ctx, dir, workdir.Everything)
	if err != nil {
		return scan{}, err
	}
	maps.DeleteFunc(found.Changes, func(name string, _ workdir.FileChange) bool { return deltalog.InLog(name) })
	for name, own := range log.Changes {
		// A commit that was only touched, as by a restore from a backup, is no change.
		if known := found.Known[name]; own.IsRewrite() && deltalog.IsCommit(name) && known.Size == own.File.Size {
			same, err := sameBytes(ctx, m.Files, dir.Path+"/"+name, store+"/"+known.Stored)
			if err != nil {
				return scan{}, err
			}
			if same {
				continue
			}
		}
		found.Changes[name] = own
	}
	found.Busy = nil
	return scan{found}, nil
}

func sameBytes(ctx context.Context, storage *files.Store, a, b string) (bool, error) {
	one, err := storage.Read(ctx, a, maxLogFileBytes)
	if err != nil {
		return false, err
	}
	other, err := storage.Read(ctx, b, maxLogFileBytes)
	return err == nil && bytes.Equal(one, other), err
}

// log returns the log as it is in the directory at path.
func (s scan) log(path string) deltalog.Log {
	log := deltalog.Log{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.Known)), maps.Keys(s.Changes)) {
		if deltalog.InLog(name) && s.Has(name) {
			log[name] = path + "/" + name
		}
	}
	return log
}

// newCommits returns the commits that engines have made since the directory was last recorded.
func (s scan) newCommits() (names []string) {
	for name, own := range s.Changes {
		if own.IsNew && deltalog.IsCommit(name) {
			names = append(names, name)
		}
	}
	return names
}

// knownTip returns the newest version that the directory was given, or that was recorded from it.
func (s scan) knownTip() int64 {
	known := deltalog.Log{}
	for name := range s.Known {
		if deltalog.InLog(name) {
			known[name] = name
		}
	}
	return known.Newest(deltalog.Commit)
}

// brokenCommit names a commit whose loss or change means that the log has not only grown, or is "".
// Engines remove old commits, but never the newest.
func (s scan) brokenCommit() string {
	for name, own := range s.Changes {
		if own.IsRewrite() && deltalog.IsCommit(name) {
			return name
		}
	}
	if tip := s.knownTip(); tip > s.log("").Newest(deltalog.Commit) {
		return deltalog.CommitName(tip)
	}
	return ""
}

func errDirectory(c *workdir.Checkout, format string, args ...any) error {
	if c.Table == nil { // it is being created or adopted, and has no recorded rows to go back to
		return catalog.Errorf(catalog.Conflict, "in the directory %s, %s", c.Dir.Path, fmt.Sprintf(format, args...))
	}
	return catalog.Errorf(catalog.Conflict, "in the directory %s, %s. `tarn sync --on %s --table %s --discard` "+
		"gives the table its recorded rows again, and deletes no file",
		c.Dir.Path, fmt.Sprintf(format, args...), c.Place.Revision, words.ForShell(c.Table.Entry.Name.String()))
}

// Committed returns the changes that belong to new commits, and none if there is no such commit. A
// file that no commit names may still be growing.
func (Log) Committed(ctx context.Context, c *workdir.Checkout, table *hivetable.Table) (*workdir.Scan, error) {
	found, err := scanAsRecorded(ctx, c, table.Store)
	if err != nil {
		return nil, err
	}
	if name := found.brokenCommit(); name != "" {
		return nil, errDirectory(c, "the commit %s was changed or removed", name)
	}
	commits, log := found.newCommits(), found.logIn(c.Dir, table.Store)
	if len(commits) == 0 {
		clear(found.Changes)
		return found.Scan, nil
	}
	if _, err := log.Segment(); err != nil {
		if c.IsRetry {
			return nil, errDirectory(c, "%v", err)
		}
		c.IsRetry = true
		return nil, workdir.ErrMoved // a listing can miss a commit and show the next
	}
	written, err := deltalog.ReadWritten(ctx, c.Files, log, commits)
	if err != nil {
		return nil, err
	}
	needed := written.Names
	found.Unkept = written.Absolute
	// Only the whole state tells whether what is gone is still needed, or what commits that are gone added.
	tip := found.knownTip()
	mayLackCommits := tip == deltalog.NoVersion || log[deltalog.CommitName(tip)] == ""
	if mayLackCommits || found.lacksData(needed) {
		state, err := deltalog.Read(ctx, c.Files, log)
		if err != nil {
			return nil, err
		}
		if mayLackCommits {
			found.Unkept = state.Absolute()
		}
		live := state.Names()
		if i := slices.IndexFunc(live, func(name string) bool { return !found.Has(name) }); i >= 0 {
			return nil, catalog.Errorf(catalog.Conflict, "the Delta log in %s names the file %s, which is missing. "+
				"Put it back, or give up the unrecorded commits with `tarn sync --discard`", c.Dir.Path, live[i])
		}
		needed = append(needed, live...)
	}
	slices.Sort(needed)
	maps.DeleteFunc(found.Changes, func(name string, own workdir.FileChange) bool {
		_, isNeeded := slices.BinarySearch(needed, name)
		return own.IsNew && !isNeeded && !deltalog.InLog(name)
	})
	return found.Scan, nil
}

// lacksData reports whether a data file has been deleted, or any of some others is not there.
func (s scan) lacksData(names []string) bool {
	for name, own := range s.Changes {
		if own.File.Stored == "" && !deltalog.InLog(name) {
			return true
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return !s.Has(name) })
}

// checkHint leaves out a hint that is damaged or stays ahead of the listing, as its checkpoint would be missing.
func checkHint(ctx context.Context, c *workdir.Checkout, table *hivetable.Table, found scan) error {
	stored := found.Changes[deltalog.LastCheckpoint].File.Stored
	if stored == "" {
		return nil
	}
	text, err := c.Files.Read(ctx, table.Store+"/"+stored, maxLogFileBytes)
	if err != nil {
		return err
	}
	log := found.log(c.Dir.Path)
	version, ok := deltalog.HintedVersion(text)
	if ok && version <= min(log.Newest(deltalog.Checkpoint), log.Newest(deltalog.Commit)) {
		return nil
	}
	if !c.IsRetry {
		c.IsRetry = true
		return workdir.ErrMoved
	}
	found.Changes[deltalog.LastCheckpoint] = workdir.FileChange{File: hivetable.File{Name: deltalog.LastCheckpoint}}
	return nil
}

// Edits makes the head list what the directory holds, its own history included.
func (Log) Edits(
	ctx context.Context, c *workdir.Checkout, table *hivetable.Table, found *workdir.Scan,
) (hivetable.Edits, error) {
	if err := checkHint(ctx, c, table, scan{found}); err != nil {
		return nil, err
	}
	return editsTo(ctx, c, found)
}

func editsTo(ctx context.Context, c *workdir.Checkout, found *workdir.Scan) (hivetable.Edits, error) {
	listed, err := c.HeadFiles(ctx)
	edits := hivetable.Edits{}
	for name := range listed {
		if !found.Has(name) {
			edits.PutFile(hivetable.File{Name: name})
		}
	}
	for name, row := range found.Known {
		file := hivetable.File{Name: name, Stored: row.Stored, Size: row.Size}
		if found.Has(name) && listed[name] != file {
			edits.PutFile(file)
		}
	}
	for _, own := range found.Changes {
		edits.PutFile(own.File)
	}
	return edits, err
}
