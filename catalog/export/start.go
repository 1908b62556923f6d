package export

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// Export exports one commit. The export goes on if ctx ends.
func (s *Service) Export(ctx context.Context, caller catalog.Caller, request client.ExportRequest) (Export, error) {
	if err := caller.RequireAdmin(exporting); err != nil {
		return Export{}, err
	}
	j, err := s.check(ctx, request.ExportSettings)
	if err != nil {
		return Export{}, err
	}
	follow, err := s.newFollow(ctx, caller, j, request)
	if err != nil {
		return Export{}, err
	}
	caller = catalog.Unrestricted(caller.Author()) // the rest is Tarn's own work, which no exemption covers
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
	start := func(ctx context.Context) { outcomes <- outcome{err: s.runAt(ctx, j.destination, work)} }
	if err := s.config.Runner.Go(start); err != nil {
		return Export{}, err
	}
	select {
	case first := <-outcomes:
		return first.export, first.err
	case <-ctx.Done():
		return Export{}, ctx.Err()
	}
}

// prepare finds the job's commit and tables, after recording what engines have changed in those.
func (s *Service) prepare(ctx context.Context, caller catalog.Caller, j job) (*run, error) {
	r := &run{Service: s, job: j, caller: caller, asBefore: map[string]bool{}}
	if err := r.choose(ctx); err != nil {
		return nil, err
	}
	if err := r.recordPending(ctx); err != nil {
		return nil, err
	}
	for _, entry := range r.tables {
		if err := s.config.Pending.Directories.CheckTagged(ctx, j.revision, r.version(entry)); err != nil {
			return nil, err
		}
	}
	r.reader.Ref = nil // what is exported is a commit, on which engines may clean nothing up
	r.details.Settings, r.details.Author = j.Settings, caller.Author()
	r.details.Entries = format.Digest(encode(r.tables))
	r.details.Progress = client.ExportProgress{Stage: writing, TotalTables: int64(len(r.tables))}
	registered, err := r.checkRegistrations(ctx)
	if err != nil {
		return nil, err
	}
	return r, r.findPredecessor(ctx, registered)
}

func (r *run) recordPending(ctx context.Context) error {
	var ids []string
	for _, entry := range r.tables {
		if r.config.Formats.Of(entry).Facts().IsWrittenInPlace {
			ids = append(ids, entry.ID)
		}
	}
	if ids == nil {
		return nil
	}
	notes, err := r.config.Pending.Record(ctx, r.caller, r.revision, ids...)
	if err == nil {
		err = r.choose(ctx)
	}
	r.details.Notes = append(r.details.Notes, notes...)
	return err
}

// findPredecessor is given the export that all tables are registered at, if there is one.
func (r *run) findPredecessor(ctx context.Context, registered int64) error {
	latest, err := r.db.Exports(ctx, r.destination, latestID, 1)
	if len(latest) == 0 || latest[0].State != postgres.ExportDone {
		return err
	}
	if r.registryKey != "" && len(r.tables) > 0 && registered != latest[0].ID {
		return err
	}
	last, err := decode[details](latest[0].Details)
	if err != nil || !bytes.Equal(encode(last.Settings), encode(r.Settings)) {
		return err
	}
	r.predecessor, r.isUnchanged = latest[0].ID, last.Entries == r.details.Entries
	for i := 0; i < len(r.tables) && r.isUnchanged && r.isAutomatic; i++ {
		if !r.config.Formats.Of(r.tables[i]).Facts().IsWrittenInPlace {
			continue
		}
		shared, err := r.config.Pending.Directories.SharedTables(ctx, r.reader, r.tables[i].Name)
		if err != nil {
			return err
		}
		r.isUnchanged = len(shared) == 0
	}
	return nil
}

// noteFollow tells one who exports by hand what that means for the destination's follow.
func (r *run) noteFollow(ctx context.Context, replaces bool) error {
	row, err := r.db.Follow(ctx, r.destination)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	f, err := decode[followed](row.Details)
	if replaces {
		r.notef("This follow replaces that of %s to the same destination, whose exports stay.", f.Settings.Revision)
	} else if r.registryKey != "" && r.registryKey == registryKeyOf(f.Settings) {
		r.notef("%s is followed to the same destination, and its next commit switches its tables back. "+
			"`tarn export unfollow` ends that.", f.Settings.Revision)
	}
	return err
}

// begin records the run.
func (r *run) begin(ctx context.Context, followed bool) (err error) {
	commit := r.reader.Commit.ID
	r.row = postgres.Export{
		Destination: r.destination, Registry: r.registryKey, Commit: commit[:], Followed: followed,
		Details: encode(r.details),
	}
	if r.Kind == client.SymlinkExport {
		// Files are never overwritten, and a commit can be exported twice, in two ways or by two catalogs.
		r.row.Directory = commit.Short() + "-" + strings.ToLower(rand.Text()[:8])
	}
	r.writer = symlink.Writer{
		Storage: r.config.Files, Destination: r.destination, Directory: r.row.Directory, Materialize: r.Materialize,
	}
	r.row, err = r.db.AddExport(ctx, r.row)
	if err != nil {
		return err
	}
	// A collection has either seen the row, or let the commit expire by now.
	if err := r.config.Catalog.CheckUnexpired(ctx, commit); err != nil {
		return errors.Join(err, r.db.DeleteExport(ctx, r.row.ID))
	}
	return nil
}
