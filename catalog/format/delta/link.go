package delta

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/delta/deltalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A linked directory has a row for every recorded file, as any other has. But it holds only its own files and the
// recent commits, which name the inherited files by where they are stored. Its checkpoints are its own affair.

const (
	// filesProperty is link or copy, on a table or a namespace.
	filesProperty = "tarn.branch-files"
	// linkedVersions is how far back a new linked directory can be read by version.
	linkedVersions = 100
	// checkpointInterval is Delta's own default.
	checkpointInterval = 10
)

// IsLocalToLinked is true of what is derived from the commits, and of version 0, which may only say what Trino needs.
func (Log) IsLocalToLinked(name string) bool {
	kind, version := deltalog.Classify(name)
	return deltalog.InLog(name) && (kind != deltalog.Commit || version == 0)
}

// chooseLinks decides for a new directory. It gives up a linked one that cannot stay so, unless that has work to lose.
func (u *update) chooseLinks(ctx context.Context, discard bool) (err error) {
	if !u.Dir.IsLinked {
		if len(u.found.Known)+len(u.found.Changes) == 0 {
			u.Dir.IsLinked, err = u.wantsLinks(ctx)
		}
		return err
	}
	if len(u.found.newCommits()) > 0 && !discard {
		return nil
	}
	isFit := !workdir.IsLink(u.found.Known[deltalog.CommitName(u.found.knownTip())])
	if isFit && discard { // an engine's clean-up of the log takes it, and Trino needs it
		isFit, err = u.Files.Exists(ctx, u.Dir.Path+"/"+deltalog.CommitName(0))
	}
	if isFit && u.Place.IsBranch { // nothing changes at a tag
		isFit, err = u.wantsLinks(ctx)
	}
	if err == nil && !isFit {
		return workdir.ErrStartOver
	}
	return err
}

// wantsLinks goes by the nearest property. Without one, a local disk has hard links, which every reader follows.
func (u *update) wantsLinks(ctx context.Context) (bool, error) {
	if workdir.IsMain(u.Head.Version) || u.Table.Store != u.StoreOf(u.Table.Entry.ID) {
		return false, nil
	}
	head, err := deltalog.Read(ctx, u.Files, u.goal)
	if err != nil || head.CheckRewritable() != nil { // an engine may well read a log that Tarn cannot
		return false, workdir.IgnoreRefusal(err)
	}
	namespace, err := u.Head.FindNamespace(ctx, u.Table.Entry.Name.Parent())
	if err != nil {
		return false, err
	}
	inherited := cmp.Or(namespace, &catalog.Entry{}).Properties[filesProperty]
	value := cmp.Or(head.Metadata.Configuration[filesProperty], u.Table.Parameters[filesProperty], inherited)
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "":
		return !files.IsLocal(u.Dir.Path), nil
	case "link":
		return true, nil
	case "copy":
		return false, nil
	}
	return false, catalog.Invalidf("%s is %.40q for %s, and must be link or copy",
		filesProperty, value, u.Table.Entry.Name)
}

// linkRows makes links of the pending files, but for those that the directory's log names by a path in it.
func (u *update) linkRows() {
	for name, row := range u.rows {
		_, wasThere := u.found.Known[name]
		if row.Pending && !deltalog.InLog(name) && !wasThere {
			u.rows[name] = workdir.AsLink(row)
		}
	}
}

// beginLinkedLog writes all that a new directory's log needs before its commits, and leaves out the older commits.
func (u *update) beginLinkedLog(ctx context.Context) error {
	if err := u.Save(ctx, nil); err != nil { // or what follows would pass for an engine's work after a crash
		return err
	}
	if err := u.Sweep(ctx, deltalog.LogFolder); err != nil { // of an earlier try
		return err
	}
	if err := u.writeCloneSource(ctx); err != nil {
		return err
	}
	tip := u.goal.Newest(deltalog.Commit)
	first := u.goal.ReadableFrom(tip - linkedVersions)
	var checkpoints []int64
	if first > 0 {
		checkpoints = append(checkpoints, first)
		text, err := deltalog.AsClone(nil, cloneSourceName(u.Table), time.Now())
		if err := cmp.Or(err, u.Files.Write(ctx, u.Dir.Path+"/"+deltalog.CommitName(0), text)); err != nil {
			return err
		}
	}
	if tip-first >= checkpointInterval {
		checkpoints = append(checkpoints, tip)
	}
	for name, row := range u.rows {
		if kind, version := deltalog.Classify(name); kind == deltalog.Commit && version < first {
			u.rows[name] = workdir.AsLink(row)
		}
	}
	return u.writeCheckpoints(ctx, checkpoints)
}

func (u *update) writeCheckpoints(ctx context.Context, versions []int64) error {
	links := linksOf(u.Table.Store, maps.Values(u.rows))
	maps.Copy(links, linksOf(u.Table.Store, maps.Values(u.found.Known))) // of an earlier try
	for i, version := range versions {
		state, err := deltalog.Read(ctx, u.Files, u.goal.UpTo(version))
		if err == nil {
			err = links.LinkState(state)
		}
		if err != nil {
			return err
		}
		checkpoint, err := state.Checkpoint()
		if err == nil {
			err = u.Files.Write(ctx, u.Dir.Path+"/"+deltalog.CheckpointName(version), checkpoint)
		}
		if err == nil && i == len(versions)-1 {
			err = u.Files.Write(ctx, u.Dir.Path+"/"+deltalog.LastCheckpoint, state.Hint())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func linksOf(store string, rows iter.Seq[postgres.DirectoryFile]) deltalog.Links {
	links := deltalog.Links{}
	for row := range rows {
		if workdir.IsLink(row) && !deltalog.InLog(row.Name) {
			links[row.Name] = store + "/" + row.Stored
		}
	}
	return links
}

// putLinked is putExactly for a file of a linked directory's log.
func putLinked(
	ctx context.Context, c *workdir.Checkout, table *hivetable.Table, links deltalog.Links, row *postgres.DirectoryFile,
) error {
	if !deltalog.IsCommit(row.Name) {
		*row = workdir.AsLink(*row)
		return nil
	}
	text, err := c.Files.Read(ctx, table.Store+"/"+row.Stored, maxLogFileBytes)
	if errors.Is(err, files.ErrNotFound) {
		return workdir.ErrLost(table, *row)
	}
	if err == nil {
		text, err = links.Link(row.Name, text)
	}
	if err == nil && row.Name == deltalog.CommitName(0) {
		text, err = deltalog.AsClone(text, cloneSourceName(table), time.UnixMilli(0))
	}
	if err != nil {
		return err
	}
	location := c.Dir.Path + "/" + row.Name
	err = c.Files.WriteAtomically(ctx, location, text)
	if errors.Is(err, fs.ErrExist) {
		var present []byte
		present, err = c.Files.Read(ctx, location, maxLogFileBytes)
		if err == nil && !bytes.Equal(present, text) {
			err = workdir.ErrMoved
		}
	}
	if err != nil {
		return err
	}
	info, err := c.Files.Stat(ctx, location)
	if err == nil {
		row.Version, row.Pending = info.Version, false
	}
	return err
}
