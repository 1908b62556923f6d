package gc

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/internal/audit"
	"github.com/tarn-catalog/tarn/versioning"
)

// historyViews empties the materialized views of a table whose history is erased. That is an erasure of rows from
// those views alone, so it is a run of its own, which any server can finish.
type historyViews struct {
	*viewEraser
	seen map[versioning.CommitID]bool
}

func (s *Service) newHistoryViews(of *scope) historyViews {
	return historyViews{s.newViewEraser(of), map[versioning.CommitID]bool{}}
}

func (v historyViews) catchUp(ctx context.Context) error {
	commits, err := v.unseenCommits(ctx, v.seen)
	if err != nil {
		return err
	}
	return v.add(ctx, commits)
}

func (v historyViews) rewriteAll(ctx context.Context) (rewritten format.RewrittenVersions, _ error) {
	if err := v.catchUp(ctx); err != nil {
		return rewritten, err
	}
	err := v.rewrite(ctx, &rewritten)
	return rewritten, err
}

func (v historyViews) record() erasureRecord {
	return erasureRecord{Table: v.scope.table.Name, Names: v.scope.names, Views: v.ids()}
}

// erase comes once no revision has the table's old rows, so that no refresh can bring them back.
func (v historyViews) erase(ctx context.Context, caller catalog.Caller) error {
	if err := v.catchUp(ctx); err != nil || len(v.dependents) == 0 {
		return v.explain(err)
	}
	table := v.scope.table
	event := audit.Event(caller, "erase", "table "+table.Name.String(), "the rows of its materialized views")
	report := Report{Erases: table.Name.String()}
	var failure error
	_, finished, err := v.start(ctx, caller, report, func(r *run, ctx context.Context) error {
		f := &finisher{run: r, tableID: sharedID(table)}
		err := inOrder(ctx,
			r.stage("checking the warehouse", r.claimWarehouse),
			r.stage("emptying materialized views", versionSwitch{v.Service, v, table, event}.run),
			f.finish)
		failure = f.left.named(err)
		return err
	}, nil)
	if err != nil {
		return v.explain(err)
	}
	<-finished
	return v.explain(failure)
}

func (v historyViews) explain(failure error) error {
	if failure == nil {
		return nil
	}
	return fmt.Errorf("the old versions of %s are erased, but its materialized views may still have their rows, "+
		"so erase again: %w", v.scope.table.Name, failure)
}
