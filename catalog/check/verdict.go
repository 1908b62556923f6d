package check

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/versioning"
)

// maxAsked is how often one change is put to outside systems.
const maxAsked = 3

// verdict is what outside systems said of a proposed commit. It holds on a later head if the tables that they
// looked at have only taken direct appends since: those could as well have come after the merge.
type verdict struct {
	results []catalog.CheckResult
	// head is the newest on which it is known to hold.
	head    *catalog.Reader
	watched map[string]catalog.Name
}

func (r *runner) checkOutside(ctx context.Context, tables []*changedTable) error {
	watched := map[string]catalog.Name{}
	for _, t := range tables {
		for _, c := range t.checks {
			if c.Kind.AsksOutside() {
				for _, name := range append(c.Query.Tables(), t.name) {
					watched[name.Key()] = name
				}
			}
		}
	}
	if len(watched) == 0 {
		return nil
	}
	for _, name := range watched {
		// Reading it makes the commit run again if it changes.
		if _, err := r.writer.Find(ctx, name); err != nil {
			return err
		}
	}
	holds, err := r.holds(ctx, r.writer.Start(), watched)
	if holds {
		r.results = append(r.results, r.verdict.results...)
	} else if err == nil {
		err = r.askAgain(ctx, tables, watched)
	}
	if err == nil && !r.holdsLease && !r.publication.IsTrial && r.goesOn() {
		return errAgain
	}
	return err
}

func (r *runner) askAgain(ctx context.Context, tables []*changedTable, watched map[string]catalog.Name) error {
	if r.writer.HoldsBranch() {
		return errAgain
	}
	r.asked++
	if r.asked > maxAsked {
		return errMoving(r.run.Branch)
	}
	proposal, err := r.config.Catalog.Propose(ctx, r.writer)
	if err != nil {
		return err
	}
	earlier := len(r.results)
	if err := r.ask(ctx, proposal, tables); err != nil {
		return err
	}
	r.verdict = &verdict{results: slices.Clone(r.results[earlier:]), head: r.writer.Start(), watched: watched}
	return nil
}

// ask puts a commit to each outside system in turn.
func (r *runner) ask(ctx context.Context, commit *versioning.Commit, tables []*changedTable) error {
	for _, c := range r.checks {
		covered := coveredBy(c, tables)
		var err error
		switch {
		case len(covered) == 0 || !r.goesOn():
		case c.Kind == policy.Webhook:
			err = r.checkHook(ctx, c, commit, covered)
		case c.Kind == policy.SQL:
			err = r.checkSQL(ctx, c, commit.ID, covered)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether the verdict, if there is one, is also about the change on another head.
func (r *runner) holds(ctx context.Context, head *catalog.Reader, watched map[string]catalog.Name) (bool, error) {
	v := r.verdict
	if v == nil {
		return false, nil
	}
	for key := range watched {
		if v.watched[key] == nil {
			return false, nil
		}
	}
	if isAppended, err := r.onlyDirectAppends(ctx, v.head, head, watched); !isAppended {
		return false, err
	}
	v.head = head
	return true, nil
}

// onlyDirectAppends reports whether some tables have taken nothing else between two heads, but for compactions.
func (r *runner) onlyDirectAppends(
	ctx context.Context, earlier, later *catalog.Reader, watched map[string]catalog.Name,
) (bool, error) {
	for _, name := range watched {
		if isAppended, err := r.onlyAppended(ctx, earlier, later, name); !isAppended {
			return false, err
		}
	}
	return r.noMerges(ctx, earlier.Commit, later.Commit, watched)
}

// noMerges reports whether no other checked change has touched the tables. Two that each pass alone, as
// with the same new key, may not pass together.
func (r *runner) noMerges(
	ctx context.Context, from, to *versioning.Commit, watched map[string]catalog.Name,
) (bool, error) {
	c := r.config.Catalog
	if follows, err := c.InLog(ctx, to.ID, from); !follows {
		return false, err
	}
	isWatched := func(change catalog.Change) bool { return watched[change.Entry().Name.Key()] != nil }
	for commit, err := range c.Log(ctx, to) {
		if err != nil || commit.ID == from.ID {
			return err == nil, err
		}
		if _, wasChecked := commit.Meta[runMeta]; !wasChecked {
			continue
		}
		changes, err := c.DiffCommits(ctx, commit.Parents[0], commit.ID)
		if err != nil || slices.ContainsFunc(changes, isWatched) {
			return false, err
		}
	}
	return false, nil
}

// onlyAppended reports whether a name has the same table, with at most appends and compactions.
func (r *runner) onlyAppended(ctx context.Context, earlier, later *catalog.Reader, name catalog.Name) (bool, error) {
	then, err := earlier.Find(ctx, name)
	if err != nil {
		return false, err
	}
	now, err := later.Find(ctx, name)
	if err != nil || then.Equal(now) {
		return err == nil, err
	}
	if !r.isSameTable(then, now) {
		return false, nil
	}
	return r.config.Formats.Of(now).OnlyAppended(ctx, then, now)
}
