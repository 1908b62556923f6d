package iceberg

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/compact"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
)

// expired is an entry's table, and next what is left of it.
type expired struct {
	upkeep
	entry       *catalog.Entry
	table, next *metadata.Table
}

// Expire leaves a table that cannot be read for the walk to report.
func (u upkeep) Expire(
	ctx context.Context, entry *catalog.Entry, now time.Time, on format.ExpiringBranch,
) (format.Expired, error) {
	table, err := u.tableOf(ctx, entry)
	if table == nil || table.WithoutExpired(now, on.Keep, func(*metadata.Snapshot) bool { return false }) == table {
		return nil, err
	}
	needs, err := u.mergeNeeds(ctx, entry.ID, table, now, on.Siblings)
	if err != nil {
		return nil, err
	}
	isNeededToUndo := compact.NeededToUndo(table, now, on.Keep)
	next := table.WithoutExpired(now, on.Keep, func(s *metadata.Snapshot) bool {
		return isNeededToUndo[s.ID] || slices.ContainsFunc(needs, func(need mergeNeed) bool { return need.covers(s) })
	})
	isInherited := slices.ContainsFunc(needs, func(need mergeNeed) bool { return need.isWithOlder })
	if isInherited && !losesSnapshotSince(table, next, on.CreatedAt) || tablemerge.OnlyMovesMarkers(table, next) {
		return nil, nil
	}
	return expired{u, entry, table, next}, nil
}

// losesSnapshotSince tells whether an expiry on a branch is worth a commit. What the branch has only inherited is no
// more than it began with, and its merge base keeps those files anyway.
func losesSnapshotSince(table, next *metadata.Table, since time.Time) bool {
	kept := next.SnapshotsByID()
	return slices.ContainsFunc(table.Snapshots, func(s *metadata.Snapshot) bool {
		return kept[s.ID] == nil && s.TimestampMS >= since.UnixMilli()
	})
}

// IsAllThatDiffers is false if a version cannot be read, which its comparison then reports.
func (u upkeep) IsAllThatDiffers(ctx context.Context, one, other *catalog.Entry) bool {
	earlier, err := u.metadata.Of(ctx, one)
	if err != nil {
		return false
	}
	later, err := u.metadata.Of(ctx, other)
	if err != nil {
		return false
	}
	if later.Table.LastUpdatedMS < earlier.Table.LastUpdatedMS {
		earlier, later = later, earlier
	}
	return tablemerge.FollowsByUpkeep(later.Table, earlier.Table)
}

// tableOf returns nil for a table that is absent, or that cannot be read for a reason that will not pass.
func (u upkeep) tableOf(ctx context.Context, entry *catalog.Entry) (*metadata.Table, error) {
	if !metafile.IsIceberg(entry, catalog.Table) {
		return nil, nil
	}
	if err := u.metadata.PutBack(ctx, entry); err != nil {
		return nil, err
	}
	file, err := u.metadata.Parse(ctx, entry.MetadataLocation, false)
	if err == nil {
		err = u.config.Catalog.Collector().CheckUnerased(ctx, entry)
	}
	switch {
	case err == nil:
		return file.Table, nil
	case catalog.KindOf(err).IsRefusal() || format.IsTableFault(ctx, u.config.Files, entry, err):
		return nil, nil
	}
	return nil, err
}

func (e expired) Snapshots() int { return len(e.table.Snapshots) - len(e.next.Snapshots) }

// Write stores a version in which streaming writers still find their markers.
func (e expired) Write(ctx context.Context) (string, error) {
	table, err := e.tableOf(ctx, e.entry) // afresh, as next shares parts with the table that it was made of
	if table == nil {
		return e.entry.MetadataLocation, err
	}
	workspace := manifest.NewWorkspace(e.config.Files)
	err = tablemerge.KeepMarkers(ctx, workspace, table, e.next, time.Now())
	if err == nil {
		err = workspace.Flush(ctx)
	}
	if errors.Is(err, manifest.ErrUnreadable) {
		err = format.MarkersError{Cause: err}
	}
	if err != nil {
		return "", err
	}
	e.next.Succeed(table, e.entry.MetadataLocation, time.Now())
	return e.writeNext(ctx, e.entry, e.next)
}

