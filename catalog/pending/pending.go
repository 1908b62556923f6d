// Package pending commits what engines have changed in working directories, ahead of work that would otherwise miss
// it. It may import catalog/format and what is below.
package pending

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/versioning"
)

// Files records the pending files of one catalog. Its methods do nothing for a revision that is not a branch, and
// return notes that say what they did and what they left out.
type Files struct {
	Catalog     *catalog.Catalog
	Directories format.Directories
}

// Record fails if the changes of a table cannot be recorded. Given ids, it looks only at those tables.
func (f Files) Record(
	ctx context.Context, caller catalog.Caller, branch versioning.Revision, ids ...string,
) ([]string, error) {
	reader, statuses, err := f.record(ctx, caller, branch, ids)
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		if status.Problem == nil || errors.Is(status.Problem, catalog.ErrProtected) {
			continue
		}
		if !reader.CanRead(catalog.Table, status.Table) {
			return nil, catalog.Errorf(catalog.Conflict,
				"the changed files of a table on %s that the caller may not read cannot be recorded", branch)
		}
		return nil, fmt.Errorf("the changed files of %s on %s cannot be recorded: %w",
			status.Table, branch, status.Problem)
	}
	return notesOf(reader, statuses, branch), nil
}

// TryToRecord is Record for work that goes on in any case.
func (f Files) TryToRecord(ctx context.Context, caller catalog.Caller, branch versioning.Revision) ([]string, error) {
	reader, statuses, err := f.record(ctx, caller, branch, nil)
	if err != nil {
		return nil, err
	}
	return notesOf(reader, statuses, branch), nil
}

// ReadRecorded reads a revision after Record. Where no engine has opened a table, it reads the ref only once.
func (f Files) ReadRecorded(
	ctx context.Context, caller catalog.Caller, revision versioning.Revision,
) (*catalog.Reader, []string, error) {
	reader, err := f.Catalog.Read(ctx, caller, revision)
	if err != nil {
		return nil, nil, err
	}
	if isOpened, err := f.Directories.AnyOpened(ctx, reader); !isOpened {
		return reader, nil, err
	}
	notes, err := f.Record(ctx, caller, revision)
	if err != nil {
		return nil, nil, err
	}
	reader, err = f.Catalog.Read(ctx, caller, revision)
	return reader, notes, err
}

// RecordBeforeExpiry fails if anything at all is left unrecorded, so that restoring the branch brings all back.
func (f Files) RecordBeforeExpiry(ctx context.Context, ref versioning.Ref) error {
	branch, err := versioning.ParseRevision(ref.Name)
	if err != nil {
		return err
	}
	_, statuses, err := f.record(ctx, catalog.Server, branch, nil)
	if err != nil {
		return err
	}
	for _, status := range statuses {
		if status.Problem != nil {
			return fmt.Errorf("the changed files of %s cannot be recorded: %w", status.Table, status.Problem)
		}
		if len(status.Busy) > 0 {
			return catalog.Errorf(catalog.Conflict, "a job seems to be writing %s", describeBusy(status))
		}
	}
	return nil
}

// RecordBeforeDeletion sets aside the files that cannot be recorded, since a failed job leaves such files.
func (f Files) RecordBeforeDeletion(
	ctx context.Context, caller catalog.Caller, branch versioning.Revision,
) (notes []string, err error) {
	reader, statuses, err := f.record(ctx, caller, branch, nil)
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		own := notesOfCommit(status, branch)
		if status.Problem != nil || len(status.Busy) > 0 {
			note, err := f.keepUnrecorded(ctx, caller.Incidental(), reader, status)
			if err != nil {
				return nil, err
			}
			own = append(own, note)
		}
		if reader.CanRead(catalog.Table, status.Table) {
			notes = append(notes, own...)
		}
	}
	return notes, nil
}

// record also records the tables that the caller may not read. It returns the branch as it was before.
func (f Files) record(
	ctx context.Context, caller catalog.Caller, branch versioning.Revision, ids []string,
) (*catalog.Reader, []format.DirectoryStatus, error) {
	reader, err := f.Catalog.Read(ctx, caller, branch)
	if err != nil {
		return nil, nil, err
	}
	statuses, err := f.Directories.Record(ctx, caller.Incidental(), reader.Whole(), false, ids...)
	return reader, statuses, err
}

func (f Files) keepUnrecorded(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader, left format.DirectoryStatus,
) (string, error) {
	note := fmt.Sprintf("Not all changes to the files of %s on %s could be recorded.", left.Table, branch.Ref.Name)
	folder, err := f.Directories.KeepUnrecorded(ctx, caller, branch, left.TableID)
	switch {
	case catalog.KindOf(err) == catalog.Invalid:
		return "", fmt.Errorf("%s has files that can be neither recorded nor set aside: %w", branch.Ref.Name, err)
	case folder != "":
		note += fmt.Sprintf(" The new ones are kept in %s.", folder)
	}
	return note, err
}

func notesOf(reader *catalog.Reader, statuses []format.DirectoryStatus, branch versioning.Revision) (notes []string) {
	for _, status := range statuses {
		if !reader.CanRead(catalog.Table, status.Table) {
			continue
		}
		if status.Problem != nil {
			notes = append(notes, fmt.Sprintf("The changed files of %s on %s were not recorded: %s.",
				status.Table, branch, status.Problem))
		}
		notes = append(notes, notesOfCommit(status, branch)...)
		if len(status.Busy) > 0 {
			notes = append(notes, fmt.Sprintf("A job seems to be writing %s on %s, so its files are left out. "+
				"If it has ended, `tarn commit --force` records them.", describeBusy(status), branch))
		}
	}
	return notes
}

func notesOfCommit(status format.DirectoryStatus, branch versioning.Revision) []string {
	if status.Commit == nil {
		return nil
	}
	recorded := fmt.Sprintf("Changed files of %s on %s were first recorded as %s.",
		status.Table, branch, status.Commit.ID.Short())
	return append([]string{recorded}, status.Warnings...)
}

func describeBusy(status format.DirectoryStatus) string {
	switch {
	case status.Busy[0] == "":
		return status.Table.String()
	case len(status.Busy) == 1:
		return fmt.Sprintf("%s of %s", strings.TrimSuffix(status.Busy[0], "/"), status.Table)
	}
	return fmt.Sprintf("%d partitions of %s", len(status.Busy), status.Table)
}
