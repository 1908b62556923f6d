// Package programs finds the Postgres server programs on this machine, and
// downloads them where there are none. It imports no other part of Tarn.
package programs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const (
	binVariable = "TARN_POSTGRES_BIN"
	oldestMajor = 14
)

// usualPlaces are where installers put the programs without adding them to PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Install is a folder that holds postgres and initdb.
type Install struct {
	Bin   string // absolute, and free of symbolic links
	Major int
}

// Find returns programs of the given major version, or of any supported one
// if major is 0. A download is kept under dir.
func Find(ctx context.Context, dir string, major int, log *slog.Logger) (Install, error) {
	if bin := os.Getenv(binVariable); bin != "" {
		install, err := inspect(ctx, bin, major)
		if err != nil {
			return Install{}, fmt.Errorf("%s=%s: %w", binVariable, bin, err)
		}
		return install, nil
	}
	return search(ctx, dir, major, usualPlaces, pinnedRelease(), log)
}

func search(
	ctx context.Context, dir string, major int, places []string, fallback release, log *slog.Logger,
) (Install, error) {
	downloaded := filepath.Join(dir, "programs-"+fallback.version)
	for _, bin := range append([]string{filepath.Join(downloaded, "bin")}, filepath.SplitList(os.Getenv("PATH"))...) {
		if !filepath.IsAbs(bin) {
			continue // never run what happens to lie in the working directory
		}
		if install, err := inspect(ctx, bin, major); err == nil {
			return install, nil
		}
	}
	var found []Install
	for _, pattern := range places {
		bins, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		for _, bin := range bins {
			if install, err := inspect(ctx, bin, major); err == nil {
				found = append(found, install)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return Install{}, err
	}
	if len(found) > 0 {
		return slices.MaxFunc(found, func(a, b Install) int { return cmp.Compare(a.Major, b.Major) }), nil
	}
	if major != 0 && major != fallback.major {
		return Install{}, fmt.Errorf("the database in %s needs Postgres %d, which was not found: "+
			"install it, or set %s to its bin folder", dir, major, binVariable)
	}
	install, err := fallback.install(ctx, downloaded, log)
	if err != nil {
		return Install{}, fmt.Errorf("no Postgres programs were found, "+
			"and downloading them failed (install Postgres %d or later, set %s, or use --database-url): %w",
			cmp.Or(major, oldestMajor), binVariable, err)
	}
	return install, nil
}

// inspect refuses programs that are not supported or, unless needed is 0, of another major version.
func inspect(ctx context.Context, bin string, needed int) (Install, error) {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return Install{}, err
	}
	server, err := filepath.EvalSymlinks(filepath.Join(bin, "postgres"))
	if err != nil {
		return Install{}, err
	}
	bin = filepath.Dir(server)
	if _, err := os.Stat(filepath.Join(bin, "initdb")); err != nil {
		return Install{}, err
	}
	out, err := exec.CommandContext(ctx, server, "--version").CombinedOutput()
	if err != nil {
		return Install{}, fmt.Errorf("run %s: %w: %s", server, err, out)
	}
	match := versionLine.FindSubmatch(out)
	if match == nil {
		return Install{}, errors.New(server + " does not report a Postgres version")
	}
	major, err := strconv.Atoi(string(match[1]))
	switch {
	case err != nil:
		return Install{}, err
	case major < oldestMajor:
		return Install{}, fmt.Errorf("this is Postgres %d, and Tarn needs %d or later", major, oldestMajor)
	case needed != 0 && major != needed:
		return Install{}, fmt.Errorf("this is Postgres %d, and the existing database needs Postgres %d", major, needed)
	}
	return Install{Bin: bin, Major: major}, nil
}
