package check

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// guardStreams keeps from streaming readers the offenders that a merge's source appended, and then corrected or
// deleted. The checks have not seen those. A quarantine does that by itself.
func (r *runner) guardStreams(ctx context.Context, t *changedTable) error {
	p := r.publication
	checks := where(t.checks, func(c *policy.Check) bool { return c.Kind.JudgesEachRow() && c.Severity != policy.Warn })
	isMerge := p.Source != nil && !p.IsUndo && !p.IsTrial
	if !isMerge || len(checks) == 0 || len(t.quarantined) > 0 || !r.isSameTable(t.before, t.after) {
		return nil
	}
	defer t.close()
	table, err := r.hideRemovedOffenders(ctx, t, checks)
	switch {
	case isTemporary(ctx, err):
		return err
	case err != nil:
		r.addResult(checks[0], t.name, catalog.Failed, broken("the source appended rows that may break it, and "+
			"removed them again; they cannot be kept from streaming readers, because %v", err))
	case table != nil:
		t.after = table
		return r.writer.Put(ctx, *table)
	}
	return nil
}

func (r *runner) hideRemovedOffenders(
	ctx context.Context, t *changedTable, checks []*policy.Check,
) (*catalog.Entry, error) {
	earlier, err := r.open(ctx, t)
	if err != nil {
		return nil, err
	}
	added, err := r.examineAdded(ctx, t)
	if err != nil {
		return nil, err
	}
	var enforced []format.BrokenCheck
	for _, c := range checks {
		enforced = append(enforced, format.BrokenCheck{Name: c.Name, Rule: added.ruleOf[c]})
	}
	return added.HideRemovedOffenders(ctx, earlier, r.publication.Keys[t.name.Key()], enforced)
}
