package workdir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	parallelDirectories = 4
	commitPoll          = 250 * time.Millisecond
)

func (s *Scan) status() (status format.DirectoryStatus) {
	status.Busy = outermost(slices.Collect(maps.Keys(s.Busy)))
	for _, own := range s.Changes {
		switch {
		case own.IsNew:
			status.Added++
		case own.File.Stored == "":
			status.Removed++
		default:
			status.Rewritten++
		}
	}
	return status
}

// AnyOpened reports whether a revision is a branch that has a working directory.
func (m *Manager) AnyOpened(ctx context.Context, revision *catalog.Reader) (bool, error) {
	dirs, err := m.opened(ctx, revision)
	return len(dirs) > 0, err
}

func (m *Manager) opened(ctx context.Context, revision *catalog.Reader) ([]postgres.Directory, error) {
	if p := placeOf(revision.Version); p.IsBranch {
		return m.DB.Directories(ctx, p.key)
	}
	return nil, nil
}

// Status looks at the directories that engines have been given on a branch, and returns those that are
// not as recorded. It changes nothing.
func (m *Manager) Status(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader,
) ([]format.DirectoryStatus, error) {
	dirs, err := m.opened(ctx, branch)
	if err != nil {
		return nil, err
	}
	statuses, _, err := m.statusOf(ctx, branch, dirs, nil)
	if err != nil {
		return nil, err
	}
	found := dirty(statuses)
	return found, m.flagProtected(ctx, caller, branch, found)
}

func dirty(statuses []format.DirectoryStatus) (found []format.DirectoryStatus) {
	for _, status := range statuses {
		if status.HasChanges() || len(status.Busy) > 0 || status.Problem != nil {
			found = append(found, status)
		}
	}
	return found
}

// statusOf also returns the lastSparkJob of each directory from before the look, unless that is recorded already.
func (m *Manager) statusOf(
	ctx context.Context, branch *catalog.Reader, dirs []postgres.Directory, ids []string,
) ([]format.DirectoryStatus, []int64, error) {
	statuses, newJobs := make([]format.DirectoryStatus, len(dirs)), make([]int64, len(dirs))
	return statuses, newJobs, parallel.For(ctx, parallelDirectories, len(dirs), func(ctx context.Context, i int) error {
		dir := dirs[i]
		if len(ids) > 0 && !slices.Contains(ids, dir.TableID) {
			return nil
		}
		table, err := hivetable.Isolated(ctx, branch, dir.TableID)
		if table == nil || !branch.CanRead(catalog.Table, table.Entry.Name) {
			return err
		}
		lastJob, err := m.lastSparkJob(ctx, &dir, table)
		status := &statuses[i]
		if err == nil {
			*status, err = m.lookAt(ctx, &dir, table)
		}
		if IgnoreRefusal(err) != nil {
			return err
		}
		status.Table, status.Path, status.Problem = table.Entry.Name, dir.Path, err
		status.TableID = dir.TableID
		if lastJob != dir.RecordedJob {
			newJobs[i] = lastJob
		}
		return nil
	})
}

// lookAt returns the changes in a directory, also with an error that says why they cannot be recorded.
func (m *Manager) lookAt(
	ctx context.Context, dir *postgres.Directory, table *hivetable.Table,
) (format.DirectoryStatus, error) {
	found, err := m.scanUnrecorded(ctx, dir, table)
	if err != nil {
		return format.DirectoryStatus{}, err
	}
	status := found.status()
	if !status.HasChanges() {
		return status, nil
	}
	if err := m.checkNotRestored(ctx, dir, table); err != nil || m.hasLog(table) {
		return status, err
	}
	running, err := m.findQueries(ctx, table, found, nil)
	if err != nil {
		return status, err
	}
	status.Busy = outermost(append(status.Busy, running.busy()...))
	err = m.checkNotGone(ctx, dir, table)
	if err == nil && len(status.Busy) == 0 {
		err = m.checkPartitionsPresent(ctx, table, found)
	}
	if err != nil {
		return status, err
	}
	status.Warnings, err = m.warningsOf(ctx, table, found)
	return status, err
}

