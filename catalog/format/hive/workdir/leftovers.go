package workdir

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Engines write a new table's files before they create it, so those cannot be told from a dropped table's
// by looking. Tarn therefore remembers the folders in which it leaves files.

// longestJob is the age past which a file cannot be from the statement that creates its table.
const longestJob = 7 * 24 * time.Hour

func keptKey(folder string) string {
	key, _ := files.Canonical(folder)
	return key + "/"
}

// Keep notes that a table has files in a folder which will stay there when it is dropped, by whatever means.
func (m *Manager) Keep(ctx context.Context, folder string) error {
	if _, ok := files.Canonical(folder); !ok {
		return nil
	}
	return m.DB.KeepFolder(ctx, postgres.KeptFolder{Folder: keptKey(folder)})
}

// KeepDropped is Keep at the moment of a drop. It notes one of the files, so that it can later tell them
// from those of an engine that has overwritten the folder.
func (m *Manager) KeepDropped(ctx context.Context, folder string) error {
	file, err := m.firstFile(ctx, folder, data)
	if file == nil {
		return err
	}
	noted := strings.ToValidUTF8(file.Name+"\n"+file.Version, "")
	return m.DB.KeepFolder(ctx, postgres.KeptFolder{Folder: keptKey(folder), File: noted})
}

// firstFile returns a file of one of some kinds in a folder, or nil.
func (m *Manager) firstFile(ctx context.Context, folder string, kinds ...fileKind) (*files.Info, error) {
	for file, err := range m.Files.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if slices.Contains(kinds, m.classify(file.Name)) {
			return new(file), nil
		}
	}
	return nil, nil
}

// findKept returns the kept folder, in any of some folders, that still holds its table's files, or nil.
// It forgets those that do not.
func (m *Manager) findKept(ctx context.Context, folders ...string) (*postgres.KeptFolder, error) {
	spelled, keys := map[string]string{}, make([]string, len(folders))
	for i, folder := range folders {
		keys[i] = keptKey(folder)
		spelled[keys[i]] = strings.TrimRight(folder, "/") + "/"
	}
	all, err := m.DB.KeptFolders(ctx, keys)
	if err != nil {
		return nil, err
	}
	for _, kept := range all {
		key := kept.Folder
		for spelled[key] == "" {
			key = key[:strings.LastIndex(key[:len(key)-1], "/")+1]
		}
		folder := spelled[key] + kept.Folder[len(key):]
		holds, err := m.stillHolds(ctx, folder, kept.File)
		if err != nil {
			return nil, err
		}
		if holds {
			kept.Folder = strings.TrimSuffix(folder, "/")
			return &kept, nil
		}
		if err := m.DB.ForgetKeptFolder(ctx, kept.Folder); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (m *Manager) stillHolds(ctx context.Context, folder, file string) (bool, error) {
	if file == "" {
		found, err := m.firstFile(ctx, folder, data)
		return found != nil, err
	}
	end := strings.LastIndexByte(file, '\n')
	info, err := m.Files.Stat(ctx, folder+file[:end])
	if errors.Is(err, files.ErrNotFound) {
		return false, nil
	}
	return err == nil && info.Version == file[end+1:], err
}

// CheckNoneKept refuses folders for new partitions, if one still holds the files of a dropped partition.
func (m *Manager) CheckNoneKept(ctx context.Context, folders []string) error {
	kept, err := m.findKept(ctx, folders...)
	if kept == nil || kept.File == "" {
		return err
	}
	return catalog.Invalidf("%s still holds the files of a dropped partition, whose rows "+
		"would come back. Tarn deletes no shared file, as other revisions may read it: move the files away, overwrite "+
		"the partition, or revert the drop. After `tarn table adopt`, a drop removes the files", kept.Folder)
}

// CheckNoLeftovers refuses the directory for a new managed table, if it holds files that were not written for it.
func (m *Manager) CheckNoLeftovers(ctx context.Context, path string) error {
	const advice = "Move them away, or give the table another name. To make them the table's, create it as " +
		"an external table with that location, and run `tarn table adopt`"
	kept, err := m.findKept(ctx, path)
	if err != nil {
		return err
	}
	if kept != nil {
		return catalog.Invalidf("%s holds the files of an external or dropped table, "+
			"which other revisions may still read. %s", kept.Folder, advice)
	}
	old, err := m.findOldFile(ctx, path)
	if old == "" && err == nil {
		old, err = m.findForeignFile(ctx, path)
	}
	if old == "" {
		return err
	}
	return catalog.Invalidf("%s holds files that were there before this statement, such as %s. %s", path, old, advice)
}

// prepareName runs when an engine finds that a name is free, as it does before it writes a new table's files.
func (m *Manager) prepareName(ctx context.Context, path string) error {
	// If a dropped table's files have been moved away, those that come next are the new table's.
	if _, err := m.findKept(ctx, path); err != nil || m.IsOwn(path) {
		return err
	}
	if file, err := m.firstFile(ctx, path, data); file != nil || err != nil {
		return err
	}
	return m.DB.NoteEmptyFolder(ctx, keptKey(path), longestJob)
}

// findForeignFile returns a data file under a database's own location, where another catalog may write too,
// unless prepareName has seen the folder empty. Else it returns "".
func (m *Manager) findForeignFile(ctx context.Context, path string) (string, error) {
	if m.IsOwn(path) || uniqueSuffix.MatchString(path) {
		return "", nil
	}
	if wasEmpty, err := m.DB.WasEmptyFolder(ctx, keptKey(path), longestJob); wasEmpty || err != nil {
		return "", err
	}
	file, err := m.firstFile(ctx, path, data)
	if file == nil {
		return "", err
	}
	return strings.ToValidUTF8(file.Name, ""), nil
}

// findOldFile returns a data file that no running job can have written, or "".
func (m *Manager) findOldFile(ctx context.Context, path string) (old string, err error) {
	// A stamp here is from a table that this database does not know, as after a restore.
	stamp, err := m.newestStamp(ctx, path)
	if err != nil {
		return "", err
	}
	isActive := false
	for file, err := range m.Files.List(ctx, path) {
		if err != nil {
			return "", err
		}
		switch age := time.Since(file.Modified); {
		case m.classify(file.Name) != data:
		case age > longestJob || !file.Modified.After(stamp.Modified):
			return file.Name, nil
		case age > abandonedAfter:
			old = file.Name
		default:
			isActive = true
		}
	}
	if isActive {
		return "", nil
	}
	return old, nil
}
