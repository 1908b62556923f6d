package delta

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
)

// unlinking turns the scan of a linked directory into one of a directory that holds all its files. It stores the new
// files of the log as such a one would have them.
type unlinking struct {
	*workdir.Checkout
	found    scan
	store    string
	unlinker *deltalog.Unlinker
}

func unlink(ctx context.Context, c *workdir.Checkout, store string, found scan) error {
	u := &unlinking{Checkout: c, found: found, store: store}
	if commits := found.newCommits(); len(commits) > 0 && found.brokenCommit() == "" {
		if err := u.storeLog(ctx, slices.Sorted(slices.Values(commits))); err != nil {
			return err
		}
	}
	u.followCleanUp()
	return nil
}

func (u *unlinking) storeLog(ctx context.Context, commits []string) error {
	known := deltalog.Log{}
	for name, row := range u.found.Known {
		if deltalog.InLog(name) && !row.Pending {
			known[name] = u.store + "/" + row.Stored
		}
	}
	recorded, err := deltalog.Read(ctx, u.Files, known)
	if err != nil {
		return err
	}
	u.unlinker = deltalog.NewUnlinker(linksOf(u.store, maps.Values(u.found.Known)), recorded)
	for _, name := range commits {
		own := u.found.Changes[name]
		err := u.keep(ctx, own, func() ([]byte, error) {
			text, err := u.Files.Read(ctx, u.Dir.Path+"/"+name, maxLogFileBytes)
			if err != nil {
				return nil, err
			}
			return u.unlinker.Unlink(name, text)
		})
		if err != nil {
			return err
		}
	}
	return u.storeCheckpoint(ctx, known)
}

// keep stores a file of the log, unless an earlier look has.
func (u *unlinking) keep(ctx context.Context, own workdir.FileChange, content func() ([]byte, error)) error {
	location := u.store + "/" + own.File.Stored
	info, err := u.Files.Stat(ctx, location)
	if errors.Is(err, files.ErrNotFound) {
		var text []byte
		text, err = content()
		if err == nil {
			info.Size, err = int64(len(text)), u.Files.WriteAtomically(ctx, location, text)
		}
	}
	if errors.Is(err, files.ErrNotFound) || errors.Is(err, fs.ErrExist) {
		return workdir.ErrMoved
	}
	own.File.Size, own.IsStored = info.Size, true
	u.found.Changes[own.File.Name] = own
	return err
}

// storeCheckpoint gives the recorded log a checkpoint where an engine has written one. That of a version before the
// known ones is passed over, as the paths of its files are not all known.
func (u *unlinking) storeCheckpoint(ctx context.Context, known deltalog.Log) error {
	own, err := locationsIn(deltalog.LogFolder, hive.ListedFiles(ctx, u.Files, u.Dir.Path+"/"+deltalog.LogFolder))
	if err != nil {
		return err
	}
	log := deltalog.Log(own).UpTo(u.found.log(u.store).Newest(deltalog.Commit))
	version := log.NewestWholeCheckpoint()
	if version < known.Newest(deltalog.Commit) || version <= known.Newest(deltalog.Checkpoint) {
		return nil
	}
	read := sync.OnceValues(func() (*deltalog.State, error) {
		state, err := deltalog.Read(ctx, u.Files, log.UpTo(version))
		if err == nil {
			err = cmp.Or(state.CheckRewritable(), u.unlinker.UnlinkState(state))
		}
		return state, err
	})
	contents := []struct {
		name string
		of   func(*deltalog.State) ([]byte, error)
	}{
		{deltalog.CheckpointName(version), (*deltalog.State).Checkpoint},
		{deltalog.LastCheckpoint, func(s *deltalog.State) ([]byte, error) { return s.Hint(), nil }},
	}
	// A version can be written again, and a restored database gives out a directory's id again.
	commit := u.found.logIn(u.Dir, u.store)[deltalog.CommitName(version)]
	hash := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%s", u.Dir.Path, version, commit))
	for _, content := range contents {
		file := hivetable.File{Name: content.name, Stored: fmt.Sprintf("%x-%s", hash[:12], path.Base(content.name))}
		change := workdir.FileChange{File: file, Version: workdir.LinkVersion, IsNew: true}
		err := u.keep(ctx, change, func() ([]byte, error) {
			state, err := read()
			if err != nil {
				return nil, err
			}
			return content.of(state)
		})
		// One that is still being written, or that Tarn cannot write again, leaves the commits to do without.
		if errors.Is(err, deltalog.ErrNoCommit) || workdir.IsRefusal(err) {
			delete(u.found.Changes, content.name)
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followCleanUp lets the commits that an engine has deleted go from the recorded log only if a checkpoint there makes
// up for them. All that is older goes with them.
func (u *unlinking) followCleanUp() {
	checkpoint, tip := u.found.log(u.store).NewestWholeCheckpoint(), u.found.knownTip()
	hasTip := u.found.brokenCommit() == ""
	cleaned := int64(deltalog.NoVersion)
	for name, own := range u.found.Changes {
		kind, version := deltalog.Classify(name)
		switch {
		case kind != deltalog.Commit || own.File.Stored != "" || version == tip && !hasTip:
		case version < checkpoint:
			cleaned = max(cleaned, version)
		default:
			delete(u.found.Changes, name)
		}
	}
	for name, row := range u.found.Known {
		_, version := deltalog.Classify(name)
		if workdir.IsLink(row) && version != deltalog.NoVersion && version <= cleaned {
			u.found.Changes[name] = workdir.FileChange{File: hivetable.File{Name: name}}
		}
	}
}
