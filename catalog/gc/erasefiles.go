package gc

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// deleteFiles gives no grace to a file that is known not to be part of a write in progress.
func (f *finisher) deleteFiles(ctx context.Context) error {
	if err := f.addExpiredFiles(ctx); err != nil {
		return err
	}
	rows, replaced, err := f.readReplaced(ctx)
	if err != nil {
		return err
	}
	if err := f.removeWorkFiles(ctx, rows); err != nil {
		return err
	}
	if err := f.addViewFiles(ctx); err != nil {
		return err
	}
	if err := f.addUncommittedFiles(ctx, replaced); err != nil {
		return err
	}
	rows, replaced, err = f.readReplaced(ctx)
	if err != nil {
		return err
	}
	if err := f.scan(ctx, f.allIDs()); err != nil {
		return err
	}
	if err := f.db.ConfirmGarbage(ctx, f.id); err != nil {
		return err
	}
	if err := f.sweep(ctx, false); err != nil {
		return err
	}
	for _, upkeep := range f.upkeeps {
		if err := upkeep.RemoveCopies(ctx, replaced, f.isKept); err != nil {
			return err
		}
	}
	if err := f.removeEmptyPartitions(ctx, replaced); err != nil {
		return err
	}
	return f.conclude(ctx, rows)
}

// readReplaced returns the files that the erasure deletes, and their locations.
func (f *finisher) readReplaced(ctx context.Context) (rows []postgres.ReplacedFile, locations []string, err error) {
	page := func(ctx context.Context, after []byte, limit int) ([]postgres.ReplacedFile, error) {
		return f.db.ReplacedFiles(ctx, f.tableID, after, limit)
	}
	rows, err = allPages(ctx, []byte{}, page, func(file postgres.ReplacedFile) []byte { return file.Key })
	for _, row := range rows {
		locations = append(locations, string(row.Path))
		f.named.Add(string(row.Path))
	}
	return rows, locations, err
}

// removeWorkFiles waits for an erasure that has replaced versions. Only then is the work that it stops done again.
func (f *finisher) removeWorkFiles(ctx context.Context, replaced []postgres.ReplacedFile) error {
	if !slices.ContainsFunc(replaced, func(file postgres.ReplacedFile) bool { return !file.IsGarbage }) {
		return nil
	}
	for _, upkeep := range f.upkeeps {
		if err := upkeep.RemoveWorkFiles(ctx, f.IDs, f.WallClock); err != nil {
			return err
		}
	}
	return nil
}

func (f *finisher) addGarbage(ctx context.Context, locations []string) error {
	for some := range slices.Chunk(locations, rowsPerStatement) {
		if err := f.db.AddErasedGarbage(ctx, f.tableID, keyedFiles(some), f.now); err != nil {
			return err
		}
	}
	return nil
}

// addExpiredFiles adds those of the commits that have expired within the grace period. The files of earlier ones are
// old enough to go anyway.
func (f *finisher) addExpiredFiles(ctx context.Context) error {
	var unretained []string
	visit := func(location string) {
		if !f.isKept(location) {
			f.edit(func(*Report) { unretained = append(unretained, location) })
		}
	}
	for commit, err := range f.store.Commits(ctx) {
		if err != nil {
			return err
		}
		if commit.At.Before(f.now.Add(-f.grace)) {
			continue
		}
		entries, err := f.entriesAt(ctx, commit.ID, f.IDs)
		for i := 0; i < len(entries) && err == nil; i++ {
			if f.upkeepOf(entries[i]) != nil && !f.isAnothers(entries[i]) {
				err = f.walkUnretained(ctx, walkOf(entries[i]), visit)
			}
		}
		if unlessExpired(err) != nil {
			return err
		}
	}
	return f.addGarbage(ctx, unretained)
}

func (f *finisher) ownFolders() []postgres.Folder {
	ids := f.allIDs()
	isAnothers := func(folder postgres.Folder) bool { return !slices.Contains(ids, folder.TableID) }
	return slices.DeleteFunc(f.openFolders(), isAnothers)
}

// removeEmptyPartitions removes the folders whose names tell of rows that are gone. One that a user chose may hold
// the empty folders of others.
func (f *finisher) removeEmptyPartitions(ctx context.Context, replaced []string) error {
	paths := map[string]bool{}
	for _, folder := range f.ownFolders() {
		if format.Role(folder.Claim) == format.TableFolder {
			paths[folder.Path] = true
			continue
		}
		for _, location := range replaced {
			name, isInside := files.Relative(folder.Path, location)
			if partition := firstPartition.FindString(name); isInside && partition != "" {
				paths[folder.Path+"/"+strings.TrimSuffix(partition, "/")] = true
			}
		}
	}
	for path := range paths {
		if err := f.files.RemoveEmptyFolders(ctx, path); err != nil && !catalog.KindOf(err).IsRefusal() {
			return err
		}
	}
	return nil
}

// firstPartition matches a path up to its first folder such as day=2026-03-01.
var firstPartition = regexp.MustCompile(`^[^=]*=[^/]*/`)

// conclude fails an erasure that has had to leave files. Those keep their paths, so that the next one tries again.
func (f *finisher) conclude(ctx context.Context, replaced []postgres.ReplacedFile) error {
	var own fileset.Locations
	for _, folder := range f.ownFolders() {
		own.AddFolder(folder.Path)
	}
	var gone, landed [][]byte
	for _, file := range replaced {
		location := string(file.Path)
		isGone := own.Covers(location) && !f.isKept(location)
		if !isGone {
			exists, err := f.files.Exists(ctx, location)
			isGone = !exists && err == nil
		}
		switch {
		case isGone:
			gone = append(gone, file.Key)
		case file.IsGarbage && f.isKept(location): // its write has landed after all
			landed = append(landed, file.Key)
		default:
			f.left.needed = append(f.left.needed, location)
		}
	}
	for some := range slices.Chunk(gone, rowsPerStatement) {
		if err := f.db.ForgetReplacedPaths(ctx, some); err != nil {
			return err
		}
	}
	if err := f.db.ForgetReplacedFiles(ctx, landed); err != nil {
		return err
	}
	var names []string
	for _, name := range f.Names {
		names = append(names, name.String())
	}
	if err := f.db.FinishErasures(ctx, f.tableID, names, f.now.Add(-catalog.StaleWritesEnd)); err != nil {
		return err
	}
	return f.left.failure(f.Table)
}
