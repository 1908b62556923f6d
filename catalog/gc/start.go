package gc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	collectorKey = "gc"
	heartbeat    = time.Second
	keptReports  = 1000
)

// errUnconfirmed ends a collection as Stopped.
var errUnconfirmed = errors.New("no file was deleted and no commit expired. " +
	"If that is intended, run it again with --yes")

// Collect runs a collection, which goes on whatever becomes of ctx. It refuses while another is under way. In the
// background, it returns the first report.
func (s *Service) Collect(ctx context.Context, caller catalog.Caller, request client.CollectRequest) (Report, error) {
	if err := caller.RequireAdmin("collect garbage"); err != nil {
		return Report{}, err
	}
	options := Options{
		DryRun: request.DryRun, KeepSeconds: request.KeepSeconds, GraceSeconds: request.GraceSeconds,
		IsConfirmed: request.Confirm, TakeOver: request.TakeOver,
	}
	first, finished, err := s.start(ctx, caller, Report{Options: options}, (*run).collect, nil)
	if err != nil || request.Background {
		return first, err
	}
	select {
	case last := <-finished:
		return last, nil
	case <-ctx.Done():
		return first, ctx.Err()
	}
}

// start runs work under the collector's lease, if isDue, which may be nil, still holds then. The channel gets
// the final report.
func (s *Service) start(
	ctx context.Context, caller catalog.Caller, report Report, work func(*run, context.Context) error,
	isDue func() bool,
) (Report, <-chan Report, error) {
	r, err := s.newRun(ctx, caller, report)
	if err != nil {
		return Report{}, nil, err
	}
	held, err := s.takeLease(ctx)
	if err != nil {
		return Report{}, nil, err
	}
	started, finished := make(chan error, 1), make(chan Report, 1)
	open := func(ctx context.Context) error {
		if isDue != nil && !isDue() {
			return errNotDue
		}
		return r.open(ctx)
	}
	err = s.config.Runner.Go(func(ctx context.Context) {
		defer func() { finished <- r.snapshot() }()
		_ = held.Run(ctx, func(ctx context.Context, _ postgres.LockID) error { // the report has the outcome
			err := jobs.Recover(ctx, open)
			started <- err
			if err == nil {
				r.execute(ctx, work)
			}
			return nil
		})
	})
	if err != nil {
		held.Release()
		return Report{}, nil, err
	}
	if err := <-started; err != nil {
		return Report{}, nil, err
	}
	return r.snapshot(), finished, nil
}

// takeLease waits out the lease of a server that has died, but not a collection that is alive.
func (s *Service) takeLease(ctx context.Context) (*lease.Lease, error) {
	waiting, cancel := context.WithTimeout(ctx, lease.Time+5*heartbeat)
	defer cancel()
	busy := catalog.Errorf(catalog.Conflict, "another collection is under way: see `tarn gc --history`")
	for first := true; ; first = false {
		last, err := s.db.Collections(ctx, math.MaxInt64, 1)
		if err != nil {
			return nil, err
		}
		if len(last) == 0 || last[0].State != Running || last[0].SinceAlive > 3*heartbeat {
			break
		}
		if !first && last[0].SinceAlive < heartbeat+heartbeat/2 {
			return nil, busy
		}
		time.Sleep(2 * heartbeat)
	}
	held, err := s.config.Leases.Take(waiting, collectorKey)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		err = busy
	}
	return held, err
}

// open gives the run its times and its row. Whatever row still says that it runs is of a server that died.
func (r *run) open(ctx context.Context) error {
	last, err := r.db.Collections(ctx, math.MaxInt64, 1)
	if len(last) == 1 && last[0].State == Running {
		last[0].State = Interrupted
		err = r.db.UpdateCollection(ctx, last[0])
	}
	if err != nil {
		return err
	}
	r.now, r.wallClock = r.store.Now(), time.Now()
	r.report.State, r.report.StartedAt = Running, r.now
	r.id, err = r.db.AddCollection(ctx, r.report.row(), keptReports)
	r.report.ID = r.id
	return err
}

func (r *run) execute(ctx context.Context, work func(*run, context.Context) error) {
	save := func(ctx context.Context) error {
		r.edit(func(report *Report) { report.Manifests = r.walker.manifests.Load() })
		return r.db.UpdateCollection(context.WithoutCancel(ctx), r.snapshot().row())
	}
	stop := jobs.Heartbeat(ctx, heartbeat, func(ctx context.Context) {
		_ = save(ctx) // the lease is what notices a lost database
	})
	err := jobs.Recover(ctx, func(ctx context.Context) error { return work(r, ctx) })
	stop()
	r.edit(func(report *Report) { report.conclude(err, ctx.Err() != nil, r.store.Now()) })
	report := r.snapshot()
	if err := errors.Join(err, save(ctx)); err != nil {
		r.config.Logger.Warn("a collection did not finish", "id", report.ID, "state", report.State, "error", err)
	} else if report.FoundDamage {
		r.config.Logger.Warn("a collection found damaged tables", "id", report.ID, "notes", report.Notes)
	} else if !r.isDry {
		r.config.Logger.Info("collected garbage", "id", report.ID, "files", report.Deleted.Files,
			"bytes", report.Deleted.Bytes, "waiting_files", report.Waiting.Files)
	}
}

func (r *Report) conclude(err error, wasCut bool, now time.Time) {
	r.FinishedAt = now
	switch {
	case err == nil:
		r.State, r.Stage = Done, ""
	case wasCut:
		r.State = Interrupted
	case errors.Is(err, errUnconfirmed):
		r.State, r.Error, r.WaitsFor = Stopped, err.Error(), confirmCommand
	case errors.Is(err, errSharedWarehouse):
		r.State, r.Error, r.WaitsFor = Stopped, err.Error(), takeOverCommand
	default:
		r.State, r.Error = Failed, fmt.Sprintf("%.4000s", err)
	}
}
