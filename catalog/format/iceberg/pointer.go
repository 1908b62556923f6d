package iceberg

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

// The clients of a Hive metastore write metadata files themselves, and send only their locations. Like
// REST clients, they delete what they wrote after a refusal, so the retry of a change that landed passes.

// ErrStale means that a change was made against another metadata file than the current one.
var ErrStale = errors.New("it has changed since the client read it")

// AddPointer creates a table or view from a metadata file that the client wrote, or found. Anyone but an
// admin must have written it in folder, which goes with the name.
func (s *Service) AddPointer(
	ctx context.Context, w *catalog.Writer, kind catalog.Kind, name catalog.Name, location, folder string,
) error {
	existing, err := w.Find(ctx, name)
	if err != nil {
		return err
	}
	if metafile.IsIceberg(existing, kind) {
		if landed, err := s.hasLanded(ctx, existing, location); landed || err != nil {
			return err
		}
	}
	if _, err := w.Vacancy(ctx, kind, name); err != nil {
		return err
	}
	file, err := s.readPointer(ctx, w.Caller, kind, []string{folder}, &metafile.File{}, location)
	if err == nil && !w.Caller.IsAdmin() {
		err = s.checkEarlierTables(ctx, w, folder)
	}
	if err == nil {
		err = s.checkNoWorkingDirectory(ctx, &metafile.File{}, file, folder)
	}
	if err != nil {
		return err
	}
	// Nothing else tells a new table from one that another catalog has had.
	if !files.Contains(s.config.Files.Warehouse(), location) || file.Table != nil && len(file.Table.MetadataLog) > 0 {
		if err := w.Caller.RequireAdmin("register files, which could be another table's"); err != nil {
			return err
		}
		if err := s.retireWriteFolders(ctx, file); err != nil {
			return err
		}
		w.Describe(fmt.Sprintf("Register %s %s", kind, name), nil)
		return add(ctx, w, name, file, true)
	}
	if file.Table != nil && metafile.IsStandIn(file.Table.Location) {
		return errStandInChosen(file.Table.Location)
	}
	file, err = s.withGuards(ctx, file)
	if err != nil {
		return err
	}
	w.Describe(fmt.Sprintf("Create %s %s", kind, name), nil)
	return add(ctx, w, name, file, false)
}

// MovePointer points an entry at a new metadata file, if it still points at the expected one. It fills in ended.
func (s *Service) MovePointer(
	ctx context.Context, w *catalog.Writer, entry *catalog.Entry, expected, location string, ended *Statement,
) error {
	if !s.PointsAt(entry, expected) {
		if landed, err := s.hasLanded(ctx, entry, location); landed || err != nil {
			return err
		}
		return catalog.Errorf(catalog.Conflict, "%s %s: %w", entry.Kind, entry.Name, ErrStale)
	}
	base, err := s.metadata.Of(ctx, entry)
	if err != nil {
		return err
	}
	next, err := s.readPointer(ctx, w.Caller, entry.Kind, base.Folders(), base, location)
	if err == nil {
		err = s.checkNoWorkingDirectory(ctx, base, next)
	}
	if err != nil {
		return err
	}
	id := newEntry(entry.Name, next, false).ID
	if id != catalog.SharedID(entry.ID) && (base.Table == nil || base.Table.UUID != "") {
		return catalog.Invalidf("%s belongs to another %s than %s: its UUID is %s",
			location, entry.Kind, entry.Name, id)
	}
	if entry.Kind == catalog.View {
		w.Describe(fmt.Sprintf("Change view %s", entry.Name), nil)
	} else {
		w.Describe(describeSwap(entry.Name, base.Table, next.Table))
		if len(snapshotsOnlyIn(base.Table, next.Table)) > 0 {
			if err := checkSnapshotRemoval(entry.Name, next.Table); err != nil {
				return err
			}
		}
	}
	isCurrent := func(e metadata.MetadataLogEntry) bool { return s.PointsAt(entry, e.MetadataFile) }
	if next.Table != nil && !slices.ContainsFunc(next.Table.MetadataLog, isCurrent) {
		moved := *entry
		moved.MetadataLocation = next.Location
		if err := w.ReuseForeignFiles(ctx, &moved); err != nil {
			return err
		}
	}
	table, err := s.reconcile(ctx, entry.Name, base, base.Table, next.Table)
	if err == nil && table != next.Table {
		next, err = s.writeSuccessor(ctx, next, table)
	}
	if err != nil {
		return err
	}
	next, err = s.withGuards(ctx, next)
	if err != nil {
		return err
	}
	if entry.Kind == catalog.Table {
		*ended = statementOf(w, entry, next.Table, snapshotsOnlyIn(next.Table, base.Table))
		if err := s.config.DB.RetireWriteFolder(ctx, catalog.SharedID(entry.ID), w.Start().Ref.Name); err != nil {
			return err
		}
	}
	entry.MetadataLocation = next.Location
	return w.Put(ctx, *entry)
}

