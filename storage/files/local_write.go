package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// New files and folders get all that the umask leaves, because engines write beside them.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// O_NONBLOCK spares the calls that package os would make to set it and clear it again.
const folderFlags = os.O_RDONLY | unix.O_DIRECTORY | unix.O_NONBLOCK

func (d *localDisk) create(_ context.Context, location address, data content) error {
	at, err := d.locateFile(location.path)
	if err != nil {
		return err
	}
	return d.inDurableFolder(at.parent(), func(folder *os.File) error {
		return entry{folder, filepath.Base(at.name)}.create(data)
	})
}

// create works from the open folder, so the folder that is synced is the one that got the file.
func (e entry) create(data content) error {
	file, err := e.open(os.O_WRONLY | os.O_CREATE | os.O_EXCL)
	if err != nil {
		return err
	}
	err = data.copyTo(file)
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = e.folder.Sync()
	}
	if err != nil {
		return errors.Join(err, e.unlink(0))
	}
	return nil
}

// inDurableFolder repeats work whose new folder was removed, being still empty, before it could be used.
func (d *localDisk) inDurableFolder(at place, work func(folder *os.File) error) error {
	for try := 1; ; try++ {
		folder, err := d.durableFolder(at)
		if err == nil {
			err = work(folder)
			_ = folder.Close()
		}
		if try == maxTries || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// durableFolder opens a folder, makes it if need be, and sees that the way to it
// survives a power cut. That it exists proves nothing: another goroutine or an
// engine may have made it a moment ago. So the first write to each folder syncs
// all those above it, and later writes sync none.
func (d *localDisk) durableFolder(at place) (*os.File, error) {
	root, err := d.openRoot(at)
	if errors.Is(err, ErrNotFound) {
		err = os.MkdirAll(at.root, folderMode)
		if err == nil {
			root, err = os.OpenRoot(at.root)
		}
	}
	if err != nil {
		return nil, err
	}
	defer root.Close()
	folder, err := root.OpenFile(at.name, folderFlags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		d.forgetDurable(at) // first, since the new folder may get the inode of an old one
		err = root.MkdirAll(at.name, folderMode)
		if err == nil {
			folder, err = root.OpenFile(at.name, folderFlags, 0)
		}
	}
	if err != nil {
		return nil, err
	}
	info, err := folder.Stat()
	if known, _ := d.durable.Get(at); err == nil && !os.SameFile(known, info) {
		err = d.syncAbove(root, at)
		if err == nil {
			d.durable.Add(at, info)
		}
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

func (d *localDisk) syncAbove(root *os.Root, at place) error {
	for name := at.name; name != "."; {
		name = filepath.Dir(name)
		if err := syncFolder(root.OpenFile, name); err != nil {
			return err
		}
	}
	if at.root == d.warehouse {
		return nil // Open has seen to it
	}
	return syncAboveRoot(at.root)
}

// syncAboveRoot stops at a folder that Tarn can't both read and write, as it made nothing there.
func syncAboveRoot(path string) error {
	for path != "/" {
		path = filepath.Dir(path)
		if unix.Access(path, unix.R_OK|unix.W_OK) != nil {
			break
		}
		// Some file systems that hold mount points, such as autofs, can't sync.
		if err := syncFolder(os.OpenFile, path); err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil //nolint:nilerr // see above
}

func syncFolder(open func(string, int, fs.FileMode) (*os.File, error), name string) error {
	folder, err := open(name, folderFlags, 0)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// forgetDurable drops a folder and those above it, any of which may be about to be made anew.
func (d *localDisk) forgetDurable(at place) {
	for ; at.name != "."; at = at.parent() {
		d.durable.Remove(at)
	}
}
