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
	reader, err := s.catalog.Read(ctx, branch)
	if err != nil {
		return err
	}
	statuses, err := s.dirs.Record(ctx, reader)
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
