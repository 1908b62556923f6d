package hive

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/workdir"
	"github.com/tarn-catalog/tarn/versioning"
)

// RecordAll commits all that engines have changed on a branch that is about to expire, so that restoring
// the branch brings it back. It fails if anything is left unrecorded.
func (s *Service) RecordAll(ctx context.Context, ref versioning.Ref) error {
	branch, err := versioning.ParseRevision(ref.Name)
	if err != nil {
		return err
	}
	ctx = workdir.Incidental(catalog.WithCaller(ctx, catalog.Caller{Note: versioning.Note{Author: "tarn"}}))
	_, statuses, err := s.recordBranch(ctx, branch)
	if err != nil {
		return err
	}
	for _, status := range statuses {
		if status.Problem != nil {
			return fmt.Errorf("the changed files of %s cannot be recorded: %w", status.Table, status.Problem)
		}
		if len(status.Busy) > 0 {
			busy := describeBusy(status.Table, status.Busy)
			return catalog.Errorf(catalog.Conflict, "a job seems to be writing %s", busy)
		}
	}
	return nil
}

// RecordLast commits what engines have changed on a branch that someone is deleting, and says what it did.
// Files that cannot be recorded do not stop that, since a failed job leaves such files. They are set aside.
func (s *Service) RecordLast(ctx context.Context, branch versioning.Revision) (notes []string, err error) {
	reader, statuses, err := s.recordBranch(ctx, branch)
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		own := notesOfCommit(status, branch)
		if status.Problem != nil || len(status.Busy) > 0 {
			note, err := s.keepUnrecorded(workdir.Incidental(ctx), reader, status)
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

func (s *Service) keepUnrecorded(ctx context.Context, branch *catalog.Reader, left workdir.Status) (string, error) {
	note := fmt.Sprintf("Not all changes to the files of %s on %s could be recorded.", left.Table, branch.Ref.Name)
	folder, err := s.dirs.KeepUnrecorded(ctx, branch, left)
	switch {
	case catalog.KindOf(err) == catalog.Invalid:
		return "", fmt.Errorf("%s has files that can be neither recorded nor set aside: %w", branch.Ref.Name, err)
	case folder != "":
		note += fmt.Sprintf(" The new ones are kept in %s.", folder)
	}
	return note, err
}
