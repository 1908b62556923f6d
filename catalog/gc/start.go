package gc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const (
	collectorKey = "gc"
	heartbeat    = time.Second
	keptReports  = 1000
	// retryAfter is when a scheduled collection that failed is tried again, unless the next is due earlier.
	retryAfter = time.Hour
)

// errUnconfirmed ends a collection as Stopped.
var errUnconfirmed = errors.New("no file was deleted and no commit expired. If that is intended, run it again with --yes")

// Start starts a collection, which goes on whatever becomes of ctx. It refuses while another is under way.
// The channel gets the final report.
func (s *Service) Start(ctx context.Context, caller catalog.Caller, options Options) (Report, <-chan Report, error) {
	if err := caller.RequireAdmin("collect garbage"); err != nil {
		return Report{}, nil, err
	}
	return s.start(ctx, caller, Report{Options: options}, (*run).collect, nil)
}

// start runs work under the collector's lease, if isDue, which may be nil, still holds then.
func (s *Service) start(ctx context.Context, caller catalog.Caller, report Report, work func(*run, context.Context) error, isDue func() bool) (Report, <-chan Report, error) {
	r, err := s.newRun(ctx, caller, report)
	if err != nil {
		return Report{}, nil, err
	}
	turn, err := s.takeTurn(ctx)
	if err != nil {
		return Report{}, nil, err
	}
	started, finished := make(chan error, 1), make(chan Report, 1)
	s.work.Go(func() {
		_ = turn.Run(s.life, func(ctx context.Context, _ postgres.LockID) error { // the report has the outcome
			err := errors.New("it is no longer due")
			if isDue == nil || isDue() {
				err = r.open(ctx)
			}
			if started <- err; err == nil {
				r.execute(ctx, work)
			}
			return nil
		})
		finished <- r.snapshot()
	})
	if err := <-started; err != nil {
		return Report{}, nil, err
	}
	return r.snapshot(), finished, nil
}

// takeTurn waits out the lease of a server that has died, but not a collection that is alive.
func (s *Service) takeTurn(ctx context.Context) (*lease.Lease, error) {
	waiting, cancel := context.WithTimeout(ctx, lease.Time+5*heartbeat)
	defer cancel()
	busy := catalog.Errorf(catalog.Conflict, "another collection is under way: see `tarn gc --history`")
	for first := true; ; first = false {
		last, err := s.db.Collections(ctx, math.MaxInt64, 1)
		if err != nil {
			return nil, err
		} else if len(last) == 0 || last[0].State != Running || last[0].Silence > 3*heartbeat {
			break
		}
		if !first && last[0].Silence < heartbeat+heartbeat/2 {
			return nil, busy
		}
		time.Sleep(2 * heartbeat)
	}
	turn, err := s.leases.Take(waiting, collectorKey)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		err = busy
	}
	return turn, err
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
		r.edit(func(report *Report) { report.Manifests = r.walker.Manifests.Load() })
		return r.db.UpdateCollection(context.WithoutCancel(ctx), r.snapshot().row())
	}
	beating, stop := context.WithCancel(ctx)
	var heart sync.WaitGroup
	heart.Go(func() {
		for ticks := time.Tick(heartbeat); ; {
			select {
			case <-beating.Done():
				return
			case <-ticks:
				_ = save(beating) // the lease is what notices a lost database
			}
		}
	})
	err := func() (err error) {
		defer func() { // no door would recover here
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return work(r, ctx)
	}()
	stop()
	heart.Wait()
	r.edit(func(report *Report) { report.conclude(err, ctx.Err() != nil, r.store.Now()) })
	report := r.snapshot()
	if err := errors.Join(err, save(ctx)); err != nil {
		r.config.Logger.Warn("a collection did not finish", "id", report.ID, "state", report.State, "error", err)
	} else if report.FoundDamage {
		r.config.Logger.Warn("a collection found damaged tables", "id", report.ID, "notes", report.Notes)
	} else if !r.isDry {
		r.config.Logger.Info("collected garbage", "id", report.ID, "files", report.Deleted.Files, "bytes", report.Deleted.Bytes, "waiting_files", report.Waiting.Files)
	}
}

func (r *Report) conclude(err error, wasCut bool, now time.Time) {
	switch r.FinishedAt = now; {
	case err == nil:
		r.State, r.Stage = Done, ""
	case wasCut:
		r.State = Interrupted
	case errors.Is(err, errUnconfirmed) || errors.Is(err, errSharedWarehouse):
		r.State, r.Error = Stopped, err.Error()
	default:
		r.State, r.Error = Failed, fmt.Sprintf("%.4000s", err)
	}
}

// keepSchedule needs no state but the reports, so any server may start the next collection.
func (s *Service) keepSchedule() {
	ctx, caller := s.life, catalog.Server
	isDue := func() bool {
		reports, err := s.Reports(ctx, caller, math.MaxInt64, keptReports/10)
		i := slices.IndexFunc(reports, func(r Report) bool { return !r.Options.DryRun && r.Erases == "" })
		if err != nil || i < 0 {
			return err == nil
		}
		pause := map[string]time.Duration{Done: s.config.Every, Stopped: s.config.Every, Failed: min(s.config.Every, retryAfter)}
		return reports[i].State != Running && s.store.Now().Sub(reports[i].StartedAt) >= pause[reports[i].State]
	}
	for ticks := time.Tick(min(time.Minute, max(s.config.Every/10, time.Millisecond))); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if isDue() {
			if _, finished, err := s.start(ctx, caller, Report{}, (*run).collect, isDue); err == nil {
				<-finished
			}
		}
	}
}
