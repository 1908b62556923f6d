package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// entry is a name in an open folder. No use of it follows a link, so it stays inside the folder's root.
type entry struct {
	folder *os.File
	name   string
}

func (e entry) fd() int { return int(e.folder.Fd()) }

func (e entry) status() (status unix.Stat_t, err error) {
	err = uninterrupted(func() error { return unix.Fstatat(e.fd(), e.name, &status, unix.AT_SYMLINK_NOFOLLOW) })
	return status, err
}

func (e entry) open(flags int) (*os.File, error) {
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = unix.Openat(e.fd(), e.name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, fileMode)
		return err
	})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

func (e entry) unlink(flags int) error {
	return uninterrupted(func() error { return unix.Unlinkat(e.fd(), e.name, flags) })
}

func (e entry) linkAs(to entry) error {
	return uninterrupted(func() error { return unix.Linkat(e.fd(), e.name, to.fd(), to.name, 0) })
}

// describeFile fails with ErrNotFound or ErrBadLocation unless the entry is a regular file.
func (e entry) describeFile() (Info, error) {
	status, err := e.status()
	if isMissing(err) {
		return Info{}, ErrNotFound
	}
	if err != nil {
		return Info{}, err
	}
	return infoOf(e.name, &status)
}

func infoOf(name string, status *unix.Stat_t) (Info, error) {
	if status.Mode&unix.S_IFMT != unix.S_IFREG {
		return Info{}, badLocation("%q is not a regular file: remove it, or put a copy in place of a link", name)
	}
	// Not the time of the last change of status, which a new link moves.
	version := fmt.Sprintf("%d-%d", status.Mtim.Nano(), status.Ino)
	return Info{Name: name, Size: status.Size, Version: version, Modified: time.Unix(status.Mtim.Unix())}, nil
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// entryAt opens the folder that holds a place, or returns ErrNotFound. The caller closes the folder.
func (d *localDisk) entryAt(at place) (entry, error) {
	root, err := d.openRoot(at)
	if err != nil {
		return entry{}, err
	}
	defer root.Close()
	folder, err := root.OpenFile(filepath.Dir(at.name), folderFlags, 0)
	if isMissing(err) {
		err = ErrNotFound
	}
	return entry{folder, filepath.Base(at.name)}, err
}

func (d *localDisk) locateFile(path string) (place, error) {
	at, err := d.locate(path)
	if err == nil && (at.name == "." || strings.HasSuffix(path, "/")) {
		err = badLocation("it names a folder")
	}
	return at, err
}

// refuseLink is for what is to be removed: locate has followed a last link, to something else than was named.
func refuseLink(path string) error {
	if _, err := os.Readlink(filepath.Clean(path)); err == nil {
		return badLocation("it is a symbolic link")
	}
	return nil
}

func (d *localDisk) stat(_ context.Context, location address) (Info, error) {
	at, err := d.locateFile(location.path)
	if err != nil {
		return Info{}, err
	}
	file, err := d.entryAt(at)
	if err != nil {
		return Info{}, err
	}
	defer file.folder.Close()
	return file.describeFile()
}

func (d *localDisk) remove(_ context.Context, location address) error {
	return d.unlinkFile(location, func(_ place, file entry) error { return file.folder.Sync() })
}

// unlinkFile leaves it to sync to make the removal last.
func (d *localDisk) unlinkFile(location address, sync func(place, entry) error) error {
	at, err := d.locateFile(location.path)
	if err != nil {
		return err
	}
	if err := refuseLink(location.path); err != nil {
		return err
	}
	file, err := d.entryAt(at)
	if err != nil {
		return unlessNotFound(err)
	}
	defer file.folder.Close()
	_, err = file.describeFile()
	if err == nil {
		err = file.unlink(0)
	}
	if unlessNotFound(err) != nil && !isMissing(err) {
		return err
	}
	// A file that came back after a power cut would pass for a new one. If it was gone already, whoever
	// removed it may not have synced.
	return sync(at, file)
}
