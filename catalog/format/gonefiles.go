package format

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	// SharedFilesChecked bounds the look at files that the head has too. It finds a folder that was wiped.
	SharedFilesChecked = 1000

	parallelLookups = 16
	// listedFrom is how many files of one folder make a listing cheaper than a request for each.
	listedFrom = 200
)

// IsGone reports whether an error is that of a missing file.
func IsGone(err error) bool {
	return errors.Is(err, files.ErrNotFound) || catalog.KindOf(err) == catalog.NoSuchFile
}

// ErrFilesGone refuses to bring back a version of a table.
func ErrFilesGone(name catalog.Name, cause error) error {
	return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be brought back, "+
		"because its files are gone: %w. Put them back, or choose another version", name, cause)
}

// ExplainGone makes the error of a missing file an ErrFilesGone, and returns any other as it is.
func ExplainGone(name catalog.Name, err error) error {
	if IsGone(err) {
		return ErrFilesGone(name, err)
	}
	return err
}

// RequireFiles fails with files.ErrNotFound for a file that is gone. It passes those where Tarn may not look.
func RequireFiles(ctx context.Context, storage *files.Store, locations []string) error {
	folders := map[string]map[string]bool{}
	for _, location := range locations {
		folder, name := path.Split(location)
		if folders[folder] == nil {
			folders[folder] = map[string]bool{}
		}
		folders[folder][name] = true
	}
	group, ctx := parallel.New(ctx, parallelLookups)
	for folder, names := range folders {
		if len(names) >= listedFrom {
			removeListed(ctx, storage, folder, names)
		}
		for name := range names {
			group.Go(func() error { return requireFile(ctx, storage, folder+name) })
		}
	}
	return group.Wait()
}

// removeListed removes the names that a listing shows. It gives up where that stops being cheaper.
func removeListed(ctx context.Context, storage *files.Store, folder string, names map[string]bool) {
	budget := len(names) * listedFrom
	for info, err := range storage.List(ctx, strings.TrimSuffix(folder, "/")) {
		if err != nil || budget == 0 || len(names) == 0 {
			return
		}
		delete(names, info.Name)
		budget--
	}
}

func requireFile(ctx context.Context, storage *files.Store, location string) error {
	found, err := storage.Exists(ctx, location)
	switch {
	case errors.Is(err, files.ErrUnavailable) || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case err == nil && !found:
		return fmt.Errorf("%s: %w", location, files.ErrNotFound)
	}
	return nil
}
