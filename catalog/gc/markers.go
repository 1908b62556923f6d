package gc

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// A database that writes to a warehouse keeps a marker file there, named CATALOG-RANDOM, and a row for it. A file
// without a row of the database's own is another's. Markers are renewed, since a copy of Postgres's files takes
// the original's rows for its own.

const (
	// markerFolder is a stored format. No namespace's folder starts with an underscore.
	markerFolder    = "/_tarn/databases/"
	markerText      = "A Tarn database uses this warehouse. While this file is here, no other collects its files.\n"
	markerWarning   = "cannot mark the warehouse as used by this database"
	markerLifetime  = time.Hour
	markerInterval  = 10 * time.Minute
	markerRowsStay  = 24 * time.Hour
	markerWriteTime = 10 * time.Second
)

// databases are those that have markers.
type databases struct {
	catalog string
	rows    []postgres.Marker
	// own are in the server's warehouse, newest first.
	own []postgres.Marker
	// copies are the markers of other databases with this catalog, and others those of other catalogs.
	copies, others []string
	// hasUnmarkedOriginal means that this one was loaded from the backup of a database that no marker tells of.
	hasUnmarkedOriginal bool
	claim               postgres.WarehouseClaim
}

func (t *databases) foreign() []string { return slices.Concat(t.copies, t.others) }

// mayHaveUnmarkedOriginal also holds after an upgrade from a release that wrote no marker, as any copy looks the same.
func (t *databases) mayHaveUnmarkedOriginal() bool {
	return t.hasUnmarkedOriginal || !t.claim.IsConfirmed
}

func (t *databases) isFirst() bool {
	return len(t.foreign()) == 0 || slices.ContainsFunc(t.own, func(m postgres.Marker) bool { return m.IsFirst })
}

// listMarkers also looks in the catalog's earlier warehouses, where its tables still are.
func (s *Service) listMarkers(ctx context.Context) (locations []string, err error) {
	rows, err := s.db.Markers(ctx)
	if err != nil {
		return nil, err
	}
	folders := map[string]bool{s.files.Warehouse() + markerFolder: true}
	for _, row := range rows {
		folder, _ := path.Split(row.Location)
		folders[folder] = s.files.Check(folder) == nil
	}
	for folder, isAllowed := range folders {
		if !isAllowed {
			continue
		}
		for file, err := range s.files.List(ctx, strings.TrimSuffix(folder, "/")) {
			if err != nil {
				return nil, err
			}
			locations = append(locations, folder+file.Name)
		}
	}
	return locations, nil
}

func (s *Service) findDatabases(ctx context.Context) (*databases, error) {
	locations, err := s.listMarkers(ctx)
	if err != nil {
		return nil, err
	}
	// A row is stored before its file, so these are read after the listing.
	rows, err := s.db.Markers(ctx)
	if err != nil {
		return nil, err
	}
	first, err := s.db.FirstCommit(ctx)
	if err != nil {
		return nil, err
	}
	t := &databases{catalog: versioning.CommitID(first).Short(), rows: rows}
	t.hasUnmarkedOriginal, err = s.db.HasUnmarkedOriginal(ctx)
	if err != nil {
		return nil, err
	}
	t.claim, err = s.db.WarehouseClaim(ctx)
	if err != nil {
		return nil, err
	}
	// One warehouse can have several spellings.
	present, isOwn := map[string]bool{}, map[string]bool{}
	for _, location := range locations {
		if strings.HasPrefix(location, s.files.Warehouse()+markerFolder) {
			present[path.Base(location)] = true
		}
	}
	for _, row := range rows {
		isOwn[path.Base(row.Location)] = row.IsOwn
		if row.IsOwn && present[path.Base(row.Location)] {
			t.own = append(t.own, row)
		}
	}
	for _, location := range locations {
		switch name := path.Base(location); {
		case isOwn[name] || strings.HasPrefix(name, "."): // a file manager's, or a checksum
		case strings.HasPrefix(name, t.catalog):
			t.copies = append(t.copies, location)
		default:
			t.others = append(t.others, location)
		}
	}
	return t, nil
}

// renewMarker leaves the database with one that is fresh, if isWanted.
func (s *Service) renewMarker(ctx context.Context, isWanted func(*databases) bool) error {
	s.marking.Lock()
	defer s.marking.Unlock()
	t, err := s.findDatabases(ctx)
	if err != nil || !isWanted(t) {
		return err
	}
	if len(t.own) > 0 && t.own[0].Age < markerLifetime && t.own[0].IsFirst == t.isFirst() {
		return nil
	}
	folder := s.files.Warehouse() + markerFolder
	location := folder + t.catalog + "-" + strings.ToLower(rand.Text())
	if err := s.db.AddMarker(ctx, location, t.isFirst()); err != nil {
		return err
	}
	if err := s.files.Write(ctx, location, []byte(markerText)); err != nil {
		return err
	}
	for _, old := range t.own {
		err = errors.Join(err, s.files.Remove(ctx, folder+path.Base(old.Location)))
	}
	// Another server may have just listed a file that is gone, so its row stays a while.
	for _, row := range t.rows {
		isGone := strings.HasPrefix(row.Location, folder) && !slices.Contains(t.own, row)
		if row.IsOwn && isGone && row.Age > markerRowsStay {
			err = errors.Join(err, s.db.DeleteMarker(ctx, row.Location))
		}
	}
	return err
}

