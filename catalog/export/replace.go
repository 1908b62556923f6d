package export

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Replace deletes the exports up to an id that have one of some tables, by their shared ids, after rows were erased
// from those. A followed branch is exported again first, and so is a commit that a registry still points to.
func (s *Service) Replace(ctx context.Context, tableIDs []string, lastID int64) error {
	var destinations []string
	for below := lastID + 1; ; {
		rows, err := s.db.Exports(ctx, "", below, maxKeep)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			break
		}
		for _, row := range rows {
			below = row.ID
			isStale, err := s.hasAny(ctx, row, tableIDs)
			if err != nil {
				return err
			}
			if (isStale || !row.Complete) && !slices.Contains(destinations, row.Destination) {
				destinations = append(destinations, row.Destination)
			}
		}
	}
	for _, destination := range destinations {
		err := s.runAt(ctx, destination, func(ctx context.Context) error {
			return s.replaceAt(ctx, destination, tableIDs, lastID)
		})
		if err != nil {
			return fmt.Errorf("no commit has the rows any more, but the exports to %s do: %w", destination, err)
		}
	}
	return nil
}

func (s *Service) hasAny(ctx context.Context, row postgres.Export, tableIDs []string) (bool, error) {
	tables, err := s.db.ExportTables(ctx, row.ID)
	isMeant := func(t postgres.ExportTable) bool { return slices.Contains(tableIDs, catalog.SharedID(t.TableID)) }
	return slices.ContainsFunc(tables, isMeant), err
}

func (s *Service) replaceAt(ctx context.Context, destination string, tableIDs []string, lastID int64) error {
	rows, err := s.db.AllExports(ctx, destination)
	if err != nil {
		return err
	}
	var stale []postgres.Export
	for _, row := range rows {
		isStale, err := s.hasAny(ctx, row, tableIDs)
		if err != nil {
			return err
		}
		if isStale && row.ID <= lastID {
			stale = append(stale, row)
		}
	}
	if len(stale) > 0 {
		if err := s.followNow(ctx, destination); err != nil {
			return err
		}
	}
	for _, row := range stale {
		if err := s.retire(ctx, row); err != nil {
			return err
		}
	}
	return s.sweep(ctx, destination)
}

// followNow runs a destination's follow, if it has one, though its branch has not moved.
func (s *Service) followNow(ctx context.Context, destination string) error {
	row, err := s.db.Follow(ctx, destination)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	f, err := decode[*followed](row.Details)
	if err != nil {
		return err
	}
	f.LastError = ""
	failure := s.exportFollowed(ctx, catalog.Unrestricted(f.Author), f)
	if failure == nil {
		return nil
	}
	f.LastError = failure.Error()
	// A branch that is gone, or cannot be exported any more, must not keep the rows.
	return errors.Join(jobs.IgnoreRefusal(failure), f.save(ctx, s.db, destination))
}

// retire deletes an export, and leaves its files to a sweep.
func (s *Service) retire(ctx context.Context, row postgres.Export) error {
	registrations, err := s.db.RegistrationsOf(ctx, row.ID)
	if err == nil && len(registrations) > 0 {
		err = s.repeat(ctx, row)
	}
	if err == nil {
		_, err = s.inUse(ctx, row, false)
	}
	if err != nil {
		return err
	}
	return s.db.DeleteExport(ctx, row.ID)
}

// repeat exports the commit of an earlier export again, in the same way.
func (s *Service) repeat(ctx context.Context, row postgres.Export) error {
	earlier, err := decode[details](row.Details)
	if err != nil {
		return err
	}
	earlier.Settings.Revision = versioning.CommitID(row.Commit).String()
	j, err := s.check(ctx, earlier.Settings)
	if err != nil {
		return err
	}
	r, err := s.prepare(ctx, catalog.Unrestricted(earlier.Author), j)
	if err == nil {
		err = r.begin(ctx, false)
	}
	if err != nil {
		return err
	}
	return r.finish(ctx, nil)
}
