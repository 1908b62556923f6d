package delta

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
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// update is one try at bringing a Delta table's directory to the head.
type update struct {
	*workdir.Checkout
	found  scan
	listed map[string]hivetable.File
	// goal is the head's log, and tip the newest version in the directory.
	goal deltalog.Log
	tip  int64
	rows map[string]postgres.DirectoryFile
}

// Update only ever adds to the log.
func (Log) Update(ctx context.Context, c *workdir.Checkout, discard bool) (err error) {
	for range workdir.Attempts {
		u := &update{Checkout: c, rows: map[string]postgres.DirectoryFile{}}
		err = u.run(ctx, discard)
		if !errors.Is(err, workdir.ErrMoved) {
			break
		}
	}
	return err
}

func (u *update) run(ctx context.Context, discard bool) (err error) {
	if u.Dir.Digest != nil && !discard {
		moved := false
		if err := u.DiffFiles(ctx, func(hivetable.File) { moved = true }); err != nil {
			return err
		}
		if !moved {
			return u.apply(ctx)
		}
	}
	u.found, err = scanAsRecorded(ctx, u.Checkout, u.Table.Store)
	if err != nil {
		return err
	}
	u.listed, err = u.HeadFiles(ctx)
	if err != nil {
		return err
	}
	u.goal, err = recordedLog(ctx, u.Table)
	if err != nil {
		return err
	}
	u.acceptRecorded()
	switch name := u.found.brokenCommit(); {
	case name != "" && !discard:
		return errDirectory(u.Checkout, "the commit %s was changed or removed", name)
	case name != "":
		return workdir.ErrStartOver
	}
	if err := u.chooseLinks(ctx, discard); err != nil {
		return err
	}
	if !u.Place.IsBranch {
		// A log that Tarn cannot read may still be one that an engine can.
		if err := u.listReadOnly(ctx); workdir.IgnoreRefusal(err) != nil {
			return err
		}
	}
	u.tip = u.found.log(u.Dir.Path).Newest(deltalog.Commit)
	switch {
	case u.tip == deltalog.NoVersion || u.isOnOneLineWithHead(discard):
		err = u.extend(ctx, discard)
	case u.Place.IsBranch:
		err = u.restore(ctx, discard)
	default:
		return workdir.ErrStartOver
	}
	if err == nil && u.Dir.IsLinked {
		u.linkRows()
	}
	if err == nil && u.Dir.IsLinked && u.tip == deltalog.NoVersion {
		err = u.beginLinkedLog(ctx)
	}
	if err == nil {
		err = u.apply(ctx)
	}
	// After rows that were kept, Tarn's commit counts as unrecorded too: theirs may be cleaned up first.
	next := deltalog.CommitName(u.tip + 1)
	if err == nil && len(u.found.newCommits()) > 0 && u.rows[next].Stored != "" {
		err = u.Save(ctx, []postgres.DirectoryFile{{Name: next}})
	}
	return err
}

// isOnOneLineWithHead reports whether one of the two logs is the start of the other. The head's is, after a recording
// that was cut short.
func (u *update) isOnOneLineWithHead(discard bool) bool {
	known := u.found.knownTip()
	name := deltalog.CommitName(known)
	if u.found.Known[name].Stored != u.listed[name].Stored {
		return false
	}
	return len(u.found.newCommits()) == 0 || !discard && known == u.goal.Newest(deltalog.Commit)
}

// acceptRecorded takes for known what the head has already, as it was just made from the directory, and
// forgets deleted files that the head does without.
func (u *update) acceptRecorded() {
	for name, own := range u.found.Changes {
		if own.File == u.listed[name] {
			u.accept(own)
		}
	}
	tip := deltalog.CommitName(u.found.knownTip())
	// A linked directory's new commits are translated by its known log, which must stay readable for that.
	needsLog := u.Dir.IsLinked && len(u.found.newCommits()) > 0
	for name, own := range u.found.Changes {
		isNeeded := name == tip || needsLog && deltalog.InLog(name)
		if own.File.Stored == "" && u.listed[name].Stored == "" && !isNeeded {
			u.accept(own)
		}
	}
}

// accept takes an engine's change for known.
func (u *update) accept(own workdir.FileChange) {
	name := own.File.Name
	delete(u.found.Changes, name)
	u.rows[name], u.found.Known[name] = own.Row(), own.Row()
	if own.File.Stored == "" {
		delete(u.found.Known, name)
	}
}

// need has a file of the head's put in place, unless it is there.
func (u *update) need(file hivetable.File, discard bool) error {
	size := u.found.Known[file.Name].Size
	own, changed := u.found.Changes[file.Name]
	if changed {
		size = own.File.Size
	}
	switch {
	case !u.found.Has(file.Name):
		u.rows[file.Name] = workdir.PendingRow(file, "")
	case discard && (size != file.Size || own.IsRewrite()):
		return workdir.ErrStartOver
	case size != file.Size:
		return errDirectory(u.Checkout, "the file %s is not as it was recorded", file.Name)
	}
	return nil
}

// extend adds the head's later commits to a log that is the start of the head's.
func (u *update) extend(ctx context.Context, discard bool) error {
	isWanted, err := u.wantedData(ctx)
	if err != nil {
		return err
	}
	for name, file := range u.listed {
		switch kind, version := deltalog.Classify(name); {
		case kind == deltalog.Hint && (u.tip == deltalog.NoVersion || u.goal.Newest(deltalog.Checkpoint) > u.tip):
			replaced := u.found.Known[name].Version
			if own, changed := u.found.Changes[name]; changed {
				replaced = own.Version
			}
			u.rows[name] = workdir.PendingRow(file, replaced)
		case !deltalog.InLog(name) && isWanted(name) || kind == deltalog.Sidecar || version > u.tip:
			if err := u.need(file, discard); err != nil {
				return err
			}
		}
	}
	return nil
}

