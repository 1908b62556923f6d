package programs

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

var quiet = slog.New(slog.DiscardHandler)

func versionScript(major int) []byte {
	return fmt.Appendf(nil, "#!/bin/sh\necho 'postgres (PostgreSQL) %d.1 (Debian)'\n", major)
}

func writePrograms(t *testing.T, bin string, major int) string {
	require.NoError(t, os.MkdirAll(bin, 0o755))
	for _, name := range []string{"postgres", "initdb"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), versionScript(major), 0o755))
	}
	return bin
}

// serveRelease serves, on loopback, a jar with two programs and any further entries.
func serveRelease(t *testing.T, extra ...tar.Header) release {
	var jar bytes.Buffer
	zipped := zip.NewWriter(&jar)
	member, err := zipped.Create("postgres.txz")
	require.NoError(t, err)
	compressed, err := xz.NewWriter(member)
	require.NoError(t, err)
	archive := tar.NewWriter(compressed)
	script := versionScript(17)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/postgres", Mode: 0o755, Size: int64(len(script))}))
	_, err = archive.Write(script)
	require.NoError(t, err)
	for _, header := range append(extra, tar.Header{Name: "bin/initdb", Typeflag: tar.TypeSymlink, Linkname: "postgres"}) {
		require.NoError(t, archive.WriteHeader(&header))
	}
	require.NoError(t, errors.Join(archive.Close(), compressed.Close(), zipped.Close()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/jar" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(jar.Bytes())
	}))
	t.Cleanup(server.Close)
	return release{major: 17, version: "17.1.0", url: server.URL + "/jar", sha256: fmt.Sprintf("%x", sha256.Sum256(jar.Bytes()))}
}

func TestSearchOrder(t *testing.T) {
	base := t.TempDir()
	for _, major := range []int{13, 14, 15, 16} {
		writePrograms(t, fmt.Sprintf("%s/%d/bin", base, major), major)
	}
	for _, c := range []struct{ onPath, needed, want int }{{15, 0, 15}, {13, 0, 16}, {15, 14, 14}} {
		t.Setenv("PATH", fmt.Sprintf("%s/%d/bin", base, c.onPath))
		install, err := search(t.Context(), t.TempDir(), c.needed, []string{base + "/*/bin"}, release{}, quiet)
		require.NoError(t, err)
		require.Equal(t, c.want, install.Major)
	}
	_, err := search(t.Context(), t.TempDir(), 18, []string{base + "/*/bin"}, serveRelease(t), quiet)
	require.ErrorContains(t, err, "needs Postgres 18")
}

func TestTheVariableIsNeverPassedOver(t *testing.T) {
	for bin, want := range map[string]string{t.TempDir(): "no such file", writePrograms(t, t.TempDir(), 13): "14 or later"} {
		t.Setenv(binVariable, bin)
		_, err := Find(t.Context(), t.TempDir(), 0, quiet)
		require.ErrorContains(t, err, binVariable+"="+bin)
		require.ErrorContains(t, err, want)
	}
}

func TestDownloadHappensOnceAndIsLogged(t *testing.T) {
	t.Setenv("PATH", "")
	dir, served := t.TempDir(), serveRelease(t)
	writePrograms(t, dir+"/programs-17.1.0.new/bin", 13) // left by a crash
	var log bytes.Buffer
	for range 2 {
		install, err := search(t.Context(), dir, 0, nil, served, slog.New(slog.NewTextHandler(&log, nil)))
		require.NoError(t, err)
		require.Equal(t, 17, install.Major)
	}
	require.Equal(t, 1, bytes.Count(log.Bytes(), []byte(served.url)))
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	t.Setenv("PATH", "")
	tampered, missing := serveRelease(t), serveRelease(t)
	tampered.sha256 = pinnedSums["linux-amd64"]
	missing.url += "-gone"
	for want, served := range map[string]release{
		"SHA-256":           tampered,
		"404":               missing,
		"no build":          {},
		"escapes":           serveRelease(t, tar.Header{Name: "../outside"}),
		"leaves its folder": serveRelease(t, tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: ".."}),
		"not a file":        serveRelease(t, tar.Header{Name: "fifo", Typeflag: tar.TypeFifo}),
	} {
		dir := t.TempDir()
		_, err := search(t.Context(), dir, 0, nil, served, quiet)
		require.ErrorContains(t, err, want)
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, entries)
	}
}
