package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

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
