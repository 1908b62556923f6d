package iceberg

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
)

// reconcile returns next, which a writer has made of seen, or a copy that fits the upkeep which base has had.
func (s *Service) reconcile(
	ctx context.Context, name catalog.Name, base *metafile.File, seen, next *metadata.Table,
) (*metadata.Table, error) {
	if base.Table == nil || next == nil {
		return next, nil
	}
	next, err := s.compactor.Fit(ctx, name, base, seen, next)
	if err != nil {
		return nil, err
	}
	return s.checkMaintenance(ctx, name, base.Table, next)
}

// checkMaintenance keeps an engine's maintenance from changing rows, now or at a stream's next restart. It returns
// next, or a copy with the markers that next has expired.
func (s *Service) checkMaintenance(
	ctx context.Context, name catalog.Name, base, next *metadata.Table,
) (*metadata.Table, error) {
	// The common commit adds one snapshot that is no rewrite.
	head := next.CurrentSnapshot()
	if len(next.Snapshots) > len(base.Snapshots) && head != nil && head.Operation() != "replace" {
		return next, nil
	}
	if err := s.checkDeleteRewrite(ctx, name, base, next); err != nil {
		return nil, err
	}
	expired := snapshotsOnlyIn(base, next)
	if !slices.ContainsFunc(expired, func(snapshot *metadata.Snapshot) bool { return len(snapshot.Markers()) > 0 }) {
		return next, nil
	}
	whole, marked := next.Clone(), next.Clone()
	whole.Snapshots = slices.Concat(expired, next.Snapshots)
	workspace := manifest.NewWorkspace(s.config.Files)
	err := tablemerge.KeepMarkers(ctx, workspace, whole, marked, time.Now())
	if errors.Is(err, manifest.ErrUnreadable) {
		return nil, catalog.Invalidf(
			"Cannot remove snapshots of %s: they have the markers of streaming writers, which cannot be kept: %w",
			name, err)
	}
	if err != nil {
		return nil, err
	}
	marked.Succeed(next, "", time.Now())
	return marked, workspace.Flush(ctx)
}

// checkDeleteRewrite refuses a rewrite of delete files that leaves out the deletes of a data file which an undo
// has brought back. To the engine they were dangling when it started, and it does not look again.
func (s *Service) checkDeleteRewrite(ctx context.Context, name catalog.Name, base, next *metadata.Table) error {
	rewrite := next.CurrentSnapshot()
	if rewrite == nil || rewrite.Operation() != "replace" || base.Snapshot(rewrite.ID) != nil {
		return nil
	}
	undos := tablemerge.UndoSnapshots(base)
	if len(undos) == 0 {
		return nil
	}
	isLossy, err := s.losesDeletes(ctx, base, next, undos)
	if !isLossy || err != nil {
		return err
	}
	return catalog.Invalidf(
		"Cannot commit to %s: a revert or restore has brought back a data file since this rewrite began, "+
			"and the rewrite would lose its deletes. Run the rewrite again", name)
}

// losesDeletes reports whether a data file that one of the undos added has more rows in next than in base.
func (s *Service) losesDeletes(ctx context.Context, base, next *metadata.Table, undos map[int64]bool) (bool, error) {
	workspace := manifest.NewWorkspace(s.config.Files)
	delta, err := workspace.Compare(ctx, base.CurrentSnapshot(), next.CurrentSnapshot())
	if err != nil {
		return false, err
	}
	isDelete := func(file *manifest.Entry) bool { return file.Content != manifest.Data }
	removed, added := manifest.IndexOf(next, isDelete, delta.Removed), manifest.IndexOf(next, isDelete, delta.Added)
	if len(removed.All) == 0 {
		return false, nil
	}
	list, err := workspace.List(ctx, next.CurrentSnapshot())
	if err != nil {
		return false, err
	}
	files, err := workspace.Entries(ctx, list)
	if err != nil {
		return false, err
	}
	deletes := manifest.IndexOf(next, isDelete, files)
	reader := datafile.Open(ctx, s.config.Files, &metafile.File{Table: next})
	defer reader.Close()
	for _, file := range files {
		if isDelete(file) || !undos[file.SnapshotID] {
			continue
		}
		lost, gained := removed.Applying(file), added.Applying(file)
		namesIt := func(other *manifest.Entry) bool { return other.Referenced == file.Path }
		if len(lost) == 0 || slices.ContainsFunc(gained, namesIt) {
			continue
		}
		isChanged := len(gained) == 0 // all that can be said of a file that Tarn cannot read
		if file.Format.IsReadable() {
			isChanged, err = deletesMore(ctx, reader, file, deletes.Applying(file), lost)
		}
		if isChanged || err != nil {
			return isChanged, err
		}
	}
	return false, nil
}

// deletesMore reports whether further deletes remove any row of a data file that its own leave.
func deletesMore(
	ctx context.Context, reader *datafile.Table, file *manifest.Entry, own, further []*manifest.Entry,
) (bool, error) {
	without, err := reader.Examine(ctx, file, own, nil)
	if err != nil {
		return false, err
	}
	with, err := reader.Examine(ctx, file, slices.Concat(own, further), nil)
	return with.Rows < without.Rows, err
}
