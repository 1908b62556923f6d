package workdir

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// errStartOver means that no commit can bring a directory to the head, so that the table needs a new one.
var errStartOver = errors.New("the directory cannot follow")

// deltaUpdate is one try at bringing a Delta table's directory to the head.
type deltaUpdate struct {
	*checkout
	found  *scan
	listed map[string]hivetable.File
	// goal is the head's log, and tip the newest version in the directory.
	goal deltalog.Log
	tip  int64
	rows map[string]postgres.DirectoryFile
}

func (c *checkout) updateDelta(ctx context.Context, discard bool) (err error) {
	for range attempts {
		u := &deltaUpdate{checkout: c, rows: map[string]postgres.DirectoryFile{}}
		if err = u.run(ctx, discard); !errors.Is(err, errMoved) {
			break
		}
	}
	return err
}

func (u *deltaUpdate) run(ctx context.Context, discard bool) (err error) {
	if u.dir.Digest != nil && !discard {
		moved := false
		if err := u.diffFiles(ctx, u.dir.CheckedOut, u.head, func(hivetable.File) { moved = true }); err != nil {
			return err
		} else if !moved {
			return u.apply(ctx)
		}
	}
	if u.found, err = u.scanDelta(ctx, u.dir, u.table.Store); err != nil {
		return err
	}
	if u.listed, err = u.headFiles(ctx); err != nil {
		return err
	}
	if u.goal, err = u.table.DeltaLog(ctx); err != nil {
		return err
	}
	u.acceptRecorded()
	if name := u.found.brokenCommit(); name != "" && !discard {
		return u.errDelta("the commit %s was changed or removed", name)
	} else if name != "" {
		return errStartOver
	}
	if !u.place.isBranch {
		// A log that Tarn cannot read may still be one that an engine can.
		if err := u.listReadOnly(ctx); err != nil && !catalog.KindOf(err).IsRefusal() {
			return err
		}
	}
	u.tip = u.found.log(u.dir.Path).Newest(deltalog.Commit)
	tip := deltalog.CommitName(u.tip)
	switch {
	case u.tip == deltalog.NoVersion || len(u.found.newCommits()) == 0 && u.found.known[tip].Stored == u.listed[tip].Stored:
		err = u.extend(discard)
	case u.place.isBranch:
		err = u.restore(ctx, discard)
	default:
		return errStartOver
	}
	if err == nil {
		err = u.apply(ctx)
	}
	// After rows that were kept, Tarn's commit counts as unrecorded too: theirs may be cleaned up first.
	if next := deltalog.CommitName(u.tip + 1); err == nil && len(u.found.newCommits()) > 0 && u.rows[next].Stored != "" {
		err = u.save(ctx, []postgres.DirectoryFile{{Name: next}})
	}
	return err
}

// acceptRecorded takes for known what the head has already, as it was just made from the directory, and
// forgets deleted files that the head does without.
func (u *deltaUpdate) acceptRecorded() {
	for name, own := range u.found.changes {
		if own.file == u.listed[name] {
			u.accept(own)
		}
	}
	tip := deltalog.CommitName(u.found.knownTip())
	for name, own := range u.found.changes {
		if own.file.Stored == "" && u.listed[name].Stored == "" && name != tip {
			u.accept(own)
		}
	}
}

// accept takes an engine's change for known.
func (u *deltaUpdate) accept(own change) {
	name := own.file.Name
	delete(u.found.changes, name)
	if u.rows[name], u.found.known[name] = own.row(), own.row(); own.file.Stored == "" {
		delete(u.found.known, name)
	}
}

// need has a file of the head's put in place, unless it is there.
func (u *deltaUpdate) need(file hivetable.File, discard bool) error {
	size := u.found.known[file.Name].Size
	own, changed := u.found.changes[file.Name]
	if changed {
		size = own.file.Size
	}
	switch {
	case !u.found.has(file.Name):
		u.rows[file.Name] = postgres.DirectoryFile{Name: file.Name, Stored: file.Stored, Size: file.Size, Pending: true}
	case discard && (size != file.Size || changed && own.isRewrite()):
		return errStartOver
	case size != file.Size:
		return u.errDelta("the file %s is not as it was recorded", file.Name)
	}
	return nil
}