func always(*databases) bool { return true }

// NoteCommit writes the marker on a server's first commit, so that a copy which is only read is in nobody's way.
func (c collector) NoteCommit(ctx context.Context) {
	if c.hasCommitted.Load() || c.hasCommitted.Swap(true) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markerWriteTime)
	defer cancel()
	if err := c.renewMarker(ctx, always); err != nil {
		c.config.Logger.Warn(markerWarning, "error", err)
	}
}

// keepMarker renews the marker, and gives one to a catalog that has had the warehouse to itself.
func (s *Service) keepMarker(ctx context.Context) error {
	main, err := s.config.Catalog.Locate(ctx, catalog.Server, versioning.Revision{})
	if err != nil || len(main.Commit.Parents) == 0 && !s.hasCommitted.Load() {
		return err
	}
	return s.renewMarker(ctx, func(t *databases) bool {
		hadOne := slices.ContainsFunc(t.rows, func(row postgres.Marker) bool { return row.IsOwn })
		isAlone := len(t.rows)+len(t.foreign()) == 0 && !t.mayHaveUnmarkedOriginal()
		return hadOne || s.hasCommitted.Load() || isAlone
	})
}

// IsIdleCopy reports whether the database may be a copy, and has neither taken a commit nor claimed the
// warehouse. A commit of the server's own would stop the collections of its original.
func (s *Service) IsIdleCopy(ctx context.Context) (bool, error) {
	rows, err := s.db.Markers(ctx)
	if err != nil || slices.ContainsFunc(rows, func(row postgres.Marker) bool { return row.IsOwn }) {
		return false, err
	}
	t, err := s.findDatabases(ctx)
	return err == nil && (len(t.copies) > 0 || t.mayHaveUnmarkedOriginal()), err
}

// errSharedWarehouse ends a collection as Stopped.
var errSharedWarehouse = errors.New("no file was deleted, as its files would look like garbage. " +
	"If that database is gone for good, as after a restore or a rehearsal, run `tarn gc --take-over` once")

// claimWarehouse comes before a run changes anything.
func (r *run) claimWarehouse(ctx context.Context) error {
	if r.report.Options.TakeOver {
		if r.isDry {
			return nil
		}
		if err := r.takeOver(ctx); err != nil {
			return err
		}
	}
	if err := r.checkWarehouse(ctx); err != nil || r.isDry {
		return err
	}
	if err := r.previewFirst(ctx); err != nil {
		return err
	}
	return r.renewMarker(ctx, always)
}

// confirmClaim takes a collection that an admin has asked for, and that has found no sign of another database, as the
// word that the warehouse is this one's.
func (r *run) confirmClaim(ctx context.Context) error {
	if r.isDry || r.claim.IsConfirmed {
		return nil
	}
	if err := r.db.ConfirmWarehouseClaim(ctx, r.claim.AloneSince); err != nil {
		return err
	}
	return r.db.PutAuditEvent(ctx, audit.Event(r.caller, "claim", "warehouse "+r.files.Warehouse(), ""))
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
	if t.hasUnmarkedOriginal {
		if err := r.db.ForgetUnmarkedOriginal(ctx); err != nil {
			return err
		}
	}
	if err := r.db.ConfirmWarehouseClaim(ctx, r.wallClock); err != nil {
		return err
	}
	event := audit.Event(r.caller, "take over", "warehouse "+r.files.Warehouse(), "")
	if err := r.db.PutAuditEvent(ctx, event); err != nil {
		return err
	}
	return r.renewMarker(ctx, always)
}

// checkWarehouse stops a run that could take another database's files for garbage. A copy has the same folders, and
// a catalog that came later may have been given the first one's tables.
func (r *run) checkWarehouse(ctx context.Context) error {
	t, err := r.findDatabases(ctx)
	if err != nil {
		return err
	}
	r.claim = t.claim
	switch {
	case len(t.copies) > 0:
		return catalog.Errorf(catalog.Conflict,
			"a copy of this database, or its original, uses the warehouse (see %s): %w",
			t.copies[0], errSharedWarehouse)
	case t.hasUnmarkedOriginal:
		return catalog.Errorf(catalog.Conflict,
			"this database was loaded from a backup, and its original may still use the warehouse: %w",
			errSharedWarehouse)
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
