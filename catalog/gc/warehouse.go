package gc

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// errSharedWarehouse ends a collection as Stopped.
var errSharedWarehouse = errors.New("no file was deleted, as its files would look like garbage. " +
	"If that database is gone for good, as after loading a backup, run `tarn gc --take-over` once")

// claimWarehouse comes before a run changes anything.
func (r *run) claimWarehouse(ctx context.Context) error {
	if r.report.Options.TakeOver && r.isDry {
		return nil
	}
	if r.report.Options.TakeOver {
		if err := r.takeOver(ctx); err != nil {
			return err
		}
	}
	if err := r.checkWarehouse(ctx); err != nil || r.isDry {
		return err
	}
	return r.renewMarker(ctx, always)
}

func (r *run) takeOver(ctx context.Context) error {
	t, err := r.findDatabases(ctx)
	if err != nil {
		return err
	}
	for _, marker := range t.foreign() {
		if err := r.files.Remove(ctx, marker); err != nil {
			return err
		}
	}
	return r.db.PutAuditEvent(ctx, audit.Event(r.caller, "take over", "warehouse "+r.files.Warehouse(), ""))
}

// checkWarehouse stops a run that could take another database's files for garbage. A copy has the same folders, and
// a catalog that came later may have been given the first one's tables.
func (r *run) checkWarehouse(ctx context.Context) error {
	t, err := r.findDatabases(ctx)
	switch {
	case err != nil:
		return err
	case len(t.copies) > 0:
		return catalog.Errorf(catalog.Conflict,
			"a copy of this database, or its original, uses the warehouse (see %s): %w",
			t.copies[0], errSharedWarehouse)
	case !t.isFirst():
		return catalog.Errorf(catalog.Conflict,
			"the warehouse belongs to another Tarn catalog (see %s): %w", t.others[0], errSharedWarehouse)
	case len(t.others) > 0:
		r.sharesWarehouse = true
		r.note("Another Tarn catalog uses the warehouse (see %s), so garbage stays in folders that both could "+
			"have. If it is gone for good, run `tarn gc --take-over` once.", t.others[0])
	}
	return nil
}

// couldBeShared reports whether another catalog could have given a table the same folder, and files that would
// be taken for this one's.
func (s *Service) couldBeShared(folder postgres.Folder) bool {
	if format.Role(folder.Claim) == format.TableFolder {
		return !slices.ContainsFunc(s.upkeeps, func(u format.Upkeep) bool { return u.IsUniqueFolder(folder.Path) })
	}
	return folder.TableID == "" || folder.TableID == directoryOwner
}