// wantedData leaves out the files that the directory has vacuumed, and that another branch's list still has.
func (u *update) wantedData(ctx context.Context) (func(name string) bool, error) {
	all := func(string) bool { return true }
	if u.tip == deltalog.NoVersion {
		return all, nil
	}
	var later []string
	for version, last := u.tip+1, u.goal.Newest(deltalog.Commit); version <= last; version++ {
		if u.goal[deltalog.CommitName(version)] == "" {
			return all, nil
		}
		later = append(later, deltalog.CommitName(version))
	}
	written, err := deltalog.ReadWritten(ctx, u.Files, u.goal, later)
	if err != nil {
		return all, workdir.IgnoreRefusal(err)
	}
	slices.Sort(written.Names)
	return func(name string) bool {
		_, isWritten := slices.BinarySearch(written.Names, name)
		return isWritten || u.found.Known[name].Stored != ""
	}, nil
}

// restore writes one commit, after which the directory has the head's rows. Rows that an engine has
// only added since the last recording stay, as if it had added them later.
func (u *update) restore(ctx context.Context, discard bool) error {
	log, unrecorded := u.found.logIn(u.Dir, u.Table.Store), u.found.newCommits()
	cannot := func(err error) error {
		switch {
		case !errors.Is(err, deltalog.ErrNoCommit) && !workdir.IsRefusal(err):
			return err
		case len(unrecorded) > 0 && !discard:
			return errDirectory(u.Checkout, "an engine has made commits that cannot be kept: %v", err)
		}
		return workdir.ErrStartOver
	}
	current, err := deltalog.Read(ctx, u.Files, log)
	if err != nil {
		return cannot(err)
	}
	goal, err := deltalog.Read(ctx, u.Files, u.goal)
	if err != nil {
		return cannot(err)
	}
	for _, name := range goal.Names() {
		if u.listed[name].Stored == "" {
			return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be read: its log names the file %s, "+
				"which was not recorded", u.Table.Entry.Name, name)
		}
		if err := u.need(u.listed[name], discard); err != nil {
			return err
		}
	}
	written, err := deltalog.ReadWritten(ctx, u.Files, log, unrecorded)
	switch {
	case err != nil:
		return cannot(err)
	case discard:
		if err := u.absorb(ctx, append(written.Names, unrecorded...)); err != nil {
			return err
		}
	case len(unrecorded) > 0 && log[deltalog.CommitName(u.found.knownTip()+1)] == "":
		return errDirectory(u.Checkout, "an engine has cleaned up commits that were never recorded, "+
			"while %s has changed, as by a merge or a revert", u.Place.Revision)
	case !goal.Append(written, current):
		return errDirectory(u.Checkout, "an engine has done more than add rows, or added them under another schema, "+
			"while %s has changed, as by a merge or a revert", u.Place.Revision)
	}
	source := fmt.Sprintf("%s at the Tarn commit %s", u.Place.Revision, u.Head.Commit.ID)
	text, err := deltalog.Restore(current, goal, source, time.Now())
	if text == nil {
		return cannot(err)
	}
	name := deltalog.CommitName(u.tip + 1)
	stored := strings.ToLower(rand.Text()) + "-" + strings.TrimPrefix(name, deltalog.LogFolder)
	u.rows[name] = postgres.DirectoryFile{Name: name, Stored: stored, Size: int64(len(text)), Pending: true}
	return u.Files.Write(ctx, u.Table.Store+"/"+stored, text)
}

// absorb keeps discarded commits and their files as history of the directory, which no recording takes for new.
func (u *update) absorb(ctx context.Context, names []string) error {
	discarded := map[string]workdir.FileChange{}
	var written []hivetable.File
	for _, name := range names {
		_, isListed := discarded[name]
		if own := u.found.Changes[name]; own.IsNew && !isListed {
			discarded[name] = own
			if !own.IsStored {
				written = append(written, own.File)
			}
		}
	}
	if _, err := u.Store(ctx, u.Table, written); err != nil {
		return err
	}
	for _, own := range discarded {
		u.accept(own)
	}
	return nil
}

func (u *update) apply(ctx context.Context) error {
	if len(u.rows) == 0 && workdir.IsAt(u.Dir, u.Table) {
		return nil
	}
	rows := slices.Collect(maps.Values(u.rows))
	if err := u.CheckCopy(rows); err != nil {
		return err
	}
	id := u.Head.Commit.ID
	u.Dir.Target, u.Dir.Digest = id[:], nil
	if err := u.Save(ctx, rows); err != nil {
		return err
	}
	return u.Finish(ctx, rows)
}

const readOnlySuffix = "-read-only.json"

// listReadOnly adds to the files of a tag or commit one more Delta commit, which makes engines refuse to
// write there. They tell the metastore of no write, so nothing else could.
func (u *update) listReadOnly(ctx context.Context) error {
	newest := u.goal.Newest(deltalog.Commit)
	if newest == deltalog.NoVersion {
		return nil
	}
	name := deltalog.CommitName(newest + 1)
	if known := u.found.Known[name]; strings.HasSuffix(known.Stored, readOnlySuffix) {
		u.listed[name] = hivetable.File{Name: name, Stored: known.Stored, Size: known.Size}
		return nil
	}
	state, err := deltalog.Read(ctx, u.Files, u.goal)
	if err != nil {
		return err
	}
	text := deltalog.ReadOnly(state, time.Now())
	stored := strings.ToLower(rand.Text()) + readOnlySuffix
	u.listed[name] = hivetable.File{Name: name, Stored: stored, Size: int64(len(text))}
	return u.Files.Write(ctx, u.Table.Store+"/"+stored, text)
}
