package check

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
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

func (in *inspection) checkOutside(ctx context.Context, w *catalog.Writer, subjects []*subject) error {
	watched := map[string]catalog.Name{}
	for _, s := range subjects {
		for _, c := range s.checks {
			if c.Kind.AsksOutside() {
				for _, name := range append(c.Query.Tables(), s.name) {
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
		if _, err := w.Find(ctx, name); err != nil {
			return err
		}
	}
	if holds, err := in.holds(ctx, w.Start(), watched); err != nil {
		return err
	} else if holds {
		in.results = append(in.results, in.verdict.results...)
	} else if err := in.renew(ctx, w, subjects, watched); err != nil {
		return err
	}
	if !in.hasTurn && !in.hasFailed() && !in.publication.IsTrial {
		return errAgain
	}
	return nil
}

func (in *inspection) renew(ctx context.Context, w *catalog.Writer, subjects []*subject, watched map[string]catalog.Name) error {
	if in.holdsBranch {
		return errAgain
	} else if in.asked++; in.asked > maxAsked {
		return errMoving(in.run.Branch)
	}
	proposal, err := in.config.Catalog.Propose(ctx, w)
	if err != nil {
		return err
	}
	earlier := len(in.results)
	if err := in.ask(ctx, proposal, subjects); err != nil {
		return err
	}
	in.verdict = &verdict{results: slices.Clone(in.results[earlier:]), head: w.Start(), watched: watched}
	return nil
}

// ask puts a commit to each outside system in turn.
func (in *inspection) ask(ctx context.Context, commit *versioning.Commit, subjects []*subject) error {
	for _, c := range in.checks {
		covered := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !slices.Contains(s.checks, c) })
		var err error
		switch {
		case len(covered) == 0 || in.hasFailed() && !in.publication.IsTrial:
		case c.Kind == policy.Webhook:
			found, failure := in.askWebhook(ctx, c, commit, covered)
			err = in.add(ctx, c, nil, found, failure)
		case c.Kind == policy.SQL:
			err = in.checkSQL(ctx, c, commit, covered)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether the verdict, if there is one, is also about the change on another head.
func (in *inspection) holds(ctx context.Context, head *catalog.Reader, watched map[string]catalog.Name) (bool, error) {
	v := in.verdict
	if v == nil {
		return false, nil
	}
	for key, name := range watched {
		if v.watched[key] == nil {
			return false, nil
		} else if grew, err := in.onlyGrew(ctx, v.head, head, name); !grew {
			return false, err
		}
	}
	if isDirect, err := in.tookNoMerge(ctx, v.head.Commit, head.Commit, watched); !isDirect {
		return false, err
	}
	v.head = head
	return true, nil
}

// tookNoMerge reports whether no other checked change has touched the tables. Two that each pass alone, as
// with the same new key, may not pass together.
func (in *inspection) tookNoMerge(ctx context.Context, from, to *versioning.Commit, watched map[string]catalog.Name) (bool, error) {
	c := in.config.Catalog
	if follows, err := c.InLog(ctx, to.ID, from); !follows {
		return false, err
	}
	for commit, err := range c.Log(ctx, to) {
		if err != nil || commit.ID == from.ID {
			return err == nil, err
		} else if _, wasChecked := commit.Meta[runMeta]; !wasChecked {
			continue
		}
		var sides [2]*catalog.Reader
		for i, id := range []versioning.CommitID{commit.Parents[0], commit.ID} {
			if sides[i], err = c.ReadCommit(ctx, id); err != nil {
				return false, err
			}
		}
		changes, err := catalog.Diff(ctx, sides[0], sides[1])
		if err != nil || slices.ContainsFunc(changes, func(change catalog.Change) bool { return watched[change.Entry().Name.Key()] != nil }) {
			return false, err
		}
	}
	return false, nil
}

// onlyGrew reports whether a name has the same table, with at most appends and compactions.
func (in *inspection) onlyGrew(ctx context.Context, earlier, later *catalog.Reader, name catalog.Name) (bool, error) {
	then, err := earlier.Find(ctx, name)
	if err != nil {
		return false, err
	}
	now, err := later.Find(ctx, name)
	if err != nil || then.Equal(now) {
		return err == nil, err
	}
	var tables [2]*metadata.Table
	for i, entry := range []*catalog.Entry{then, now} {
		if entry == nil || entry.ID != then.ID || entry.Kind != catalog.Table || entry.Format != catalog.Iceberg {
			return false, nil
		}
		file, err := in.config.Iceberg.Files().Of(ctx, entry)
		if err != nil {
			return false, err
		}
		tables[i] = file.Table
	}
	return tables[0].CurrentSchema().Same(tables[1].CurrentSchema()) && onlyAppendsSince(tables[0].CurrentSnapshot(), tables[1]), nil
}

func onlyAppendsSince(start *metadata.Snapshot, table *metadata.Table) bool {
	snapshot := table.CurrentSnapshot()
	for range len(table.Snapshots) + 1 {
		switch {
		case snapshot == nil:
			return start == nil
		case start != nil && snapshot.ID == start.ID:
			return true
		case snapshot.Operation() != "append" && snapshot.Operation() != "replace":
			return false
		case snapshot.ParentID == nil:
			return start == nil
		}
		if snapshot = table.Snapshot(*snapshot.ParentID); snapshot == nil {
			return false
		}
	}
	return false
}
