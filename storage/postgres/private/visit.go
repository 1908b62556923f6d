package private

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Exists reports whether a cluster has been made in dir. One that cannot be looked into counts.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, dataName, "PG_VERSION"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Visit calls use with a URL of the cluster that another process runs in dir, which must be absolute.
func Visit(dir string, use func(url string) error) error {
	socket, err := locateSocket(&home{dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(use(socket.url), socket.close())
}
