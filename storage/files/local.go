package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/golang-lru/v2/expirable"
)

// localDisk confines an operation in two steps. Resolving the path finds its
// root. The operation then goes through os.Root, which holds even if a link is
// planted between the two. Roots are opened afresh each time: one that was kept
// open could be moved, and take new files along to where no location leads.
type localDisk struct {
	warehouse string   // resolved
	roots     []string // resolved, outermost first
	// durable remembers the folders whose parents are all synced. Forgetting one only costs time.
	durable *expirable.LRU[place, fs.FileInfo]
}

const durableFoldersKept = 1 << 15

// place is a resolved path, split at its root.
type place struct{ root, name string }

func (p place) path() string  { return filepath.Join(p.root, p.name) }
func (p place) parent() place { return place{p.root, filepath.Dir(p.name)} }

func (d *localDisk) addWarehouse(ctx context.Context, at address) error {
	if at.path == "/" {
		return badLocation("the warehouse can't be the whole file system")
	}
	if err := d.addRoot(ctx, at); err != nil {
		return err
	}
	d.warehouse = d.roots[0]
	if err := os.MkdirAll(d.warehouse, folderMode); err != nil {
		return err
	}
	return syncAboveRoot(d.warehouse)
}

func (d *localDisk) addRoot(_ context.Context, at address) error {
	root, err := resolve(at.path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return badLocation("it is not a folder")
	}
	// An inner root could be swapped for a link by whoever writes to the outer one.
	d.roots = append(d.roots, root)
	slices.SortFunc(d.roots, func(a, b string) int { return len(a) - len(b) })
	return nil
}

func (d *localDisk) locate(path string) (place, error) {
	physical, err := d.confine(path)
	if err != nil || !strings.Contains(path, "/..") {
		return physical, err
	}
	// Hadoop drops "link/.." from the text, where the kernel follows the link first.
	textual, err := d.confine(filepath.Clean(path))
	if err == nil && textual != physical {
		err = badLocation("its .. follows a symbolic link, so engines disagree on where it leads")
	}
	return physical, err
}

func (d *localDisk) confine(path string) (place, error) {
	resolved, err := resolve(path)
	for _, root := range d.roots {
		if name, ok := relativeTo(root, resolved); ok {
			return place{root, name}, err
		}
	}
	return place{}, ErrNotAllowed // in place of err, which would tell what lies outside
}

// enter opens the root of a path for reading.
func (d *localDisk) enter(path string) (*os.Root, string, error) {
	at, err := d.locate(path)
	if err != nil {
		return nil, "", err
	}
	root, err := d.openRoot(at)
	return root, at.name, err
}

// openRoot takes a missing warehouse for a failure, not an absent file, even where another root holds it.
func (d *localDisk) openRoot(at place) (*os.Root, error) {
	if _, inside := relativeTo(d.warehouse, at.path()); inside && d.warehouse != "" && at.root != d.warehouse {
		if _, err := os.Stat(d.warehouse); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(at.root)
	if isMissing(err) && at.root != d.warehouse {
		err = ErrNotFound
	}
	return root, err
}

func (d *localDisk) check(at address) error {
	_, err := d.locate(at.path)
	return err
}

func (d *localDisk) open(_ context.Context, at address) (File, error) {
	root, name, err := d.enter(at.path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// O_NONBLOCK, or opening a FIFO waits for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if isMissing(err) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = badLocation("it is not a regular file")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (d *localDisk) read(ctx context.Context, at address, limit int64) ([]byte, error) {
	file, err := d.open(ctx, at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return readAtMost(file, info.Size(), limit)
}

func (d *localDisk) exists(_ context.Context, at address) (bool, error) {
	root, name, err := d.enter(at.path)
	if err != nil {
		return false, unlessNotFound(err)
	}
	defer root.Close()
	_, err = root.Stat(name)
	if isMissing(err) {
		return false, nil
	}
	return err == nil, err
}

const maxLinks = 40 // as in Linux

// resolve returns where an absolute path leads, following .. and links as the
// kernel does. Unlike filepath.EvalSymlinks it goes on past what does not exist.
// With an error, the result is the path as far as it could be told.
func resolve(path string) (resolved string, err error) {
	if !strings.Contains(path, "/..") && isLinkFree(path) {
		return filepath.Clean(path), nil
	}
	resolved = "/"
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		parent := resolved
		resolved = filepath.Join(parent, name)
		if name == "" || name == "." || name == ".." {
			continue
		}
		target, linkErr := os.Readlink(resolved)
		switch {
		case errors.Is(linkErr, syscall.EINVAL), isMissing(linkErr): // not a link
		case errors.Is(linkErr, syscall.ENAMETOOLONG):
			return resolved, badLocation("a name in it is too long")
		case linkErr != nil:
			err = cmp.Or(err, linkErr)
		case links == maxLinks:
			return resolved, badLocation("it leads through more than %d symbolic links", maxLinks)
		default:
			links++
			resolved, path = parent, target+"/"+path
			if filepath.IsAbs(target) {
				resolved = "/"
			}
		}
	}
	return resolved, err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// relativeTo returns path as seen from dir, if it is dir or lies under it. Both are clean.
func relativeTo(dir, path string) (string, bool) {
	if path == dir {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
