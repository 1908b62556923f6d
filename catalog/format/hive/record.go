package hive

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/format/hive/workdir"
	"github.com/tarn-catalog/tarn/versioning"
)

// Directories gives the catalog's other packages the working directories. Its type is internal, and no
// part of the supported API.
func (s *Service) Directories() *workdir.Manager { return s.dirs }

// RecordFirst commits what engines have changed in a branch's working directories, ahead of something
// that would otherwise miss it, and says what it did and what it skipped. With must, it fails if a
// table's changes cannot be recorded. It does nothing for a revision that is not a branch.
func (s *Service) RecordFirst(ctx context.Context, caller catalog.Caller, branch versioning.Revision, must bool) (notes []string, err error) {
	return s.RecordOnly(ctx, caller, branch, must)
}

// ReadRecorded reads a revision after RecordFirst, with must. Where no engine has opened a table, it
// reads the ref only once.
func (s *Service) ReadRecorded(ctx context.Context, caller catalog.Caller, revision versioning.Revision) (reader *catalog.Reader, notes []string, err error) {
	if reader, err = s.catalog.Read(ctx, caller, revision); err != nil {
		return nil, nil, err
	}
	if opened, err := s.dirs.AnyOpened(ctx, reader); !opened {
		return reader, nil, err
	}
	if notes, err = s.RecordFirst(ctx, caller, revision, true); err == nil {
		reader, err = s.catalog.Read(ctx, caller, revision)
	}
	return reader, notes, err
}

// RecordOnly is RecordFirst for the tables with some ids or, given none, for all.
func (s *Service) RecordOnly(ctx context.Context, caller catalog.Caller, branch versioning.Revision, must bool, ids ...string) (notes []string, err error) {
	reader, err := s.catalog.Read(ctx, caller, branch)
	if err != nil {
		return nil, err
	}
	statuses, err := s.dirs.Record(ctx, caller.Incidental(), reader.Whole(), ids...)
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
		if status.Commit != nil {
			notes = append(notes, noteRecorded(status, branch))
		}
		if len(status.Busy) > 0 {
			notes = append(notes, fmt.Sprintf("A job seems to be writing %s on %s, so its files are left out. "+
				"If it has ended, `tarn commit --force` records them.",
				describeBusy(status.Table, status.Busy), branch))
		}
	}
	return notes, nil
}

// RecordTable is RecordFirst, without must, for whatever has a name on a branch and is about to be
// dropped. The caller must be allowed to write it.
func (s *Service) RecordTable(ctx context.Context, caller catalog.Caller, branch versioning.Revision, name catalog.Name) error {
	reader, err := s.catalog.Read(ctx, caller, branch)
	if err != nil {
		return err
	}
	entry, err := reader.Find(ctx, name)
	if entry == nil || entry.Format != catalog.Hive {
		return err
	}
	permit, err := s.catalog.PermitFor(ctx, caller, branch.Start())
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
	if _, err := s.dirs.Record(ctx, caller.Incidental(), reader, entry.ID); err != nil {
		return err
	}
	return s.keepTable(ctx, table)
}

func noteRecorded(status workdir.Status, branch versioning.Revision) string {
	return fmt.Sprintf("Changed files of %s on %s were first recorded as %s.",
		status.Table, branch, status.Commit.ID.Short())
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
