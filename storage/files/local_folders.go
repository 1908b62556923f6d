package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const entriesPerRead = 1024

func (d *localDisk) list(ctx context.Context, location address, visit func(Info) error) error {
	at, err := d.locate(location.path)
	if err != nil {
		return err
	}
	top, err := d.entryAt(at)
	if err != nil {
		return unlessNotFound(err)
	}
	defer top.folder.Close()
	if status, err := top.status(); err == nil && !isDirectory(&status) {
		return badLocation("it is not a folder")
	}
	return listFolder(ctx, top, "", visit)
}

func listFolder(ctx context.Context, folder entry, prefix string, visit func(Info) error) error {
	return eachEntry(ctx, folder, func(child entry) error {
		status, err := child.status()
		switch {
		case isMissing(err):
			return nil
		case err != nil:
			return &fs.PathError{Op: "stat", Path: prefix + child.name, Err: err}
		case isDirectory(&status):
			return listFolder(ctx, child, prefix+child.name+"/", visit)
		case strings.HasPrefix(child.name, unfinishedPrefix):
			return nil
		}
		info, err := infoOf(prefix+child.name, &status)
		if err != nil {
			return err
		}
		return visit(info)
	})
}

func isDirectory(status *unix.Stat_t) bool { return status.Mode&unix.S_IFMT == unix.S_IFDIR }

// eachEntry takes a folder that is gone, or goes meanwhile, for one that has no more entries.
func eachEntry(ctx context.Context, at entry, visit func(entry) error) error {
	folder, err := at.open(folderFlags)
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: at.name, Err: err}
	}
	defer folder.Close()
	for {
		names, readErr := folder.Readdirnames(entriesPerRead)
		for _, name := range names {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(entry{folder, name}); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) || isMissing(readErr) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (d *localDisk) makeFolder(_ context.Context, location address) error {
	at, err := d.locate(location.path)
	if err != nil {
		return err
	}
	err = d.inDurableFolder(at, func(*os.File) error { return nil })
	if errors.Is(err, unix.ENOTDIR) {
		return badLocation("a file is in the way")
	}
	return err
}

func (d *localDisk) removeEmptyFolders(ctx context.Context, location address) error {
	at, err := d.locate(location.path)
	if err != nil {
		return err
	}
	if at.name != "." {
		if err := refuseLink(location.path); err != nil {
			return err
		}
	}
	top, err := d.entryAt(at)
	if err != nil {
		return unlessNotFound(err)
	}
	defer top.folder.Close()
	return d.prune(ctx, top, at)
}

// prune leaves it to the kernel to tell whether a folder is empty, so a file that arrives meanwhile is safe.
func (d *localDisk) prune(ctx context.Context, folder entry, at place) error {
	status, err := folder.status()
	if isMissing(err) {
		return nil
	}
	if err != nil || !isDirectory(&status) {
		return err
	}
	err = eachEntry(ctx, folder, func(child entry) error {
		return d.prune(ctx, child, place{at.root, filepath.Join(at.name, child.name)})
	})
	if err != nil || slices.Contains(d.roots, at.path()) {
		return err
	}
	err = folder.unlink(unix.AT_REMOVEDIR)
	switch {
	case err == nil:
		d.forgetDurable(at)
	case !isMissing(err) && !errors.Is(err, fs.ErrExist): // which ENOTEMPTY matches
		return &fs.PathError{Op: "remove", Path: at.path(), Err: err}
	}
	return nil
}
