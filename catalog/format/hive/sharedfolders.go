package hive

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// A deleted file leaves no sign. So Tarn keeps a count of each shared folder's files, and lists the folder when an
// engine is about to write it, ever more rarely for a day after, before a tag, and when a tag or commit is read.

const (
	parallelListings = 16
	// maxListings bounds the folders that are listed ahead of a write or a tag, or of one table for a status.
	maxListings = 1000
	// watchEvery is how closely the deletions of a statement are dated.
	watchEvery = 5 * time.Second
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
func (s *core) announceWrites(ctx context.Context, folders []sharedFolder) error {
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
func (s *core) noteUncounted(ctx context.Context, table *hivetable.Table, added []sentPartition) error {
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

// Jobs returns the service's periodic work.
func (s *Service) Jobs() []jobs.Job {
	watch := func(ctx context.Context) error { return s.listDue(ctx, wasListedLately) }
	return []jobs.Job{{Run: watch, Every: watchEvery, Warning: "cannot list the folders of shared tables"}}
}

// wasListedLately doubles the pause after each listing. A folder that could not be listed waits for the next tag.
func wasListedLately(f postgres.SharedFolder) bool {
	pause := f.ListedAt.Sub(f.AnnouncedAt)
	return !f.AnnouncedAt.IsZero() && (pause < 0 || time.Since(f.ListedAt) < pause)
}

// PrepareTag lists the folders that may have changed, so that what they have lost does not count against the tag.
func (d directories) PrepareTag(ctx context.Context) error {
	return d.core.listDue(ctx, func(postgres.SharedFolder) bool { return false })
}

func (s *core) listDue(ctx context.Context, skip func(postgres.SharedFolder) bool) error {
	due, err := s.db.DueSharedFolders(ctx, maxListings)
	if err != nil {
		return err
	}
	for _, folders := range byTable(slices.DeleteFunc(due, skip)) {
		if err := s.listAgain(ctx, folders); err != nil {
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
func (s *core) listAgain(ctx context.Context, folders []sharedFolder) error {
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

func (s *core) putFolders(ctx context.Context, folders []postgres.SharedFolder) error {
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
	var count, kept, markers int
	var newest time.Time
	for file, err := range store.List(ctx, f.Path) {
		if err != nil {
			return err
		}
		// Some engines' numFiles counts their markers, such as _metadata.
		if f.ListedAt.IsZero() && strings.HasPrefix(file.Name, "_") && file.Name != "_SUCCESS" {
			markers++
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
	if kept+markers < f.Files && !isExplained {
		f.LostAt = time.Now()
	}
	f.ListedAt, f.Files, f.Newest = began, count, newest
	return nil
}

// changeSince says how one of a table's folders has changed since some time, or returns "".
func (s *core) changeSince(ctx context.Context, folders []sharedFolder, asOf time.Time) (string, error) {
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

// inheritedWrites has a sentence for each table whose shared partitions were written under a branch since
// that was made. It lists only folders that an engine has asked to write.
func (s *core) inheritedWrites(ctx context.Context, branch *catalog.Reader) (notes []string, err error) {
	if workdir.IsMain(branch.Version) {
		return nil, nil
	}
	announced, err := s.db.AnnouncedSharedFolders(ctx, branch.Ref.CreatedAt, maxListings+1)
	if err != nil {
		return nil, err
	}
	for id, folders := range byTable(announced) {
		entry, err := branch.Whole().ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		if entry == nil || entry.Format != hivetable.FormatName || !branch.CanRead(catalog.Table, entry.Name) {
			continue
		}
		table, err := hivetable.Of(branch, entry)
		if err != nil {
			return nil, err
		}
		change, err := s.inheritedChange(ctx, table, folders)
		if err != nil {
			return nil, err
		}
		if change != "" {
			notes = append(notes, fmt.Sprintf("%s shares partitions with main, and since %s was made %s. "+
				"The branch reads them as they are now.", entry.Name, branch.Ref.Name, change))
		}
	}
	slices.Sort(notes)
	return notes, nil
}

// inheritedChange describes one write to a partition that a branch's table has inherited, or returns "".
func (s *core) inheritedChange(
	ctx context.Context, table *hivetable.Table, announced []sharedFolder,
) (string, error) {
	state, err := s.sharingOf(ctx, table)
	if err != nil || state.isHome {
		return "", err
	}
	own := s.dirs.SharedPath(table.Reader.Version, table.Entry.ID)
	isWide := len(announced) > maxListings
	var inherited []sharedFolder
	for _, folder := range announced {
		if folder.Path == "" {
			isWide = true
			continue
		}
		stored, err := table.Partition(ctx, string(folder.PartitionKey))
		if err != nil {
			return "", err
		}
		if stored != nil && stored.Location == folder.Path && !files.Contains(own, folder.Path) {
			inherited = append(inherited, folder)
		}
	}
	change, err := s.changeSince(ctx, inherited, table.Reader.Ref.CreatedAt)
	switch {
	case change != "":
		return "they were written: " + change, nil
	case isWide && err == nil:
		return fmt.Sprintf("they may have been written: engines have asked to write over %d", maxListings), nil
	}
	return "", err
}
