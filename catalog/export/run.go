package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/export/internal/registry"
	"github.com/tarn-catalog/tarn/catalog/export/internal/symlink"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// The stages of an export. No table is switched before all are written.
const (
	writing     = "writing"
	registering = "registering"
)

const (
	parallelTables = 4
	refusalsShown  = 20
)

var errCancelled = catalog.Errorf(catalog.Conflict, "the export was deleted while it ran")

// run is one export, on the server that holds its destination.
type run struct {
	caller catalog.Caller
	*Service
	job
	reader *catalog.Reader
	// tables is what the selection comes to there.
	tables []*catalog.Entry
	// predecessor is the destination's last export if that succeeded with the same settings, and else 0.
	predecessor int64
	isUnchanged bool
	// registry is nil if there is none.
	registry *registry.Registry

	tablesDone atomic.Int64
	writer     symlink.Writer
	// mu guards what follows.
	mu      sync.Mutex
	row     postgres.Export
	details details
	// asBefore holds the ids of the tables that are exactly as the predecessor has them.
	asBefore map[string]bool
}

func (r *run) version(entry *catalog.Entry) format.Version {
	return format.Version{Reader: r.reader, Entry: entry}
}

func (r *run) notef(template string, args ...any) {
	r.details.Notes = append(r.details.Notes, fmt.Sprintf(template, args...))
}

// finish does the export, records how it has ended, and removes what is no longer needed.
func (r *run) finish(ctx context.Context, follow *followed) error {
	failure := r.exportAndReport(ctx)
	if follow != nil && failure == nil {
		follow.LastCommit, follow.LastExport = r.reader.Commit.ID.String(), r.row.ID
		follow.FirstExport = cmp.Or(follow.FirstExport, r.row.ID)
		failure = follow.save(ctx, r.db, r.destination)
	}
	_, err := r.save(context.WithoutCancel(ctx), func() {
		r.row.State = postgres.ExportDone
		if failure != nil {
			r.row.State = postgres.ExportFailed
			r.details.ErrorKind, r.details.Error = catalog.KindOf(failure), failure.Error()
		}
	})
	if err == nil && ctx.Err() == nil {
		if err := r.tidy(ctx, r.destination, follow); err != nil {
			r.config.Logger.Warn("old exports are not yet removed", "destination", r.destination, "error", err)
		}
	}
	return cmp.Or(failure, err)
}

func (r *run) export(ctx context.Context) (err error) {
	if r.registryKey != "" {
		r.registry, err = openRegistry(ctx, r.registryKey)
		if err != nil {
			return err
		}
		defer r.registry.Close()
	}
	if err := r.writeAll(ctx); err != nil {
		return err
	}
	if _, err := r.save(ctx, func() { r.row.Complete = true }); err != nil || r.registry == nil {
		return err
	}
	r.tablesDone.Store(0)
	r.writer.Manifests.Store(0)
	if _, err := r.save(ctx, func() { r.details.Progress.Stage = registering }); err != nil {
		return err
	}
	if err := r.registerAll(ctx); err != nil {
		return fmt.Errorf("not all tables were switched; export again to finish: %w", err)
	}
	return nil
}

// save stores the run after a change, and reports whether it has been asked to stop.
func (r *run) save(ctx context.Context, change func()) (cancelled bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	p := &r.details.Progress
	p.Tables, p.Partitions = r.tablesDone.Load(), r.writer.Manifests.Load()
	p.InspectedFiles, p.RewrittenFiles = r.writer.Inspected.Load(), r.writer.Rewritten.Load()
	r.row.Details = encode(r.details)
	row, err := r.db.UpdateExport(ctx, r.row)
	if errors.Is(err, postgres.ErrNotFound) {
		return true, errInterrupted
	}
	r.row.AliveAt = row.AliveAt
	return row.Cancelled, err
}

// exportAndReport stores the progress of the export while it runs, and stops it if it is deleted.
func (r *run) exportAndReport(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := jobs.Heartbeat(ctx, r.config.Poll, func(ctx context.Context) {
		// A database that is away for long ends the lease. A cancelled statement could still land later.
		if cancelled, _ := r.save(context.WithoutCancel(ctx), func() {}); cancelled {
			cancel(errCancelled)
		}
	})
	defer stop()
	err := r.export(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// eachEntry visits the tables side by side. It goes on past refusals, so as to report them all, and tells
// visit whether there has been one.
func (r *run) eachEntry(ctx context.Context, visit func(context.Context, *catalog.Entry, bool) error) error {
	refusals := make([]error, len(r.tables))
	var isRefused atomic.Bool
	err := parallel.For(ctx, parallelTables, len(r.tables), func(ctx context.Context, i int) error {
		err := visit(ctx, r.tables[i], isRefused.Load())
		r.tablesDone.Add(1)
		if err == nil {
			return nil
		}
		err = fmt.Errorf("%s: %w", r.tables[i].Name, err)
		if !catalog.KindOf(err).IsRefusal() {
			return err
		}
		refusals[i] = err
		isRefused.Store(true)
		return nil
	})
	if err != nil {
		return err
	}
	return joinRefusals(slices.DeleteFunc(refusals, func(err error) bool { return err == nil }))
}

func joinRefusals(refusals []error) error {
	switch len(refusals) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("cannot export %w", refusals[0])
	}
	lines := []string{fmt.Sprintf("cannot export %d tables:", len(refusals))}
	for _, refusal := range refusals[:min(len(refusals), refusalsShown)] {
		lines = append(lines, refusal.Error())
	}
	if more := len(refusals) - refusalsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return catalog.Errorf(catalog.KindOf(refusals[0]), "%s", strings.Join(lines, "\n"))
}
