package gc

import (
	"context"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// run is one collection or erasure.
type run struct {
	caller catalog.Caller
	*Service
	progress
	id                 int64
	isDry, isConfirmed bool
	isScheduled        bool
	precedent
	pace   pace
	policy policy
	grace  time.Duration
	// now is the start on the catalog's clock, and wallClock on the one that dates files.
	now, wallClock time.Time

	// unexpired holds the commits that were so at the start, and expiring those of them that nothing retains.
	unexpired map[versioning.CommitID]bool
	expiring  []versioning.CommitID
	proposals []versioning.CommitID
	// trimmed holds, in a dry run, tables without the snapshots that would expire, by their metadata's location.
	trimmed map[string]format.Expired

	history *history
	// walker reads what is retained. It must not take for read what unretained has, which may yet be brought back.
	walker     walker
	unretained *walker
	// live holds the files that are retained, and guarded the folders in which nothing may be deleted.
	live, guarded fileset.Locations
	// pending holds the files that streams are yet to commit.
	pending fileset.Locations
	// named holds the files that only expiring or erased versions name.
	named fileset.Locations
	owners
	// dirs are the working directories in use, and abandoned those of deleted branches and expired commits.
	dirs, abandoned []postgres.Directory
	// hasLinked has the ids of the tables with a linked one among dirs.
	hasLinked map[string]bool
	// inUse has the paths of dirs.
	inUse fileset.Locations
	// sharesWarehouse means that another catalog has come to it.
	sharesWarehouse bool
	claim           postgres.WarehouseClaim
	// suspects are those that no earlier collection knew, by their folder.
	suspects map[string][]suspect
	// found is the garbage that no earlier collection knew, and due counts that whose grace is over.
	found client.Amount
	due   int64
	// orphans is the part of found that engines have written and no version names. sparesOrphans leaves those alone.
	orphans       client.Amount
	sparesOrphans bool
	// marked are the refs as they were when their files were marked.
	marked []versioning.Ref
	// usage is nil in an erasure.
	usage *usage
	// emptied has the folders in which the scan found no file.
	emptied []postgres.Folder
}

func (s *Service) newRun(ctx context.Context, caller catalog.Caller, report Report) (_ *run, err error) {
	options := report.Options
	report.Author = caller.Author()
	r := &run{
		Service: s, caller: caller.Incidental(), isDry: options.DryRun, isConfirmed: options.IsConfirmed,
		progress: progress{report: report, byTable: map[string]client.Garbage{}}, grace: s.config.Grace,
		history: s.newHistory(), walker: walker{formats: s.config.Formats, seen: newSeen()},
		unexpired: map[versioning.CommitID]bool{}, trimmed: map[string]format.Expired{},
		suspects: map[string][]suspect{},
	}
	r.isScheduled, r.pace = report.IsScheduled, fullPace
	if r.isScheduled {
		r.pace = scheduledPace()
	}
	r.history.atOnce, r.walker.isSerial = r.pace.versions, r.pace.isSerial
	r.unretained = &walker{formats: s.config.Formats, after: &r.walker, isSerial: r.pace.isSerial, seen: newSeen()}
	r.policy, err = s.Retentions(ctx)
	r.report.Retentions = r.policy.byPattern()
	if err == nil && options.GraceSeconds != nil {
		r.grace, err = parseSeconds("grace period", *options.GraceSeconds)
	}
	if err == nil && options.KeepSeconds != nil {
		_, err = parseSeconds("retention", *options.KeepSeconds)
		fallback := slices.IndexFunc(r.policy, func(r Retention) bool { return r.Refs == everyRef })
		r.policy[fallback].Seconds = *options.KeepSeconds
	}
	return r, err
}

func (r *run) collect(ctx context.Context) error {
	return inOrder(ctx,
		r.checkSettings,
		r.discountPause,
		r.stage("checking the warehouse", r.claimWarehouse),
		r.confirmClaim,
		r.findGarbage,
		r.stage("deleting", r.deleteGarbage))
}

// findGarbage expires snapshots, but no commit, and deletes no file.
func (r *run) findGarbage(ctx context.Context) error {
	r.usage = newUsage()
	return inOrder(ctx,
		r.stage("expiring snapshots", r.expireSnapshots),
		r.stage("reading the history", r.readState),
		r.stage("reading what is retained", r.markRetained),
		r.stage("looking for lost files", r.reportLateWrites),
		r.stage("reading what expires", r.walkExpiring),
		r.stage("listing files", func(ctx context.Context) error { return r.scan(ctx, nil) }),
		r.stage("looking for other catalogs' commits", r.checkForeignCommits),
		r.stage("measuring tables", r.measureTables))
}

// stage gives a step a name in the report.
func (r *run) stage(name string, step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		r.edit(func(report *Report) { report.Stage = name })
		return step(ctx)
	}
}

func (r *run) deleteGarbage(ctx context.Context) error {
	if err := r.checkShare(ctx); err != nil || r.isDry {
		return err
	}
	if err := r.db.ConfirmGarbage(ctx, r.id); err != nil {
		return err
	}
	// Or a ref made during a long scan would find its commit expired for a moment.
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if err := r.store.Expire(ctx, r.expiring); err != nil {
		return err
	}
	if err := r.sweep(ctx, true); err != nil {
		return err
	}
	return inOrder(ctx, r.stage("removing unused directories", r.removeLeftovers),
		r.stage("pruning the database", r.prune), r.finishUsage)
}

// prune deletes what Postgres has kept for expired commits.
func (r *run) prune(ctx context.Context) error {
	keys, err := r.loggedRefs(ctx)
	for i := 0; i < len(keys) && err == nil; i++ {
		for after := new(time.Time); after != nil && err == nil; {
			after, err = r.db.PruneRefLog(ctx, keys[i], *after, r.now.Add(-r.policy.of(keys[i])), rowsPerStatement)
		}
	}
	if err == nil {
		err = r.db.PruneChecks(ctx, r.wallClock.Add(-r.policy.longest()))
	}
	if err == nil {
		err = r.db.PruneWriteFolders(ctx)
	}
	if err != nil {
		return err
	}
	expiredBy := r.now.Add(-r.grace)
	if r.grace == 0 {
		expiredBy = r.store.Now()
	}
	pruned, err := r.store.Prune(ctx, expiredBy, func(ctx context.Context) (ids []versioning.CommitID, err error) {
		dirs, err := r.allDirectories(ctx)
		for _, dir := range dirs { // an update starts from where its directory stands
			if dir.CheckedOut != nil {
				ids = append(ids, versioning.CommitID(dir.CheckedOut))
			}
			if dir.Target != nil {
				ids = append(ids, versioning.CommitID(dir.Target))
			}
		}
		return ids, err
	})
	r.edit(func(report *Report) { report.PrunedNodes = pruned })
	return err
}

func (s *Service) loggedRefs(ctx context.Context) ([]string, error) {
	return allPages(ctx, "", s.db.LoggedRefs, func(key string) string { return key })
}

func (s *Service) allDirectories(ctx context.Context) ([]postgres.Directory, error) {
	return allPages(ctx, 0, s.db.AllDirectories, func(dir postgres.Directory) int64 { return dir.ID })
}
