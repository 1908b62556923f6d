package gc

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/versioning"
)

// An erasure of rows has two halves. The first needs the filter, which is never stored, and changes nothing that a
// reader sees. It writes all versions again while writers go on, pauses those of the table, writes the versions that
// have come meanwhile, and switches all at once. The second half, in erasefinish.go, any server can take up.

type rowEraser struct {
	*Service
	caller catalog.Caller
	format.RowEraser
	scope *scope
	views *viewEraser
	// seen holds the commits whose versions are in the scope.
	seen map[versioning.CommitID]bool
	// others are the ids of namesakes whose files are not Tarn's.
	others []string
}

// EraseRows lists what holds the rows of a table that a filter chooses. If confirmed, it also removes them from every
// retained commit, and deletes the files that had them. One that was cut short can be run again.
func (s *Service) EraseRows(
	ctx context.Context, caller catalog.Caller, name catalog.Name, where string, isConfirmed bool,
) (erasure client.Erasure, err error) {
	if err := caller.RequireAdmin("erase rows"); err != nil {
		return erasure, err
	}
	table, err := s.tableOnAnyRef(ctx, name)
	if err != nil {
		return erasure, err
	}
	erasure.Table = table.Name.String()
	e := &rowEraser{Service: s, caller: caller, scope: s.newScope(table), seen: map[versioning.CommitID]bool{}}
	e.views = s.newViewEraser(e.scope)
	// The erasure goes on if the request ends.
	e.RowEraser, err = s.upkeepOf(table).NewRowEraser(context.WithoutCancel(ctx), table, where)
	if err != nil {
		return erasure, err
	}
	defer e.Close()
	plan := func(ctx context.Context) error { return e.plan(ctx, &erasure) }
	if !isConfirmed {
		err = plan(ctx)
		return erasure, err
	}
	var failure error
	_, finished, err := s.start(ctx, caller, Report{Erases: erasure.Table}, func(r *run, ctx context.Context) error {
		failure = inOrder(ctx,
			r.stage("checking the warehouse", r.claimWarehouse),
			r.stage("finding the rows", plan),
			r.stage("rewriting the table", e.switchVersions))
		if failure != nil {
			return withoutDetails(failure)
		}
		f := &finisher{run: r, tableID: sharedID(table), eraser: e.RowEraser}
		err := f.finish(ctx)
		failure = f.left.named(err)
		return err
	}, nil)
	if err != nil {
		return erasure, err
	}
	erasure.Collection = new((<-finished).Collection())
	return erasure, failure
}

// tableOnAnyRef returns the table with a name on main, or else on the oldest ref that has one.
func (s *Service) tableOnAnyRef(ctx context.Context, name catalog.Name) (*catalog.Entry, error) {
	refs, err := s.allRefs(ctx)
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		reader, err := s.config.Catalog.ReadCommit(ctx, ref.Head)
		if err != nil {
			return nil, err
		}
		entry, err := reader.Get(ctx, catalog.Table, name)
		if err == nil {
			return entry, s.checkOwn(entry)
		}
		if catalog.KindOf(err) != catalog.NoSuchTable {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w, on any branch or tag: if it was dropped, tag a commit that has it",
		catalog.ErrMissing(catalog.Table, name))
}

// withoutDetails is what the report and the log get, since a failure can quote the filter or a partition's folder.
func withoutDetails(failure error) error {
	if errors.Is(failure, errSharedWarehouse) {
		return failure
	}
	return fmt.Errorf("%s: only the one who asked was told why; run it again", catalog.KindOf(failure))
}

// catchUp surveys the versions in the commits that it has not seen yet.
func (e *rowEraser) catchUp(ctx context.Context) error {
	commits, err := e.unseenCommits(ctx, e.seen)
	if err != nil {
		return err
	}
	tables := len(e.scope.ids)
	if err := e.scope.add(ctx, e.caller, commits); err != nil {
		return err
	}
	if len(e.scope.ids) > tables && len(commits) < len(e.seen) { // a table that has just got the name has a past
		if err := e.scope.add(ctx, e.caller, slices.Collect(maps.Keys(e.seen))); err != nil {
			return err
		}
	}
	if err := e.leaveOutOthers(ctx); err != nil {
		return err
	}
	if err := e.views.add(ctx, commits); err != nil {
		return err
	}
	var versions []*catalog.Entry
	for _, location := range slices.Sorted(maps.Keys(e.scope.versions)) {
		version := e.scope.versions[location]
		if version.Kind == catalog.Table && e.upkeepOf(version) != nil && slices.Contains(e.ids(), sharedID(version)) {
			versions = append(versions, version)
		}
	}
	return e.Survey(ctx, versions)
}

// leaveOutOthers finds the namesakes that another catalog owns.
func (e *rowEraser) leaveOutOthers(ctx context.Context) error {
	changes, err := e.db.Ownerships(ctx)
	isOwned := map[string]bool{}
	for _, version := range e.scope.versions {
		isOwned[sharedID(version)] = isOwned[sharedID(version)] || !version.IsForeign
	}
	for _, change := range changes {
		isOwned[change.TableID] = change.IsOwned
	}
	for _, id := range e.scope.ids[1:] {
		if isOwn, isKnown := isOwned[id]; isKnown && !isOwn && !slices.Contains(e.others, id) {
			e.others = append(e.others, id)
		}
	}
	return err
}

// ids returns those of the tables that lose rows.
func (e *rowEraser) ids() []string {
	return slices.DeleteFunc(slices.Clone(e.scope.ids), func(id string) bool { return slices.Contains(e.others, id) })
}

func (e *rowEraser) rewriteAll(ctx context.Context) (format.RewrittenVersions, error) {
	if err := e.catchUp(ctx); err != nil {
		return format.RewrittenVersions{}, err
	}
	rewritten, err := e.Rewrite(ctx)
	if err == nil {
		err = e.views.rewrite(ctx, &rewritten)
	}
	return rewritten, err
}

func (e *rowEraser) record() erasureRecord {
	return erasureRecord{Table: e.scope.table.Name, IDs: e.ids(), Names: e.scope.names, Views: e.views.ids()}
}

func (e *rowEraser) switchVersions(ctx context.Context) error {
	if _, err := e.Rewrite(ctx); err != nil {
		return err
	}
	event := audit.Event(e.caller, "erase", "table "+e.scope.table.Name.String(), "some of its rows")
	return versionSwitch{e.Service, e, e.scope.table, event}.run(ctx)
}
