package hive

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A deleted file leaves no sign. So Tarn keeps a count of each shared folder's files, and lists the folder when an
// engine is about to write it, before the next tag, and whenever a tag or commit is read.

const (
	parallelListings = 16
	// maxListings bounds the folders that are listed ahead of a write or a tag, or of one table for a status.
	maxListings = 1000
)

type sharedFolder struct {
	postgres.SharedFolder
	newestName string
	listingErr error
}

// sharedFolderOf returns a folder as the statistics of its partition or table describe it.
func sharedFolderOf(table *hivetable.Table, key, path string, parameters map[string]string) sharedFolder {
	count, _ := strconv.Atoi(parameters["numFiles"]) // else zero
	counted, _ := strconv.ParseInt(parameters[hivetable.DDLTime], 10, 64)
	return sharedFolder{SharedFolder: postgres.SharedFolder{
		TableID: table.Entry.ID, Path: path, PartitionKey: []byte(key), Files: count, Newest: time.Unix(counted+1, 0),
	}}
}

// announceWrites notes that an engine is about to write some folders. One that cannot be listed does not stop it.
func (s sharedTables) announceWrites(ctx context.Context, folders []sharedFolder) error {
	if len(folders) > maxListings {
		all := postgres.SharedFolder{TableID: folders[0].TableID, AnnouncedAt: time.Now()}
		return s.db.PutSharedFolders(ctx, []postgres.SharedFolder{all})
	}
	for i := range folders {
		folders[i].IsDue, folders[i].AnnouncedAt = true, time.Now()
	}
	return s.listAgain(ctx, folders)
}

// noteUncounted has new partitions listed before the next tag, if they come without statistics.
func (s sharedTables) noteUncounted(ctx context.Context, table *hivetable.Table, added []sentPartition) error {
	var due []postgres.SharedFolder
	for _, p := range added {
		folder := sharedFolderOf(table, p.key, p.stored.Location, p.stored.Parameters)
		if folder.Path != "" && folder.Files == 0 && len(due) < maxListings {
			folder.IsDue = true
			due = append(due, folder.SharedFolder)
		}
	}
	return s.putFolders(ctx, due)
}

// PrepareTag lists the folders that may have changed, so that what they have lost does not count against the tag.
func (d directories) PrepareTag(ctx context.Context) error {
	due, err := d.shared.db.DueSharedFolders(ctx, maxListings)
	if err != nil {
		return err
	}
	for _, folders := range byTable(due) {
		if err := d.shared.listAgain(ctx, folders); err != nil {
			return err
		}
	}
	return nil
}

func byTable(known []postgres.SharedFolder) map[string][]sharedFolder {
	tables := map[string][]sharedFolder{}
	for _, folder := range known {
		folder.IsDue = false
		tables[folder.TableID] = append(tables[folder.TableID], sharedFolder{SharedFolder: folder})
	}
	return tables
}

// listAgain brings some folders of one table up to date, here and in the database.
func (s sharedTables) listAgain(ctx context.Context, folders []sharedFolder) error {
	if len(folders) == 0 {
		return nil
	}
	paths := make([]string, len(folders))
	for i, folder := range folders {
		paths[i] = folder.Path
	}
	rows, err := s.db.SharedFolders(ctx, folders[0].TableID, paths)
	if err != nil {
		return err
	}
	known := map[string]postgres.SharedFolder{}
	for _, row := range rows {
		known[row.Path] = row
	}
	err = parallel.For(ctx, parallelListings, len(folders), func(ctx context.Context, i int) error {
		f := &folders[i]
		if last := known[f.Path]; !last.ListedAt.IsZero() {
			f.ListedAt, f.Files, f.Newest, f.LostAt = last.ListedAt, last.Files, last.Newest, last.LostAt
		}
		f.listingErr = f.list(ctx, s.files)
		return nil
	})
	if err != nil {
		return err
	}
	var changed []postgres.SharedFolder
	for _, f := range folders {
		last := known[f.Path]
		isSame := !last.ListedAt.IsZero() && f.Files == last.Files && f.Newest.Equal(last.Newest)
		if f.IsDue || last.IsDue || !isSame && f.listingErr == nil {
			changed = append(changed, f.SharedFolder)
		}
	}
	return s.putFolders(ctx, changed)
}

func (s sharedTables) putFolders(ctx context.Context, folders []postgres.SharedFolder) error {
	slices.SortFunc(folders, func(a, b postgres.SharedFolder) int { return strings.Compare(a.Path, b.Path) })
	for some := range slices.Chunk(folders, maxListings) {
		if err := s.db.PutSharedFolders(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// list counts the folder's data files, and compares them with those that it had.
func (f *sharedFolder) list(ctx context.Context, store *files.Store) error {
	began := time.Now()
	var count, kept int
	var newest time.Time
	for file, err := range store.List(ctx, f.Path) {
		if err != nil {
			return err
		}
		if strings.Contains("/"+file.Name, "/_") || strings.Contains("/"+file.Name, "/.") {
			continue
		}
		count++
		modified := file.Modified.Truncate(time.Microsecond) // as Postgres does
		if !modified.After(f.Newest) {
			kept++
		}
		if modified.After(newest) {
			newest, f.newestName = modified, file.Name
		}
	}
	// An overwrite dates itself, by its new files. Statistics from before any new file say nothing.
	isExplained := count > kept && (kept == 0 || f.ListedAt.IsZero())
	if kept < f.Files && !isExplained {
		f.LostAt = time.Now()
	}
	f.ListedAt, f.Files, f.Newest = began, count, newest
	return nil
}

// changeSince says how one of a table's folders has changed since some time, or returns "".
func (s sharedTables) changeSince(ctx context.Context, folders []sharedFolder, asOf time.Time) (string, error) {
	if len(folders) == 0 {
		return "", nil
	}
	if err := s.listAgain(ctx, folders); err != nil {
		return "", err
	}
	all, err := s.db.SharedFolders(ctx, folders[0].TableID, []string{""})
	if err != nil {
		return "", err
	}
	wereAllAnnounced := len(all) > 0 && all[0].AnnouncedAt.After(asOf)
	for _, f := range folders {
		switch {
		case workdir.IsRefusal(f.listingErr): // the server may not look there
		case f.listingErr != nil:
			return "", f.listingErr
		case f.Newest.After(asOf):
			return fmt.Sprintf("%s in %s is newer", f.newestName, f.Path), nil
		case f.Files == 0 && (f.LostAt.After(asOf) || wereAllAnnounced):
			return f.Path + " has been emptied", nil
		case f.LostAt.After(asOf):
			return f.Path + " has lost files", nil
		}
	}
	return "", nil
}
