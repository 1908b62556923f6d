package gc

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/fileset"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// A collection stops for a confirmation if its grace or main's retention is shorter than this, or if what it newly
// finds is over half of the files or of the bytes, and not next to nothing.
const (
	leastSafeGrace = time.Hour
	fewFiles       = 100
	fewBytes       = 100 << 20
)

// run is one collection or erasure.
type run struct {
	caller catalog.Caller
	*Service
	progress
	id                 int64
	isDry, isConfirmed bool
	policy             policy
	grace              time.Duration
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
	// named holds the files that only expiring or erased versions name.
	named fileset.Locations
	owners
	// dirs are the working directories in use, and abandoned those of deleted branches and expired commits.
	dirs, abandoned []postgres.Directory
	// inUse has the paths of dirs.
	inUse fileset.Locations
	// sharesWarehouse means that another catalog has come to it.
	sharesWarehouse bool
	// found is the garbage that no earlier collection knew, and due counts that whose grace is over.
	found client.Amount
	due   int64
	// emptied has the folders in which the scan found no file.
	emptied []postgres.Folder
}

func (s *Service) newRun(ctx context.Context, caller catalog.Caller, report Report) (_ *run, err error) {
	options := report.Options
	report.Author = caller.Author()
	r := &run{
		Service: s, caller: caller.Incidental(), isDry: options.DryRun, isConfirmed: options.IsConfirmed,
		progress: progress{report: report, byTable: map[string]client.Garbage{}}, grace: s.config.Grace,
		history: s.newHistory(), walker: walker{formats: s.config.Formats},
		unexpired: map[versioning.CommitID]bool{}, trimmed: map[string]format.Expired{},
	}
	r.unretained = &walker{formats: s.config.Formats, after: &r.walker}
	r.policy, err = s.Retentions(ctx)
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
	if r.grace < leastSafeGrace && r.report.Options.GraceSeconds != nil && !r.isDry && !r.isConfirmed {
		return fmt.Errorf("a grace period under an hour can delete the files of a write that is in progress, so %w",
			errUnconfirmed)
	}
	if r.policy.of(versioning.DefaultBranch) < leastSafeGrace && !r.isDry && !r.isConfirmed {
		return fmt.Errorf("a retention under an hour gives up main's history for good, so %w", errUnconfirmed)
	}
	return inOrder(ctx,
		r.stage("checking the warehouse", r.claimWarehouse),
		r.stage("expiring snapshots", r.expireSnapshots),
		r.stage("reading the history", r.readState),
		r.stage("reading what is retained", r.markRetained),
		r.stage("looking for lost files", r.reportLateWrites),
		r.stage("reading what expires", r.walkExpiring),
		r.stage("listing files", func(ctx context.Context) error { return r.scan(ctx, nil) }),
		r.stage("deleting", r.deleteGarbage))
}

// stage gives a step a name in the report.
func (r *run) stage(name string, step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		r.edit(func(report *Report) { report.Stage = name })
		return step(ctx)
	}
}

func (r *run) deleteGarbage(ctx context.Context) error {
	listed := r.snapshot().Listed
	if r.found.Files > max(fewFiles, listed.Files/2) || r.found.Bytes > max(fewBytes, listed.Bytes/2) {
		share := fmt.Sprintf("it would give up %d of %d files, with %d of %d bytes",
			r.found.Files, listed.Files, r.found.Bytes, listed.Bytes)
		if r.isDry {
			r.note("That takes --yes, as %s.", share)
		} else if !r.isConfirmed {
			return fmt.Errorf("%s, so %w", share, errUnconfirmed)
		}
	}
	if r.isDry {
		return nil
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
		r.stage("pruning the database", r.prune))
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