// writeNext returns the location of an entry's new metadata file.
func (u upkeep) writeNext(ctx context.Context, entry *catalog.Entry, table *metadata.Table) (string, error) {
	if err := table.Validate(); err != nil {
		return "", err
	}
	file, err := u.metadata.NextTable(table, entry.MetadataLocation)
	if err != nil {
		return "", err
	}
	return file.Location, u.metadata.Write(ctx, file)
}

// erasureProperty tells the versions of a table that follow an erasure from those before it.
const erasureProperty = "tarn.erasure"

func (u upkeep) CheckErasable(ctx context.Context, entry *catalog.Entry) error {
	_, err := u.withoutHistory(ctx, manifest.NewWorkspace(u.config.Files), entry)
	return err
}

func (u upkeep) withoutHistory(ctx context.Context, w *manifest.Workspace, of *catalog.Entry) (*metadata.Table, error) {
	file, err := u.metadata.Of(ctx, of)
	if err != nil {
		return nil, err
	}
	table, err := tablemerge.DropHistory(ctx, w, file.Table)
	if _, isHidden := errors.AsType[tablemerge.Conflict](err); isHidden {
		return nil, catalog.Errorf(catalog.Conflict,
			"%s must be rewritten first, as by rewrite_data_files or OPTIMIZE: %w", of.Name, err)
	}
	if err != nil {
		return nil, err
	}
	table.MetadataLog = nil
	table.Succeed(file.Table, "", time.Now())
	return table, nil
}

func (u upkeep) DropHistory(ctx context.Context, entry *catalog.Entry, token string) (string, error) {
	workspace := manifest.NewWorkspace(u.config.Files)
	table, err := u.withoutHistory(ctx, workspace, entry)
	if err != nil {
		return "", err
	}
	if err := workspace.Flush(ctx); err != nil {
		return "", err
	}
	table.Properties[erasureProperty] = token
	return u.writeNext(ctx, entry, table)
}

func (u upkeep) ErasureOf(ctx context.Context, entry *catalog.Entry) (string, error) {
	table, err := u.tableOf(ctx, entry)
	if table == nil {
		return "", err
	}
	return table.Properties[erasureProperty], nil
}

func (u upkeep) Property(ctx context.Context, entry *catalog.Entry, name string) (string, error) {
	file, err := u.metadata.Parse(ctx, entry.MetadataLocation, false)
	if err != nil {
		return "", err
	}
	return file.Table.Properties[name], nil
}

func (u upkeep) OwnRefs(ctx context.Context, entry *catalog.Entry) (map[string]string, error) {
	file, err := u.metadata.Of(ctx, entry)
	if err != nil {
		return nil, err
	}
	kinds := map[string]string{}
	for name, ref := range file.Table.Refs {
		kinds[name] = ref.Type
	}
	delete(kinds, metadata.MainBranch)
	return kinds, nil
}

// RemoveCopies is needed because the guarded copies of manifests hold the bounds of erased rows.
func (u upkeep) RemoveCopies(ctx context.Context, originals []string, isKept func(string) bool) error {
	var erased fileset.Locations
	for _, location := range originals {
		erased.Add(u.guardedCopyOf(location))
	}
	for file, err := range u.config.Files.List(ctx, u.GuardedCopies()) {
		if err != nil {
			return err
		}
		location := u.GuardedCopies() + "/" + file.Name
		if !erased.Has(u.withoutVariant(location)) || isKept(location) {
			continue
		}
		if err := u.config.Files.Remove(ctx, location); err != nil {
			return err
		}
	}
	return nil
}