// extend adds the head's later commits to a log that is the start of the head's.
func (u *deltaUpdate) extend(discard bool) error {
	for name, file := range u.listed {
		switch kind, version := deltalog.Classify(name); {
		case kind == deltalog.Hint && (u.tip == deltalog.NoVersion || u.goal.Newest(deltalog.Checkpoint) > u.tip):
			replaced := u.found.known[name].Version
			if own, changed := u.found.changes[name]; changed {
				replaced = own.version
			}
			u.rows[name] = postgres.DirectoryFile{Name: name, Stored: file.Stored, Size: file.Size, Version: replaced, Pending: true}
		case !deltalog.InLog(name) || kind == deltalog.Sidecar || version > u.tip:
			if err := u.need(file, discard); err != nil {
				return err
			}
		}
	}
	return nil
}

// restore writes one commit, after which the directory has the head's rows. Rows that an engine has
// only added since the last recording stay, as if it had added them later.
func (u *deltaUpdate) restore(ctx context.Context, discard bool) error {
	log, unrecorded := u.found.log(u.dir.Path), u.found.newCommits()
	cannot := func(err error) error {
		if err != nil && (errors.Is(err, deltalog.ErrNoCommit) || catalog.KindOf(err).IsRefusal()) {
			if len(unrecorded) > 0 && !discard {
				return u.errDelta("an engine has made commits that cannot be kept: %v", err)
			}
			return errStartOver
		}
		return err
	}
	current, err := deltalog.Read(ctx, u.files, log)
	if err != nil {
		return cannot(err)
	}
	goal, err := deltalog.Read(ctx, u.files, u.goal)
	if err != nil {
		return cannot(err)
	}
	for _, name := range goal.Names() {
		if u.listed[name].Stored == "" {
			return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be read: its log names the file %s, which was not recorded", u.table.Entry.Name, name)
		} else if err := u.need(u.listed[name], discard); err != nil {
			return err
		}
	}
	written, err := deltalog.ReadWritten(ctx, u.files, log, unrecorded)
	switch {
	case err != nil:
		return cannot(err)
	case discard:
		if err := u.absorb(ctx, append(written.Names, unrecorded...)); err != nil {
			return err
		}
	case !goal.Append(written, current):
		return u.errDelta("an engine has done more than add rows, or added them under another schema, while %s has changed, as by a merge or a revert", u.place.revision)
	}
	text, err := deltalog.Restore(current, goal, fmt.Sprintf("%s at the Tarn commit %s", u.place.revision, u.head.Commit.ID), time.Now())
	if text == nil {
		return cannot(err)
	}
	name := deltalog.CommitName(u.tip + 1)
	stored := strings.ToLower(rand.Text()) + "-" + strings.TrimPrefix(name, deltalog.LogFolder)
	u.rows[name] = postgres.DirectoryFile{Name: name, Stored: stored, Size: int64(len(text)), Pending: true}
	return u.files.Write(ctx, u.table.Store+"/"+stored, text)
}

// absorb keeps discarded commits and their files as history of the directory, which no recording takes for new.
func (u *deltaUpdate) absorb(ctx context.Context, names []string) error {
	discarded := &scan{changes: map[string]change{}}
	for _, name := range names {
		if own := u.found.changes[name]; own.isNew {
			discarded.changes[name] = own
		}
	}
	if _, err := u.store(ctx, u.table, discarded); err != nil {
		return err
	}
	for _, own := range discarded.changes {
		u.accept(own)
	}
	return nil
}

func (u *deltaUpdate) apply(ctx context.Context) error {
	if len(u.rows) == 0 && u.dir.Digest != nil && *u.dir.Digest == u.table.Entry.Parts {
		return nil
	}
	rows := slices.Collect(maps.Values(u.rows))
	if err := u.checkCopy(rows); err != nil {
		return err
	}
	id := u.head.Commit.ID
	u.dir.Target, u.dir.Digest = id[:], nil
	if err := u.save(ctx, rows); err != nil {
		return err
	}
	return u.finish(ctx, rows)
}
