package gc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/versioning"
)

// Here is when a collection waits for --yes. Nobody watches a scheduled one, so it must not stop for what the
// retention has promised, however much that is: a day of small files is most of a table once they are compacted.

const (
	confirmCommand  = "tarn gc --yes"
	takeOverCommand = "tarn gc --take-over"

	unclaimedReason = "this database was upgraded from a release that left no marker in the warehouse. " +
		"If it is a copy, its collections would delete files that the original needs. " +
		"Nobody has confirmed yet that no other database uses the warehouse"

	leastSafeGrace = time.Hour
	// Up to so many files, bytes, commits or snapshots are too little to ask about.
	fewFiles    = 100
	fewBytes    = 100 << 20
	fewVersions = 100
	// newCatalogAge is how long a catalog can go without its first collection, and still have grown up with them.
	newCatalogAge = 7 * day
	// longPause is how overdue a collection can be, and still be routine.
	longPause = DefaultKeep
)

// precedent is what earlier collections allow this one.
type precedent struct {
	// isFirst means that the catalog has a past in which more was kept, and its users may count on that.
	isFirst bool
	// isRoutine means that the run is scheduled, and keeps no less than the last one that finished.
	isRoutine bool
	// lastGrace is that of the last one that finished, if it was given its own.
	lastGrace time.Duration
	// overdue is how much later than the schedule says this one follows that. The clock may have jumped by so much.
	overdue time.Duration
}

func (r *run) findPrecedent(ctx context.Context) (found precedent, _ error) {
	for last, err := range r.pastCollections(ctx) {
		if err != nil {
			return found, err
		}
		if last.State == Done {
			return r.precedentOf(last), nil
		}
	}
	age, err := r.catalogAge(ctx)
	found.isFirst = age > newCatalogAge
	found.isRoutine = r.isScheduled && !found.isFirst && r.policy.of(versioning.DefaultBranch) >= leastSafeGrace
	return found, err
}

func (r *run) precedentOf(last Report) (found precedent) {
	if grace := last.Options.GraceSeconds; grace != nil {
		found.lastGrace = time.Duration(*grace) * time.Second
	}
	if r.isScheduled {
		found.overdue = r.now.Sub(last.StartedAt) - cmp.Or(r.config.Every, day)
	}
	keep := last.Options.KeepSeconds
	switch {
	case found.overdue > longPause:
		found.isFirst = true
	case r.isScheduled && keep != nil && *keep > r.policy.byPattern()[everyRef]:
		found.isFirst = true
	case last.Retentions == nil: // it is from when collections had to be asked for, and may have been the only one
		found.isFirst = r.now.Sub(last.StartedAt) > DefaultKeep
	default:
		found.isRoutine = r.isScheduled && !r.policy.keepsLessThan(policyOf(last.Retentions))
	}
	return found
}

func (p policy) keepsLessThan(other policy) bool {
	return slices.ContainsFunc(slices.Concat(p, other), func(r Retention) bool {
		return p.of(r.Refs) < other.of(r.Refs)
	})
}

func (p policy) byPattern() map[string]int64 {
	seconds := map[string]int64{}
	for _, r := range p {
		seconds[r.Refs] = r.Seconds
	}
	return seconds
}

func policyOf(byPattern map[string]int64) (p policy) {
	for refs, seconds := range byPattern {
		p = append(p, Retention{Refs: refs, Seconds: seconds})
	}
	return p
}

// checkSettings comes before a run changes anything.
func (r *run) checkSettings(ctx context.Context) (err error) {
	r.precedent, err = r.findPrecedent(ctx)
	switch {
	case err != nil || r.isDry || r.isConfirmed:
		return err
	case r.grace < leastSafeGrace && r.report.Options.GraceSeconds != nil:
		return fmt.Errorf("a grace period under an hour can delete the files of a write that is in progress, so %w",
			errUnconfirmed)
	case r.isScheduled && r.grace < r.lastGrace:
		return fmt.Errorf("the last collection had a grace period of %s, and the server's --gc-grace is only %s, so %w",
			r.lastGrace, r.grace, errUnconfirmed)
	case r.policy.of(versioning.DefaultBranch) < leastSafeGrace && !r.isRoutine:
		return fmt.Errorf("a retention under an hour gives up main's history for good, so %w", errUnconfirmed)
	}
	return nil
}

// discountPause keeps the time by which a run is overdue from counting as grace, since no write could use the time
// that a clock has skipped. What this run spares, the next one deletes.
func (r *run) discountPause(context.Context) error {
	if r.overdue > leastSafeGrace {
		r.grace += r.overdue
	}
	return nil
}

