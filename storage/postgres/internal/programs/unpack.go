package programs

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ulikunitz/xz"
)

// unpack extracts the one .txz archive that a jar holds into dir.
func unpack(jar []byte, dir string) error {
	outer, err := zip.NewReader(bytes.NewReader(jar), int64(len(jar)))
	if err != nil {
		return err
	}
	for _, member := range outer.File {
		if !strings.HasSuffix(member.Name, ".txz") {
			continue
		}
		compressed, err := member.Open()
		if err != nil {
			return err
		}
		defer compressed.Close()
		plain, err := xz.NewReader(bufio.NewReader(compressed))
		if err != nil {
			return err
		}
		return extract(tar.NewReader(plain), dir)
	}
	return errors.New("the download holds no .txz archive")
}

func extract(archive *tar.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return finishFolders(root)
		}
		if err != nil {
			return err
		}
		if err := extractEntry(root, header, archive); err != nil {
			return fmt.Errorf("unpack %s: %w", header.Name, err)
		}
	}
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeSymlink:
		if !filepath.IsLocal(header.Linkname) {
			return fmt.Errorf("its link to %s leaves its folder", header.Linkname)
		}
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(0o644|header.FileInfo().Mode()&0o111), file.Sync(), file.Close())
	default:
		return errors.New("it is not a file, a folder or a link")
	}
}

// finishFolders makes the folders durable and, whatever the umask, readable by
// the account that runs Postgres.
func finishFolders(root *os.Root) error {
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		folder, err := root.Open(name)
		if err != nil {
			return err
		}
		return errors.Join(folder.Chmod(0o755), folder.Sync(), folder.Close())
	})
}
