package gc

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"runtime"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// retryAfter is when a scheduled collection that failed is tried again, unless the next is due earlier.
	retryAfter = time.Hour
	// After so many interruptions in a row the next run waits too, as the runs may be what kills the server.
	interruptionsWithoutPause = 3
)

var errNotDue = errors.New("it is no longer due")

// pace is how much a run does at once.
type pace struct {
	versions, listings, deletes int
	// isSerial has each version's files read one after another.
	isSerial bool
}

var fullPace = pace{versions: 4, listings: 8, deletes: 16}

// scheduledPace leaves at least half of the cores to requests.
func scheduledPace() pace {
	workers := min(max(runtime.GOMAXPROCS(0)/2, 1), fullPace.versions)
	return pace{versions: workers, listings: workers, deletes: 4 * workers, isSerial: true}
}

// CollectIfDue is one round of the schedule, and returns when the collection that it starts has ended. What is due
// follows from the reports alone, so a restart delays nothing, and any server may start the next collection. A service
// without a schedule takes it to be daily.
func (s *Service) CollectIfDue(ctx context.Context) error {
	s.scheduling.Lock()
	defer s.scheduling.Unlock()
	if isDue, err := s.isCollectionDue(ctx); !isDue {
		return err
	}
	isStillDue := func() bool {
		isDue, _ := s.isCollectionDue(ctx) // the next round asks again
		return isDue
	}
	_, finished, err := s.start(ctx, catalog.Server, Report{IsScheduled: true}, (*run).collect, isStillDue)
	if errors.Is(err, errNotDue) || catalog.KindOf(err) == catalog.Conflict {
		return nil // another server has come first
	}
	if err == nil {
		<-finished // a run logs its own failure
	}
	return err
}

func (s *Service) isCollectionDue(ctx context.Context) (bool, error) {
	every := cmp.Or(s.config.Every, day)
	interruptions := 0
	var newest Report
	for report, err := range s.pastCollections(ctx) {
		if err != nil {
			return false, err
		}
		if report.State == Stopped && !report.IsScheduled {
			continue
		}
		if newest.ID == 0 {
			newest = report
		}
		passed := s.timeSince(newest)
		switch {
		case report.State == Interrupted:
			interruptions++
			if interruptions == interruptionsWithoutPause {
				return passed >= min(every, retryAfter), nil
			}
		case interruptions > 0:
			return true, nil
		case report.State == Running:
			return false, nil
		case report.State == Failed:
			return passed >= min(every, retryAfter), nil
		default:
			return passed >= every, nil
		}
	}
	age, err := s.catalogAge(ctx)
	return err == nil && (interruptions > 0 || age >= every), err
}

// timeSince goes by the database's clock if a run seems to lie in the future, so that a clock which was wrong once
// does not end the schedule.
func (s *Service) timeSince(report Report) time.Duration {
	if passed := s.store.Now().Sub(report.StartedAt); passed >= 0 {
		return passed
	}
	return report.sinceStored.Abs()
}

func (s *Service) catalogAge(ctx context.Context) (time.Duration, error) {
	main, err := s.store.Ref(ctx, versioning.DefaultBranch)
	return s.store.Now().Sub(main.CreatedAt), err
}

// pastCollections yields the reports, newest first, but for those of dry runs and erasures.
func (s *Service) pastCollections(ctx context.Context) iter.Seq2[Report, error] {
	const pageSize = 5 // most callers need only the first
	return func(yield func(Report, error) bool) {
		for below := int64(math.MaxInt64); ; {
			page, err := s.Reports(ctx, catalog.Server, below, pageSize)
			if err != nil {
				yield(Report{}, err)
				return
			}
			for _, report := range page {
				if !report.Options.DryRun && report.Erases == "" && !yield(report, nil) {
					return
				}
				below = report.ID
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// Waiting returns the scheduled collection that waits for an admin, or nil. It returns nil to anyone but an admin, and
// on a server without a schedule.
func (s *Service) Waiting(ctx context.Context, caller catalog.Caller) (*Report, error) {
	if !caller.IsAdmin() || s.config.Every == 0 {
		return nil, nil
	}
	for report, err := range s.pastCollections(ctx) {
		switch {
		case err != nil:
			return nil, err
		case report.IsScheduled && report.WaitsFor != "":
			return &report, nil
		case report.State == Done:
			return nil, nil
		}
	}
	return nil, nil
}
