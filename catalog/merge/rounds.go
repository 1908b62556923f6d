package merge

import (
	"context"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/versioning"
)

// A round is a few attempts outside the branch's lock, and then one under it, for which every other writer of the
// branch waits. If that one outlasts its budget, it gives up the lock and the next round begins.
//
// The late attempt is not interrupted. It runs to its end beside the other writers, and only its commit is dropped.
// So no format's work is ever left half done, and code that does not watch its context cannot keep the lock.

// lockBudgets has one for each round. They grow, so that a merge into a busy table lands on a loaded server too.
var lockBudgets = []time.Duration{
	500 * time.Millisecond, 750 * time.Millisecond, time.Second,
	1500 * time.Millisecond, 2 * time.Second, 2 * time.Second,
}

// rounds carries out the attempts of one plan, one at a time.
type rounds struct {
	plan Plan
	// ctx is the change's own. That of an attempt under the lock ends with the lock, and not with the change.
	ctx    context.Context
	cancel context.CancelFunc
	spent  int
	// late gets the outcome of the attempt that has given up the lock, and is nil if there is none.
	late chan error
	// latest and previous show between them which tables keep changing.
	latest, previous *attempt
}

// newRounds must be followed by stop.
func newRounds(ctx context.Context, plan Plan) *rounds {
	ctx, cancel := context.WithCancel(ctx)
	return &rounds{plan: plan, ctx: ctx, cancel: cancel}
}

// stop returns once nothing uses the change's work.
func (r *rounds) stop() {
	r.cancel()
	_ = r.awaitLate() // the change has failed already
}

func (r *rounds) carryOut(ctx context.Context, a *attempt) error {
	if err := r.awaitLate(); err != nil {
		return err
	}
	if r.spent == len(lockBudgets) {
		return r.errKeepsChanging()
	}
	r.previous, r.latest = r.latest, a
	if !a.writer.HoldsBranch() {
		return r.plan.carryOut(ctx, a)
	}
	outcome := make(chan error, 1)
	go func() {
		outcome <- jobs.Recover(r.ctx, func(ctx context.Context) error { return r.plan.carryOut(ctx, a) })
	}()
	select {
	case err := <-outcome:
		return err
	case <-time.After(r.budget()):
		r.spent++
		r.late = outcome
		return versioning.ErrStartOver
	}
}

// budget is longer for the last round of a restore, which repairs a table and must not be kept out by its writers.
// Postgres ends a session that holds the lock for 30 seconds.
func (r *rounds) budget() time.Duration {
	if r.plan.IsRestore && r.spent == len(lockBudgets)-1 {
		return 25 * time.Second
	}
	return lockBudgets[r.spent]
}

// awaitLate returns the late attempt's error, which ends the change as any other attempt's would.
func (r *rounds) awaitLate() error {
	late := r.late
	if late == nil {
		return nil
	}
	r.late = nil
	return <-late
}

func (r *rounds) errKeepsChanging() error {
	branch := r.latest.branch
	reason := fmt.Sprintf("it keeps changing on %s, and catching up with it would hold up other writers for over %s",
		branch, lockBudgets[len(lockBudgets)-1])
	var conflicts Conflicts
	for _, it := range r.latest.items {
		entry := it.entry()
		if before := r.previous.itemOf[entry.Identity()]; before == nil || !before.Target.Equal(it.Target) {
			conflicts = append(conflicts, Conflict{
				Kind: entry.Kind, Name: entry.Name, Reason: reason, Hint: "Try again while its writers are paused.",
			})
		}
	}
	if len(conflicts) == 0 {
		return catalog.Errorf(catalog.Conflict, "%s keeps changing, as by other merges, faster than this change can "+
			"be worked out, so nothing was changed: try again when it is quiet", branch)
	}
	return catalog.Errorf(catalog.Conflict, "%w", conflicts)
}
