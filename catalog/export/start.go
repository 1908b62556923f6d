package export

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Request asks for an export.
type Request struct {
	Settings
	// Follow exports the branch again whenever it changes, if this export succeeds. Interval is the least
	// time between those exports, and Keep how many stay. Zero means the default.
	Follow   bool
	Interval time.Duration
	Keep     int
	// Background returns the export as soon as it runs.
	Background bool
}

// Export exports one commit. The export goes on if ctx ends.
func (s *Service) Export(ctx context.Context, caller catalog.Caller, request Request) (Export, error) {
	if err := caller.RequireAdmin(exporting); err != nil {
		return Export{}, err
	}
	j, err := s.check(ctx, request.Settings)
	if err != nil {
		return Export{}, err
	}
	follow, err := s.newFollow(ctx, caller, j, request)
	if err != nil {
		return Export{}, err
	}
	type outcome struct {
		export Export
		err    error
	}
	outcomes := make(chan outcome, 2)
	work := func(ctx context.Context) error {
		r, err := s.prepare(ctx, caller, j)
		if err == nil {
			err = r.noteFollow(ctx, follow != nil)
		}
		if err == nil {
			err = r.begin(ctx, follow != nil)
		}
		if err != nil {
			return err
		}
		if request.Background {
			begun, err := exportOf(r.row)
			outcomes <- outcome{begun, err}
		}
		if err := r.finish(ctx, follow); err != nil || request.Background {
			return err
		}
		finished, err := s.withTables(ctx, r.row)
		outcomes <- outcome{finished, err}
		return nil
	}
	err = s.config.Runner.Go(func(ctx context.Context) { outcomes <- outcome{err: s.runAt(ctx, j.destination, work)} })
	if err != nil {
		return Export{}, err
	}
	select {
	case first := <-outcomes:
		return first.export, first.err
	case <-ctx.Done():
		return Export{}, ctx.Err()
	}
}

// runAt is hold for work that runs an export, in the background.
func (s *Service) runAt(ctx context.Context, destination string, work func(context.Context) error) error {
	return s.hold(ctx, destination, func(ctx context.Context) error {
		release, err := s.takeSlot(ctx)
		if err != nil {
			return err
		}
		defer release()
		return jobs.Recover(ctx, work)
	})
}

// prepare pins the job to a commit, after recording what engines have changed in its Hive tables.
func (s *Service) prepare(ctx context.Context, caller catalog.Caller, j job) (*run, error) {
	r := &run{Service: s, job: j, caller: caller}
	if err := r.pin(ctx); err != nil {
		return nil, err
	}
	var ids []string
	for _, entry := range r.tables {
		if entry.Format == catalog.Hive {
			ids = append(ids, entry.ID)
		}
	}
	if ids != nil {
		notes, err := s.config.Pending.Record(ctx, caller, j.revision, ids...)
		if err == nil {
			err = r.pin(ctx)
		}
		if err != nil {
			return nil, err
		}
		r.notes = append(r.notes, notes...)
		if err := s.config.Hive.CheckTagged(ctx, caller, j.revision, ids...); err != nil {
			return nil, err
		}
	}
	r.details = details{
		Settings: j.Settings, Author: caller.Author(), Notes: r.notes, Entries: symlink.Digest(encode(r.tables)),
		Progress: Progress{Stage: writing, TotalTables: int64(len(r.tables))},
	}
	registered, err := r.checkRegistrations(ctx)
	if err != nil {
		return nil, err
	}
	return r, r.findPredecessor(ctx, registered)
}

// findPredecessor is given the export that all tables are registered at, if there is one.
func (r *run) findPredecessor(ctx context.Context, registered int64) error {
	latest, err := r.db.Exports(ctx, r.destination, latestID, 1)
	if len(latest) == 0 || latest[0].State != postgres.ExportDone || r.registryKey() != "" && len(r.tables) > 0 && registered != latest[0].ID {
		return err
	}
	last, err := decode[details](latest[0].Details)
	if err != nil || !last.Settings.equal(r.Settings) {
		return err
	}
	r.predecessor, r.isUnchanged = latest[0].ID, last.Entries == r.details.Entries
	for i := 0; i < len(r.tables) && r.isUnchanged && r.isAutomatic; i++ {
		if r.tables[i].Format != catalog.Hive {
			continue
		}
		table, err := hivetable.Of(r.reader, r.tables[i])
		if err != nil {
			return err
		}
		for _, err := range table.SharedLocations(ctx) {
			r.isUnchanged = false // such files change while the entry does not
			return err
		}
	}
	return nil
}

// noteFollow tells one who exports by hand what that means for the destination's follow.
func (r *run) noteFollow(ctx context.Context, replaces bool) error {
	row, err := r.db.Follow(ctx, r.destination)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	f, err := decode[followed](row.Details)
	if replaces {
		r.details.Notes = append(r.details.Notes, fmt.Sprintf("This follow replaces that of %s to the same destination, whose exports stay.", f.Settings.Revision))
	} else if r.registryKey() != "" && r.registryKey() == f.Settings.registryKey() {
		r.details.Notes = append(r.details.Notes, fmt.Sprintf(
			"%s is followed to the same destination, and its next commit switches its tables back. `tarn export unfollow` ends that.", f.Settings.Revision))
	}
	return err
}

func (r *run) pin(ctx context.Context) (err error) {
	if r.reader, err = r.config.Catalog.Read(ctx, r.caller, r.revision); err != nil {
		return err
	}
	r.reader.Ref = nil // what is exported is a commit, on which engines may clean nothing up
	r.chosen, err = r.choose(ctx, r.reader)
	return err
}

// begin records the run.
func (r *run) begin(ctx context.Context, followed bool) (err error) {
	commit := r.reader.Commit.ID
	r.row = postgres.Export{Destination: r.destination, Registry: r.registryKey(), Commit: commit[:], Followed: followed, Details: encode(r.details)}
	if r.Kind == Symlink {
		// Files are never overwritten, and a commit can be exported twice, in two ways or by two catalogs.
		r.row.Directory = commit.Short() + "-" + strings.ToLower(rand.Text()[:8])
	}
	if r.row, err = r.db.AddExport(ctx, r.row); err != nil {
		return err
	}
	// A collection has either seen the row, or let the commit expire by now.
	if err := r.config.Catalog.CheckUnexpired(ctx, commit); err != nil {
		return errors.Join(err, r.db.DeleteExport(ctx, r.row.ID))
	}
	return nil
}
