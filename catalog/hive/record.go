package hive

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/workdir"
	"github.com/tarn-catalog/tarn/versioning"
)

// Directories gives the catalog's other packages the working directories. Its type is internal, and no
// part of the supported API.
func (s *Service) Directories() *workdir.Manager { return s.dirs }

// RecordFirst commits what engines have changed in a branch's working directories, ahead of something
// that would otherwise miss it, and says what it did and what it skipped. With must, it fails if a
// table's changes cannot be recorded. It does nothing for a revision that is not a branch.
func (s *Service) RecordFirst(ctx context.Context, branch versioning.Revision, must bool) (notes []string, err error) {
	return s.RecordOnly(ctx, branch, must)
}

// ReadRecorded reads a revision after RecordFirst, with must. Where no engine has opened a table, it
// reads the ref only once.
func (s *Service) ReadRecorded(ctx context.Context, revision versioning.Revision) (reader *catalog.Reader, notes []string, err error) {
	if reader, err = s.catalog.Read(ctx, revision); err != nil {
		return nil, nil, err
	}
	if opened, err := s.dirs.AnyOpened(ctx, reader); !opened {
		return reader, nil, err
	}
	if notes, err = s.RecordFirst(ctx, revision, true); err == nil {
		reader, err = s.catalog.Read(ctx, revision)
	}
	return reader, notes, err
}

// RecordOnly is RecordFirst for the tables with some ids or, given none, for all.
func (s *Service) RecordOnly(ctx context.Context, branch versioning.Revision, must bool, ids ...string) (notes []string, err error) {
	reader, statuses, err := s.recordBranch(ctx, branch, ids...)
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		isVisible, isProtected := reader.CanRead(catalog.Table, status.Table), errors.Is(status.Problem, catalog.ErrProtected)
		if !isVisible && status.Problem != nil && must && !isProtected {
			return nil, catalog.Errorf(catalog.Conflict, "the changed files of a table on %s that the caller may not read cannot be recorded", branch)
		} else if !isVisible {
			continue
		}
		if status.Problem != nil && must && !isProtected {
			return nil, fmt.Errorf("the changed files of %s on %s cannot be recorded: %w", status.Table, branch, status.Problem)
		} else if status.Problem != nil {
			notes = append(notes, fmt.Sprintf("The changed files of %s on %s were not recorded: %s.", status.Table, branch, status.Problem))
		}
		notes = append(notes, notesOfCommit(status, branch)...)
		if len(status.Busy) > 0 {
			notes = append(notes, fmt.Sprintf("A job seems to be writing %s on %s, so its files are left out. "+
				"If it has ended, `tarn commit --force` records them.",
				describeBusy(status.Table, status.Busy), branch))
		}
	}
	return notes, nil
}

// recordBranch also records the tables that the caller may not read. It returns the branch as it was before.
func (s *Service) recordBranch(
	ctx context.Context, branch versioning.Revision, ids ...string,
) (*catalog.Reader, []workdir.Status, error) {
	reader, err := s.catalog.Read(ctx, branch)
	if err != nil {
		return nil, nil, err
	}
	statuses, err := s.dirs.Record(workdir.Incidental(ctx), reader.Whole(), ids...)
	return reader, statuses, err
}

// recordTruncation precedes Trino's write of a partition, for which it asks by its values.
func (s *Service) recordTruncation(ctx context.Context, table *hivetable.Table, p Partitions) error {
	if !p.BeforeWrite || p.Values == nil {
		return nil
	}
	key, err := table.Scheme().Key(p.Values)
	if err != nil {
		return err
	}
	stored, err := table.Partition(ctx, key)
	if stored == nil || err != nil {
		return err
	}
	return s.dirs.RecordTruncation(ctx, table, table.FolderOf(key, stored))
}

// RecordTable is RecordFirst, without must, for whatever has a name on a branch and is about to be
// dropped. The caller must be allowed to write it.
func (s *Service) RecordTable(ctx context.Context, branch versioning.Revision, name catalog.Name) error {
	reader, err := s.catalog.Read(ctx, branch)
	if err != nil {
		return err
	}
	entry, err := reader.Find(ctx, name)
	if entry == nil || entry.Format != catalog.Hive {
		return err
	}
	permit, err := s.catalog.PermitFor(ctx, branch.Start())
	if err == nil {
		err = permit.CheckWrite(entry.Kind, entry.Name)
	}
	if err != nil {
		return err
	}
	table, err := hivetable.Of(reader, entry)
	if err != nil {
		return err
	}
	if _, err := s.dirs.Record(workdir.Incidental(ctx), reader, entry.ID); err != nil {
		return err
	}
	return s.keepTable(ctx, table)
}

func notesOfCommit(status workdir.Status, branch versioning.Revision) []string {
	if status.Commit == nil {
		return nil
	}
	recorded := fmt.Sprintf("Changed files of %s on %s were first recorded as %s.",
		status.Table, branch, status.Commit.ID.Short())
	return append([]string{recorded}, status.Warnings...)
}

func describeBusy(table catalog.Name, folders []string) string {
	switch {
	case folders[0] == "":
		return table.String()
	case len(folders) == 1:
		return fmt.Sprintf("%s of %s", strings.TrimSuffix(folders[0], "/"), table)
	}
	return fmt.Sprintf("%d partitions of %s", len(folders), table)
}