func (m *Manager) scanUnrecorded(ctx context.Context, dir *postgres.Directory, table *hivetable.Table) (*Scan, error) {
	if log := m.logOf(table); log != nil {
		return log.Unrecorded(ctx, m, dir, table)
	}
	return m.Scan(ctx, dir, Everything)
}

// Record commits what Status finds, a table at a time, and without force none that a job is still writing.
func (m *Manager) Record(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader, force bool, ids ...string,
) ([]format.DirectoryStatus, error) {
	dirs, err := m.opened(ctx, branch)
	if err == nil {
		err = m.syncFixedPaths(ctx, caller, branch, dirs)
	}
	if err != nil {
		return nil, err
	}
	mayEndSoon := func(err error) bool { return errors.Is(err, errCommitting) || errors.Is(err, errWhichEnded) }
	statuses, newJobs, err := m.statusOf(ctx, branch, dirs, ids)
	for i := 0; i < len(statuses) && err == nil; i++ {
		status := &statuses[i]
		if !status.HasChanges() {
			continue
		}
		permit, failure := m.Catalog.PermitFor(ctx, caller, branch.Ref.Name)
		if failure != nil {
			return nil, failure
		}
		status.Problem = permit.CheckWrite(catalog.Table, status.Table)
		if status.Problem != nil {
			m.warnIfProtected(branch, status)
			continue
		}
		record := func(ctx context.Context, c *Checkout) error { return c.recordStatus(ctx, status, force) }
		err = m.hold(ctx, caller, branch, status.TableID, record)
		// The calls with which Trino commits the rest need the directory too.
		for deadline := time.Now().Add(maxWait); mayEndSoon(err) && time.Now().Before(deadline); {
			time.Sleep(commitPoll)
			err = m.hold(ctx, caller, branch, status.TableID, record)
		}
		if IsRefusal(err) {
			status.Problem, err = err, nil
		}
	}
	for i, status := range statuses {
		// A Spark job that is recorded whole must explain no later loss.
		isWhole := status.Problem == nil && len(status.Busy) == 0
		if err == nil && newJobs[i] != 0 && isWhole {
			err = m.DB.NoteRecordedJob(ctx, dirs[i].ID, newJobs[i])
		}
	}
	return dirty(statuses), err
}

func (c *Checkout) recordStatus(ctx context.Context, status *format.DirectoryStatus, force bool) error {
	if c.Dir == nil || c.Table == nil {
		return nil
	}
	c.force = force
	result, err := c.record(ctx, recording{folders: Everything, unprompted: true})
	status.Commit, status.Busy, status.Warnings = result.commit, result.skipped, result.warnings
	if err != nil || !force {
		return err
	}
	return c.Files.MakeFolder(ctx, c.Dir.Path)
}

// flagProtected gives a Problem to the changes that a branch's protection keeps the caller from recording.
// Some engines write without a call that could be refused.
func (m *Manager) flagProtected(
	ctx context.Context, caller catalog.Caller, branch *catalog.Reader, statuses []format.DirectoryStatus,
) error {
	if len(statuses) == 0 {
		return nil
	}
	permit, err := m.Catalog.PermitFor(ctx, caller, branch.Ref.Name)
	if catalog.KindOf(err) == catalog.Forbidden {
		permit, err = m.Catalog.PermitFor(ctx, catalog.Server, branch.Ref.Name) // a reader is told too
	}
	if err != nil {
		return err
	}
	for i := range statuses {
		status := &statuses[i]
		refusal := permit.CheckWrite(catalog.Table, status.Table)
		if status.HasChanges() && status.Problem == nil && errors.Is(refusal, catalog.ErrProtected) {
			status.Problem = fmt.Errorf("%s %w, but an engine has written these files, and readers see them. "+
				"`tarn sync --discard` undoes that", branch.Ref.Name, catalog.ErrProtected)
			m.warnIfProtected(branch, status)
		}
	}
	return nil
}

func (m *Manager) warnIfProtected(branch *catalog.Reader, status *format.DirectoryStatus) {
	if errors.Is(status.Problem, catalog.ErrProtected) {
		m.Logger.Warn("an engine has written a table on a protected branch; `tarn sync --discard` undoes that",
			"branch", branch.Ref.Name, "table", status.Table.String(), "path", status.Path)
	}
}
