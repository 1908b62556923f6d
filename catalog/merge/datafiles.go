package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	parallelLookups = 16
	// sharedFilesChecked bounds the look at files that the head has too. It finds a folder that was wiped.
	sharedFilesChecked = 1000
	// listedFrom is how many files of one folder make a listing cheaper than a request for each.
	listedFrom = 200
)

func errFilesGone(name catalog.Name, cause error) error {
	return catalog.Errorf(catalog.NoSuchFile, "that version of %s cannot be brought back, "+
		"because its files are gone: %w. Put them back, or choose another version", name, cause)
}

// CheckFiles refuses to go from head to another commit if a table that differs there has lost files.
func (m *Merger) CheckFiles(ctx context.Context, caller catalog.Caller, head, wanted *catalog.Reader) error {
	changes, err := catalog.Diff(ctx, head, wanted)
	if err != nil {
		return err
	}
	group, ctx := parallel.New(ctx, parallelTables)
	for _, change := range changes {
		group.Go(func() error {
			err := m.checkVersion(ctx, caller, version{head, change.From}, version{wanted, change.To})
			if isGone(err) {
				return errFilesGone(change.To.Name, err)
			}
			return err
		})
	}
	return group.Wait()
}

func isGone(err error) bool {
	return errors.Is(err, files.ErrNotFound) || catalog.KindOf(err) == catalog.NoSuchFile
}

func (m *Merger) checkVersion(ctx context.Context, caller catalog.Caller, head, wanted version) error {
	switch {
	case wanted.entry == nil:
		return nil
	case wanted.entry.Kind != catalog.Table:
		return m.checkViewStorage(ctx, caller, wanted)
	case wanted.entry.Format == catalog.Hive:
		return m.checkHiveVersion(ctx, head.reader, wanted, sharedFilesChecked)
	case locationOf(head.entry) == wanted.entry.MetadataLocation:
		return nil
	}
	file, err := m.files.Of(ctx, wanted.entry)
	if errors.Is(err, catalog.ErrErased) {
		return nil // which is the collector's to refuse
	} else if err != nil {
		return err
	}
	if err := m.requireFiles(ctx, []string{wanted.entry.MetadataLocation}); err != nil {
		return err
	}
	guard := m.fileAccess.Guard(caller, wanted.reader, wanted.entry.Name)
	file.AllowIn(guard)
	storage := guard.ForReading()
	return m.checkTable(ctx, manifest.NewWorkspace(storage), head.entry, file.Table)
}

// checkViewStorage checks the table behind a materialized view. Any other entry passes.
func (m *Merger) checkViewStorage(ctx context.Context, caller catalog.Caller, wanted version) error {
	storage, err := hivetable.StorageOf(wanted.entry)
	if storage == nil {
		return err
	}
	return m.checkVersion(ctx, caller, version{}, version{wanted.reader, storage})
}

// checkTable checks a version that is to replace the head's whole. That may be absent or unreadable.
func (m *Merger) checkTable(
	ctx context.Context, workspace *manifest.Workspace, head *catalog.Entry, wanted *metadata.Table,
) error {
	var current *metadata.Table
	if isIcebergTable(head) {
		if file, err := m.files.Of(ctx, head); err == nil {
			current = file.Table
		}
	}
	return m.checkDataFiles(ctx, workspace, current, wanted, sharedFilesChecked)
}

// checkDataFiles looks for the manifests and files that wanted has and head, which may be nil, has not, and for
// a number of those that both have. What Tarn cannot read although it is there, engines may.
func (m *Merger) checkDataFiles(
	ctx context.Context, workspace *manifest.Workspace, head, wanted *metadata.Table, shared int,
) error {
	locations, err := filesToCheck(ctx, workspace, head, wanted, shared)
	if errors.Is(err, manifest.ErrUnreadable) && !isGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	return m.requireFiles(ctx, locations)
}

