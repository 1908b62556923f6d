package workdir

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Clients cache a Delta table's log by its path, so the log in a directory only grows. The directory can
// therefore hold more than the head lists, and another history. What is equal is the rows: those of its
// newest version are the head's, and those of any unrecorded commits.

const maxLogFileBytes = 1 << 30

// scanDelta lists the log before the data, so that it finds every file that a listed commit adds.
func (m *Manager) scanDelta(ctx context.Context, dir *postgres.Directory, store string) (*scan, error) {
	log, err := m.scan(ctx, dir, []string{deltalog.LogFolder})
	if err != nil {
		return nil, err
	}
	found, err := m.scan(ctx, dir, everything)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(found.changes, func(name string, _ change) bool { return deltalog.InLog(name) })
	for name, own := range log.changes {
		// A commit that was only touched, as by a restore from a backup, is no change.
		if known := found.known[name]; own.isRewrite() && deltalog.IsCommit(name) && known.Size == own.file.Size {
			if same, err := m.sameBytes(ctx, dir.Path+"/"+name, store+"/"+known.Stored); err != nil {
				return nil, err
			} else if same {
				continue
			}
		}
		found.changes[name] = own
	}
	found.busy = nil
	return found, nil
}

func (m *Manager) sameBytes(ctx context.Context, a, b string) (bool, error) {
	one, err := m.files.Read(ctx, a, maxLogFileBytes)
	if err != nil {
		return false, err
	}
	other, err := m.files.Read(ctx, b, maxLogFileBytes)
	return err == nil && bytes.Equal(one, other), err
}

func (c change) isRewrite() bool { return !c.isNew && c.file.Stored != "" }

// has reports whether a file is in the directory.
func (s *scan) has(name string) bool {
	if own, changed := s.changes[name]; changed {
		return own.file.Stored != ""
	}
	known, isKnown := s.known[name]
	return isKnown && !known.Pending
}

// log returns the log as it is in the directory at path.
func (s *scan) log(path string) deltalog.Log {
	log := deltalog.Log{}
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.known)), maps.Keys(s.changes)) {
		if deltalog.InLog(name) && s.has(name) {
			log[name] = path + "/" + name
		}
	}
	return log
}

// newCommits returns the commits that engines have made since the directory was last recorded.
func (s *scan) newCommits() (names []string) {
	for name, own := range s.changes {
		if own.isNew && deltalog.IsCommit(name) {
			names = append(names, name)
		}
	}
	return names
}

// knownTip returns the newest version that the directory was given, or that was recorded from it.
func (s *scan) knownTip() int64 {
	known := deltalog.Log{}
	for name := range s.known {
		if deltalog.InLog(name) {
			known[name] = name
		}
	}
	return known.Newest(deltalog.Commit)
}

// brokenCommit names a commit whose loss or change means that the log has not only grown, or is "".
// Engines remove old commits, but never the newest.
func (s *scan) brokenCommit() string {
	for name, own := range s.changes {
		if own.isRewrite() && deltalog.IsCommit(name) {
			return name
		}
	}
	if tip := s.knownTip(); tip > s.log("").Newest(deltalog.Commit) {
		return deltalog.CommitName(tip)
	}
	return ""
}

func (c *checkout) errDelta(format string, args ...any) error {
	return catalog.Errorf(catalog.Conflict, "in the directory %s, "+format+". `tarn sync --on %s --table %s --discard` gives the table its recorded rows again, and deletes no file",
		slices.Concat([]any{c.dir.Path}, args, []any{c.place.revision, c.table.Entry.Name})...)
}

