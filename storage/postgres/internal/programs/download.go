package programs

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/ulikunitz/xz"
)

const (
	pinnedMajor   = 17
	pinnedVersion = "17.11.0"
	repository    = "https://repo.maven.apache.org/maven2/io/zonky/test/postgres"

	maxDownloadSize = 256 << 20
	maxDownloadTime = 15 * time.Minute
)

// pinnedSums holds the SHA-256 of each platform's jar.
var pinnedSums = map[string]string{
	"darwin-amd64":   "d464ff178e9860ba204662ac23fa547504b7fd392392ff2fb92e3fd73b5bdb64",
	"darwin-arm64v8": "a1c2786acb0c398f9b2d76806fc52f5dc8b222cbc8e9383a9b9702084daaf3a5",
	"linux-amd64":    "0dd7b72b6f335b8ecfb355fa24c5781e8a93edd09880bb77eb52ebbf29b3e96d",
	"linux-arm64v8":  "8b042e0ea418b1927d95399207950da0734d27fe01e29503ade3bdc464ad4c2b",
}

// release is a build of Postgres that can be downloaded.
type release struct {
	major   int
	version string
	url     string
	sha256  string // empty if there is no build for this platform
}

func pinnedRelease() release {
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "arm64", "arm64v8", 1)
	artifact := "embedded-postgres-binaries-" + platform
	return release{
		major:   pinnedMajor,
		version: pinnedVersion,
		url:     fmt.Sprintf("%s/%s/%s/%[2]s-%[3]s.jar", repository, artifact, pinnedVersion),
		sha256:  pinnedSums[platform],
	}
}

// install puts the release in dir, whole or not at all. The caller keeps other processes out.
func (r release) install(ctx context.Context, dir string, log *slog.Logger) (Install, error) {
	if r.sha256 == "" {
		return Install{}, fmt.Errorf("there is no build for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	log.Info("downloading Postgres, because none is installed", "url", r.url, "into", dir)
	jar, err := r.fetch(ctx)
	if err != nil {
		return Install{}, err
	}
	draft := dir + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return Install{}, err
	}
	defer os.RemoveAll(draft)
	if err := unpack(jar, draft); err != nil {
		return Install{}, err
	}
	if _, err := inspect(ctx, filepath.Join(draft, "bin"), 0); err != nil {
		return Install{}, fmt.Errorf("the downloaded programs don't run on this system: %w", err)
	}
	// Anything that is there already was tried, and did not run.
	if err := errors.Join(os.RemoveAll(dir), os.Rename(draft, dir)); err != nil {
		return Install{}, err
	}
	return inspect(ctx, filepath.Join(dir, "bin"), 0)
}

func (r release) fetch(ctx context.Context) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: maxDownloadTime}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", r.url, response.Status)
	}
	jar, err := io.ReadAll(io.LimitReader(response.Body, maxDownloadSize))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.url, err)
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(jar)); sum != r.sha256 {
		return nil, fmt.Errorf("%s has the SHA-256 checksum %s, not the expected %s", r.url, sum, r.sha256)
	}
	return jar, nil
}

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