func filesToCheck(
	ctx context.Context, workspace *manifest.Workspace, head, wanted *metadata.Table, shared int,
) ([]string, error) {
	theirs, err := workspace.List(ctx, wanted.CurrentSnapshot())
	if err != nil {
		return nil, err
	}
	var ours manifest.List
	if head != nil {
		ours, err = workspace.List(ctx, head.CurrentSnapshot())
	}
	var delta *manifest.Delta
	if err == nil {
		delta, err = workspace.Diff(ctx, ours, theirs)
	}
	if errors.Is(err, manifest.ErrUnreadable) && head != nil {
		return filesToCheck(ctx, workspace, nil, wanted, 0) // a damaged head vouches for nothing
	} else if err != nil {
		return nil, err
	}
	var common []*manifest.Entry
	for _, move := range delta.Moved {
		common = append(common, move.To)
	}
	for _, both := range theirs.Without(theirs.Without(ours)) {
		if len(common) >= shared {
			break
		}
		entries, err := workspace.Entries(ctx, manifest.List{both})
		if err != nil {
			return nil, err
		}
		common = append(common, entries...)
	}
	var locations []string
	for _, entry := range slices.Concat(delta.Added, common[:min(len(common), shared)]) {
		locations = append(locations, entry.Path)
	}
	return locations, nil
}

// checkHiveVersion is checkDataFiles for the recorded files of a Hive or Delta table.
func (m *Merger) checkHiveVersion(ctx context.Context, head *catalog.Reader, wanted version, shared int) error {
	parts := map[string]string{}
	for part, err := range wanted.reader.Parts(ctx, wanted.entry.ID, hivetable.FileSpace, "") {
		if err != nil {
			return err
		}
		if len(parts) == shared {
			break
		}
		parts[part.Key] = part.Value
	}
	for part, err := range catalog.DiffParts(ctx, head, wanted.reader, wanted.entry.ID, hivetable.FileSpace) {
		if err != nil {
			return err
		}
		parts[part.Key] = part.To
	}
	return m.checkHiveParts(ctx, wanted, parts)
}

func (m *Merger) checkHiveParts(ctx context.Context, wanted version, parts map[string]string) error {
	table, err := hivetable.Of(wanted.reader, wanted.entry)
	if err != nil {
		return err
	}
	var locations []string
	for key, value := range parts {
		if !strings.HasPrefix(key, hivetable.FileSpace) {
			continue
		}
		file, err := hivetable.DecodeFile(key, value)
		if err != nil {
			return err
		}
		if file.Stored != "" {
			locations = append(locations, table.Store+"/"+file.Stored)
		}
	}
	return m.requireFiles(ctx, locations)
}

// requireFiles fails with files.ErrNotFound for a file that is gone. It passes those where Tarn may not look.
func (m *Merger) requireFiles(ctx context.Context, locations []string) error {
	folders := map[string]map[string]bool{}
	for _, location := range locations {
		folder := location[:strings.LastIndexByte(location, '/')+1]
		if folders[folder] == nil {
			folders[folder] = map[string]bool{}
		}
		folders[folder][location[len(folder):]] = true
	}
	group, ctx := parallel.New(ctx, parallelLookups)
	for folder, names := range folders {
		if len(names) >= listedFrom {
			m.strikeListed(ctx, folder, names)
		}
		for name := range names {
			group.Go(func() error { return m.requireFile(ctx, folder+name) })
		}
	}
	return group.Wait()
}

// strikeListed removes the names that a listing shows. It gives up where that stops being the cheaper way.
func (m *Merger) strikeListed(ctx context.Context, folder string, names map[string]bool) {
	budget := len(names) * listedFrom
	for info, err := range m.files.Storage().List(ctx, strings.TrimSuffix(folder, "/")) {
		if err != nil || budget == 0 || len(names) == 0 {
			return
		}
		delete(names, info.Name)
		budget--
	}
}

func (m *Merger) requireFile(ctx context.Context, location string) error {
	found, err := m.files.Storage().Exists(ctx, location)
	switch {
	case errors.Is(err, files.ErrUnavailable) || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case err == nil && !found:
		return fmt.Errorf("%s: %w", location, files.ErrNotFound)
	}
	return nil
}