// readPointer reads a file that a client wrote to follow base, and holds anyone but an admin to some folders.
func (s *Service) readPointer(
	ctx context.Context, caller catalog.Caller, kind catalog.Kind, own []string, base *metafile.File, location string,
) (*metafile.File, error) {
	// Vended credentials could write any other file again.
	if !isMetadataFile(location) || !isInAny(own, location) {
		err := caller.RequireAdmin("register " + location + ", which is no *.metadata.json in the table's own folder")
		if err != nil {
			return nil, err
		}
	}
	file, err := s.readForeign(ctx, kind, location)
	if err != nil || caller.IsAdmin() {
		return file, err
	}
	return file, checkWithin(caller, own, base, file)
}

func (s *Service) hasLanded(ctx context.Context, entry *catalog.Entry, location string) (bool, error) {
	if s.PointsAt(entry, location) {
		return true, nil
	}
	current, err := s.metadata.Of(ctx, entry)
	return err == nil && current.HasLogged(location), err
}

// withGuards returns a client's file or, if that is not as tables are stored, a successor that is.
func (s *Service) withGuards(ctx context.Context, file *metafile.File) (*metafile.File, error) {
	if file.Table == nil {
		return file, nil
	}
	if isTrue(file.Table.Properties[deleteOldMetadataKey]) {
		return nil, catalog.Invalidf(
			"%s=true is refused: the engine would delete metadata files that other branches and history need",
			deleteOldMetadataKey)
	}
	table := forStorage(file.Table)
	if table == file.Table {
		return file, nil
	}
	table.MetadataLog = slices.DeleteFunc(table.MetadataLog, func(earlier metadata.MetadataLogEntry) bool {
		return files.Contains(s.GuardedCopies(), earlier.MetadataFile)
	})
	return s.writeSuccessor(ctx, file, table)
}

func (s *Service) writeSuccessor(ctx context.Context, file *metafile.File, t *metadata.Table) (*metafile.File, error) {
	t.Succeed(file.Table, file.Location, time.Now())
	next, err := s.metadata.NextTable(t, file.Location)
	if err != nil {
		return nil, err
	}
	return next, s.metadata.Write(ctx, next)
}

func snapshotsOnlyIn(table, other *metadata.Table) []*metadata.Snapshot {
	known := other.SnapshotsByID()
	isKnown := func(s *metadata.Snapshot) bool { return known[s.ID] != nil }
	return slices.DeleteFunc(slices.Clone(table.Snapshots), isKnown)
}

// CheckViewStorage refuses a materialized view's metadata file that cannot be read or, of anyone but an admin, is
// neither in newFolder nor with the table that the view has had. That is nil for a new view.
func (s *Service) CheckViewStorage(
	ctx context.Context, caller catalog.Caller, earlier *catalog.Entry, newFolder, location string,
) error {
	folder := strings.TrimSuffix(location, "/metadata/"+path.Base(location))
	if metafile.IsStandIn(folder) {
		return errStandInChosen(folder)
	}
	base := &metafile.File{}
	if earlier != nil && newFolder == "" {
		var err error
		base, err = s.metadata.Of(ctx, earlier)
		if err != nil {
			return err
		}
	}
	_, err := s.readPointer(ctx, caller, catalog.Table, append(base.Folders(), newFolder), base, location)
	return err
}

func errStandInChosen(location string) error {
	return catalog.Invalidf(
		"%s is the location of another table: run the statement without a location, or with a new one", location)
}
