package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	// unfinishedPrefix starts the name of a copy that is being written. Engines and List pass over it.
	unfinishedPrefix = ".tarn-copy-"
	// bytesPerStep is how much is copied between two looks at the context.
	bytesPerStep = 16 << 20
	writeBits    = 0o222
)

// original is the open source of a copy, as it was when it was opened.
type original struct {
	entry
	file *os.File
	info Info
	mode fs.FileMode
}

func cannotLink(err error) bool {
	return errors.Is(err, unix.EXDEV) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.EMLINK) ||
		errors.Is(err, errors.ErrUnsupported)
}

func (d *localDisk) copy(ctx context.Context, from, to address, size int64, mayLink bool) (info Info, err error) {
	sourceAt, err := d.locateFile(from.path)
	if err != nil {
		return Info{}, err
	}
	targetAt, err := d.locateFile(to.path)
	if err != nil {
		return Info{}, err
	}
	name, err := d.entryAt(sourceAt)
	if err != nil {
		return Info{}, err
	}
	defer name.folder.Close()
	source, err := openOriginal(name, size)
	if err != nil {
		return Info{}, err
	}
	defer source.file.Close()
	err = d.inDurableFolder(targetAt.parent(), func(folder *os.File) (err error) {
		target := entry{folder, filepath.Base(targetAt.name)}
		if mayLink {
			info, err = source.linkTo(target)
		}
		if !mayLink || cannotLink(err) {
			info, err = source.copyTo(ctx, target)
		}
		if err != nil {
			return err
		}
		if err := folder.Sync(); err != nil {
			return errors.Join(err, target.unlink(0))
		}
		return nil
	})
	if errors.Is(err, unix.ENOTDIR) {
		return Info{}, badLocation("a file is in the way of its folder")
	}
	return info, err
}

func openOriginal(at entry, size int64) (original, error) {
	// O_NONBLOCK, or opening a FIFO waits for a writer.
	file, err := at.open(os.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY)
	if isMissing(err) {
		return original{}, ErrNotFound
	}
	if err != nil {
		return original{}, err
	}
	info, mode, err := describeOpen(file)
	if err == nil {
		err = checkSize(info.Size, size)
	}
	if err != nil {
		return original{}, errors.Join(err, file.Close())
	}
	return original{at, file, info, mode}, nil
}

func describeOpen(file *os.File) (Info, fs.FileMode, error) {
	var status unix.Stat_t
	if err := uninterrupted(func() error { return unix.Fstat(int(file.Fd()), &status) }); err != nil {
		return Info{}, 0, err
	}
	info, err := infoOf(file.Name(), &status)
	return info, fs.FileMode(status.Mode).Perm(), err
}

func (o original) checkUnchanged(now Info) error {
	if now.Version != o.info.Version || now.Size != o.info.Size {
		return fmt.Errorf("%w while it was copied", ErrChanged)
	}
	return nil
}

func (o original) linkTo(target entry) (Info, error) {
	// Engines don't sync what they write, and the new name must not outlast the content.
	if err := o.file.Sync(); err != nil {
		return Info{}, err
	}
	if err := o.linkAs(target); err != nil {
		if _, gone := o.status(); isMissing(gone) {
			return Info{}, ErrNotFound
		}
		return Info{}, err
	}
	info, err := target.describeFile()
	if err == nil {
		err = o.checkUnchanged(info) // the link went by name, which may be another file's by now
	}
	if err != nil {
		return Info{}, errors.Join(err, target.unlink(0))
	}
	if o.mode&writeBits != 0 {
		_ = o.file.Chmod(o.mode &^ writeBits) // only the owner may
	}
	return info, nil
}

func (o original) copyTo(ctx context.Context, target entry) (Info, error) {
	if _, err := target.status(); err == nil {
		return Info{}, fs.ErrExist
	}
	unfinished := entry{target.folder, unfinishedPrefix + rand.Text()}
	file, err := unfinished.open(os.O_WRONLY | os.O_CREATE | os.O_EXCL)
	if err != nil {
		return Info{}, err
	}
	defer func() { _ = unfinished.unlink(0) }() // it may have been renamed
	info, err := o.fill(ctx, file)
	err = errors.Join(err, file.Close())
	if err != nil {
		return Info{}, err
	}
	info.Name = target.name
	// A link never replaces a file, as a rename would.
	err = unfinished.linkAs(target)
	if !cannotLink(err) {
		return info, err
	}
	if _, err := target.status(); err == nil {
		return Info{}, fs.ErrExist
	}
	return info, unix.Renameat(unfinished.fd(), unfinished.name, target.fd(), target.name)
}

func (o original) fill(ctx context.Context, file *os.File) (Info, error) {
	_, err := o.file.Seek(0, io.SeekStart)
	for left := o.info.Size; left > 0 && err == nil; left -= bytesPerStep {
		err = ctx.Err()
		if err == nil {
			_, err = io.CopyN(file, o.file, min(left, bytesPerStep))
		}
	}
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: it shrank while it was copied", ErrChanged)
	}
	if err != nil {
		return Info{}, err
	}
	now, _, err := describeOpen(o.file)
	if err == nil {
		err = o.checkUnchanged(now)
	}
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		return Info{}, err
	}
	info, _, err := describeOpen(file)
	return info, err
}
