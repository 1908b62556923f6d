package export

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const parallelRemovals = 16

// Delete stops an export if it runs, and removes those of its files that no other export needs. It
// refuses one that a registry points to unless it may unregister, which drops those tables there.
func (s *Service) Delete(ctx context.Context, caller catalog.Caller, id int64, unregister bool) (Export, error) {
	var deleted Export
	row, err := s.row(ctx, caller, id)
	if err == nil {
		_, err = s.inUse(ctx, row, unregister)
	}
	if err == nil {
		err = s.db.CancelExport(ctx, id)
	}
	if err != nil {
		return deleted, err
	}
	err = s.hold(ctx, row.Destination, func(ctx context.Context) error {
		row, err := s.row(ctx, caller, id)
		if err == nil {
			deleted, err = exportOf(row)
		}
		if err != nil {
			return err
		}
		if err := s.unregisterAll(ctx, row, unregister); err != nil {
			return err
		}
		if err := s.db.DeleteExport(ctx, id); err != nil {
			return err
		}
		if err := s.sweep(ctx, row.Destination); err != nil {
			return fmt.Errorf("export %d is deleted, but some of its files stay until the next export to %s: %w",
				id, row.Destination, err)
		}
		return nil
	})
	return deleted, err
}

// inUse returns the registered tables that may point into an export, if they may be dropped.
func (s *Service) inUse(ctx context.Context, row postgres.Export, mayDrop bool) ([]postgres.Registration, error) {
	registrations, err := s.db.RegistrationsOf(ctx, row.ID)
	if len(registrations) > 0 && !mayDrop {
		return nil, catalog.Errorf(catalog.Conflict, "the table %s in %s may point to export %d, and would read as "+
			"empty without it: export it to that database again first, or drop the export's tables with --unregister",
			parseKey(registrations[0].Name), row.Registry, row.ID)
	}
	return registrations, err
}

// unregisterAll sees to it that no registry points into an export.
func (s *Service) unregisterAll(ctx context.Context, row postgres.Export, mayDrop bool) error {
	registrations, err := s.inUse(ctx, row, mayDrop)
	if len(registrations) == 0 {
		return err
	}
	from, err := openRegistry(ctx, row.Registry)
	if err != nil {
		return err
	}
	defer from.Close()
	for _, registration := range registrations {
		if err := s.unregister(ctx, from, registration); err != nil {
			return err
		}
	}
	return nil
}

// tidy deletes the failed exports before the last and, for a follow, those of its own past the number
// to keep. It spares any that a registry may point to.
func (s *Service) tidy(ctx context.Context, destination string, follow *followed) error {
	rows, err := s.db.AllExports(ctx, destination)
	if err != nil {
		return err
	}
	kept := 0
	for i, row := range rows {
		isSurplus := row.State == postgres.ExportFailed && i > 0
		isOfFollow := row.Followed && follow != nil && row.ID >= follow.FirstExport && follow.FirstExport > 0
		if isOfFollow && row.State == postgres.ExportDone {
			kept++
			isSurplus = kept > follow.Keep
		}
		if !isSurplus {
			continue
		}
		registrations, err := s.db.RegistrationsOf(ctx, row.ID)
		isUnused := len(registrations) == 0
		// Tries at one commit would pile up for as long as a registry fails. The last stands for them all.
		if err == nil && !isUnused && row.State == postgres.ExportFailed {
			isUnused, err = s.db.IsExportRepeated(ctx, row.ID, rows[0].ID)
		}
		if err == nil && isUnused {
			err = s.db.DeleteExport(ctx, row.ID)
		}
		if err != nil {
			return err
		}
	}
	return s.sweep(ctx, destination)
}

// sweep removes, from the directories of deleted and unfinished exports, what no complete export needs.
func (s *Service) sweep(ctx context.Context, destination string) error {
	rows, err := s.db.AllExports(ctx, destination)
	if err != nil {
		return err
	}
	needed := map[string]map[string]bool{}
	for _, row := range rows {
		if !row.Complete {
			needed[row.Directory] = map[string]bool{}
		}
	}
	for _, row := range rows {
		if !row.Complete || len(needed) == 0 || row.Directory == "" {
			continue
		}
		err := s.eachTable(ctx, row.ID, func(_ exportedName, table *symlink.Table) error {
			for _, path := range table.Paths() {
				if paths := needed[symlink.DirectoryOf(path)]; paths != nil {
					paths[path] = true
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, row := range rows {
		left := int64(len(needed[row.Directory]))
		// What is needed of a directory only shrinks, so an equal count means that there is nothing to do.
		isSwept := row.LeftFiles != nil && *row.LeftFiles == left
		if row.Complete || isSwept && (left > 0 || row.State != postgres.ExportDeleted) {
			continue
		}
		if err := s.clear(ctx, row, needed[row.Directory]); err != nil {
			return err
		}
		if err := s.db.SweptExport(ctx, row.ID, left); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) clear(ctx context.Context, row postgres.Export, needed map[string]bool) (err error) {
	if row.Directory == "" {
		return nil
	}
	directory := row.Destination + "/" + row.Directory
	removals, removing := parallel.New(ctx, parallelRemovals)
	for file, failure := range s.config.Files.List(removing, directory) {
		err = failure
		if err == nil && !needed[row.Directory+"/"+file.Name] {
			removals.Go(func() error { return s.config.Files.Remove(removing, directory+"/"+file.Name) })
		}
	}
	if err := cmp.Or(removals.Wait(), err); err != nil {
		return err
	}
	return s.config.Files.RemoveEmptyFolders(ctx, directory)
}