// previewFirst makes a dry run before a first collection, which otherwise would expire snapshots before it knew how
// much is at stake, or whether the tables are another database's.
func (r *run) previewFirst(ctx context.Context) error {
	asksFirst := r.isFirst && !r.isConfirmed
	if !asksFirst && r.claim.IsConfirmed {
		return nil
	}
	r.edit(func(report *Report) { report.Stage = "previewing a first collection" })
	options := r.report.Options
	options.DryRun = true
	preview, err := r.newRun(ctx, r.caller, Report{Options: options, IsScheduled: r.isScheduled})
	if err != nil {
		return err
	}
	preview.id, preview.now, preview.wallClock, preview.sharesWarehouse = r.id, r.now, r.wallClock, r.sharesWarehouse
	preview.precedent, preview.claim = r.precedent, r.claim
	if err := preview.findGarbage(ctx); err != nil {
		return err
	}
	var reasons []string
	if !r.claim.IsConfirmed && r.isScheduled && !r.config.IsEveryGiven {
		reasons = append(reasons, unclaimedReason)
	}
	if reason := preview.whyFirstWaits(); asksFirst && reason != "" {
		reasons = append(reasons, reason)
	}
	if len(reasons) == 0 {
		return nil
	}
	// What history takes, and what is lost already, helps to decide.
	foreseen := preview.snapshot()
	r.edit(func(report *Report) { report.Notes, report.FoundDamage = foreseen.Notes, foreseen.FoundDamage })
	if err := preview.storeUsage(ctx); err != nil {
		return err
	}
	return fmt.Errorf("%s, so %w", strings.Join(reasons, ". Also, "), errUnconfirmed)
}

// whyFirstWaits is empty if there is little garbage, and either nothing would expire or the history is small.
func (r *run) whyFirstWaits() string {
	report := r.snapshot()
	history := r.usage.historyBytes()
	isLarge := max(len(r.unexpired), report.ExpiredSnapshots) > fewVersions || history+r.found.Bytes > fewBytes
	losesHistory := isLarge && report.ExpiredCommits+report.ExpiredSnapshots > 0
	if !losesHistory && r.found.Files <= fewFiles && r.found.Bytes <= fewBytes {
		return ""
	}
	which := "the first collection with this retention"
	if r.overdue > longPause {
		which = fmt.Sprintf("by the server's clock, which says %s, this collection is %s overdue. It",
			r.now.Format(time.DateOnly), words.Count(int(r.overdue/day), "day"))
	}
	return fmt.Sprintf("%s would expire %s and %s, and give up %s of garbage now and up to %s of history later",
		which, words.Count(report.ExpiredCommits, "commit"), words.Count(report.ExpiredSnapshots, "snapshot"),
		words.Size(r.found.Bytes), words.Size(history))
}

// isMost reports whether some garbage is over half of the files or of the bytes, and not next to nothing.
func (r *run) isMost(garbage client.Amount) bool {
	listed := r.snapshot().Listed
	return garbage.Files > max(fewFiles, listed.Files/2) || garbage.Bytes > max(fewBytes, listed.Bytes/2)
}

// checkShare comes before any commit expires, and before the grace of what the run has found begins.
func (r *run) checkShare(ctx context.Context) error {
	if r.isDry && r.isFirst && r.whyFirstWaits() != "" {
		r.note("That takes --yes, as %s.", r.whyFirstWaits())
		return nil
	}
	if !r.isMost(r.found) {
		return nil
	}
	listed := r.snapshot().Listed
	share := fmt.Sprintf("it would give up %d of %d files, with %d of %d bytes",
		r.found.Files, listed.Files, r.found.Bytes, listed.Bytes)
	switch {
	case r.isDry:
		r.note("That takes --yes, as %s.", share)
	case r.isRoutine && r.isMost(r.orphans):
		return r.spareOrphans(ctx)
	case !r.isRoutine && !r.isConfirmed:
		return fmt.Errorf("%s, so %w", share, errUnconfirmed)
	}
	return nil
}

// spareOrphans lists the files again, and this time takes no new orphan for garbage. So those wait for a confirmation,
// and the rest of the upkeep does not.
func (r *run) spareOrphans(ctx context.Context) error {
	r.note("No commit names %s with %s, which is over half of what was listed. They stay until `%s`. "+
		"A write that has failed, or is still running, leaves such files.",
		words.Count(r.orphans.Files, "file"), words.Size(r.orphans.Bytes), confirmCommand)
	r.edit(func(report *Report) {
		report.WaitsFor = confirmCommand
		report.Listed, report.Deleted, report.Waiting = client.Amount{}, client.Amount{}, client.Amount{}
		clear(r.byTable)
	})
	r.sparesOrphans, r.due, r.emptied = true, 0, nil
	return r.scan(ctx, nil)
}
