package hive

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Engines ask for a shared partition before they write it. Tarn notes that, since deleted files leave no
// sign, and since it tells which of a table's folders are worth a look later.

const (
	parallelListings = 16
	// maxListings bounds the folders of a table that are listed ahead of a write, or for a status.
	maxListings = 1000
)

// noteSharedWrites notes which folders have files as an engine is about to write them.
func (s sharedTables) noteSharedWrites(ctx context.Context, table *hivetable.Table, writes []postgres.SharedWrite) error {
	at := time.Now()
	switch {
	case len(writes) == 0:
		return nil
	case len(writes) > maxListings:
		return s.db.PutSharedWrites(ctx, table.Entry.ID, at, []postgres.SharedWrite{{HadFiles: true}})
	}
	group, listing := parallel.New(ctx, parallelListings)
	for i := range writes {
		group.Go(func() error {
			// A folder that cannot be listed must not stop the write, and may well have files.
			name, _, err := s.fileNewerThan(listing, writes[i].Folder, time.Time{})
			writes[i].HadFiles = name != "" || err != nil
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.db.PutSharedWrites(ctx, table.Entry.ID, at, writes)
}

// fileNewerThan returns the name of such a data file, or "", and whether the folder has no data files at all.
func (s sharedTables) fileNewerThan(
	ctx context.Context, folder string, asOf time.Time,
) (name string, isEmpty bool, err error) {
	isEmpty = true
	for file, err := range s.files.List(ctx, folder) {
		if err != nil {
			return "", false, err
		}
		if strings.Contains("/"+file.Name, "/_") || strings.Contains("/"+file.Name, "/.") {
			continue
		}
		if file.Modified.After(asOf) {
			return file.Name, false, nil
		}
		isEmpty = false
	}
	return "", isEmpty, nil
}

// changeSince says how a shared folder has changed since some time, or returns "". An engine's write either
// leaves a new file or empties the folder.
func (s sharedTables) changeSince(ctx context.Context, tableID, folder string, asOf time.Time) (string, error) {
	name, isEmpty, err := s.fileNewerThan(ctx, folder, asOf)
	switch {
	case err != nil && catalog.KindOf(err).IsRefusal():
		return "", nil // the server may not look there
	case name != "":
		return fmt.Sprintf("%s in %s is newer", name, folder), nil
	case !isEmpty:
		return "", err
	}
	hadFiles, err := s.db.HadFilesAfter(ctx, tableID, folder, asOf)
	if !hadFiles {
		return "", err
	}
	return folder + " has been emptied", nil
}