// scanCommitted returns the changes that belong to new commits, and none if there is no such commit. A
// file that no commit names may still be growing.
func (c *checkout) scanCommitted(ctx context.Context, table *hivetable.Table) (*scan, error) {
	found, err := c.scanDelta(ctx, c.dir, table.Store)
	if err != nil {
		return nil, err
	}
	if name := found.brokenCommit(); name != "" {
		return nil, c.errDelta("the commit %s was changed or removed", name)
	}
	commits, log := found.newCommits(), found.log(c.dir.Path)
	if len(commits) == 0 {
		clear(found.changes)
		return found, nil
	}
	if _, err := log.Segment(); err != nil && c.isRetry {
		return nil, c.errDelta("%v", err)
	} else if err != nil {
		c.isRetry = true
		return nil, errMoved // a listing can miss a commit and show the next
	}
	written, err := deltalog.ReadWritten(ctx, c.files, log, commits)
	if err != nil {
		return nil, err
	}
	needed := written.Names
	// Only the whole state tells whether what is gone is still needed, or what commits that are gone added.
	if tip := found.knownTip(); tip == deltalog.NoVersion || log[deltalog.CommitName(tip)] == "" || found.lacksData(needed) {
		state, err := deltalog.Read(ctx, c.files, log)
		if err != nil {
			return nil, err
		}
		live := state.Names()
		if i := slices.IndexFunc(live, func(name string) bool { return !found.has(name) }); i >= 0 {
			return nil, catalog.Errorf(catalog.Conflict, "the Delta log in %s names the file %s, which is missing. Put it back, or give up the "+
				"unrecorded commits with `tarn sync --discard`", c.dir.Path, live[i])
		}
		needed = append(needed, live...)
	}
	slices.Sort(needed)
	maps.DeleteFunc(found.changes, func(name string, own change) bool {
		_, isNeeded := slices.BinarySearch(needed, name)
		return own.isNew && !isNeeded && !deltalog.InLog(name)
	})
	return found, nil
}

// lacksData reports whether a data file has been deleted, or any of some others is not there.
func (s *scan) lacksData(names []string) bool {
	for name, own := range s.changes {
		if own.file.Stored == "" && !deltalog.InLog(name) {
			return true
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return !s.has(name) })
}

// checkHint leaves out a hint that is damaged or stays ahead of the listing, as its checkpoint would be missing.
func (c *checkout) checkHint(ctx context.Context, table *hivetable.Table, found *scan) error {
	stored := found.changes[deltalog.LastCheckpoint].file.Stored
	if stored == "" {
		return nil
	}
	text, err := c.files.Read(ctx, table.Store+"/"+stored, maxLogFileBytes)
	if err != nil {
		return err
	}
	log := found.log(c.dir.Path)
	if version, ok := deltalog.HintedVersion(text); ok && version <= min(log.Newest(deltalog.Checkpoint), log.Newest(deltalog.Commit)) {
		return nil
	} else if !c.isRetry {
		c.isRetry = true
		return errMoved
	}
	found.changes[deltalog.LastCheckpoint] = change{file: hivetable.File{Name: deltalog.LastCheckpoint}}
	return nil
}

// deltaEdits makes the head list what the directory holds, its own history included.
func (c *checkout) deltaEdits(ctx context.Context, found *scan) (hivetable.Edits, error) {
	listed, err := c.headFiles(ctx)
	edits := hivetable.Edits{}
	for name := range listed {
		if !found.has(name) {
			edits.PutFile(hivetable.File{Name: name})
		}
	}
	for name, row := range found.known {
		if file := (hivetable.File{Name: name, Stored: row.Stored, Size: row.Size}); found.has(name) && listed[name] != file {
			edits.PutFile(file)
		}
	}
	for _, own := range found.changes {
		edits.PutFile(own.file)
	}
	return edits, err
}

// headFiles returns the files that the head has for the table.
func (c *checkout) headFiles(ctx context.Context) (map[string]hivetable.File, error) {
	listed := map[string]hivetable.File{}
	if c.table == nil {
		return listed, nil
	}
	for file, err := range c.table.Files(ctx, "") {
		if err != nil {
			return nil, err
		}
		listed[file.Name] = file
	}
	return listed, nil
}

// duplicate is Link, but for the one file that engines rewrite in place.
func (m *Manager) duplicate(ctx context.Context, name, from, to string, size int64) (files.Info, error) {
	if name == deltalog.LastCheckpoint {
		return m.files.Copy(ctx, from, to, size)
	}
	return m.files.Link(ctx, from, to, size)
}
