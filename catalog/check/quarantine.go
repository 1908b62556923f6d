package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// quarantine comes before the other checks of a table, which see the rows that are left.
func (r *runner) quarantine(ctx context.Context, t *changedTable) error {
	if t.after == nil {
		return nil
	}
	defer t.close()
	var checks []*policy.Check
	var findings []finding
	for _, c := range where(t.checks, func(c *policy.Check) bool { return c.Severity == policy.Quarantine }) {
		found, err := r.checkRows(ctx, t, c)
		switch {
		case isTemporary(ctx, err):
			return err
		case err != nil || found.isBroken && c.Threshold != nil && !found.isTolerated(c):
			return nil //nolint:nilerr // the next stage reports it
		case found.isBroken:
			checks, findings = append(checks, c), append(findings, found)
		}
	}
	if len(checks) == 0 {
		return nil
	}
	into, err := r.moveOffenders(ctx, t, checks)
	if isTemporary(ctx, err) {
		return err
	}
	outcome, fate := catalog.Quarantined, fmt.Sprintf("; they go to %s", into)
	if err != nil {
		outcome, fate = catalog.Failed, fmt.Sprintf("; they cannot be quarantined, because %v", err)
	}
	for i, c := range checks {
		findings[i].message += fate
		r.addResult(c, t.name, outcome, findings[i])
	}
	t.quarantined = checks
	return nil
}

// moveOffenders changes the Writer, and the table with it. It returns the name of the quarantine table.
func (r *runner) moveOffenders(ctx context.Context, t *changedTable, checks []*policy.Check) (catalog.Name, error) {
	if r.publication.IsUndo {
		return nil, errors.New("an undo appends nothing")
	}
	var broken []format.BrokenCheck
	for _, c := range checks {
		broken = append(broken, format.BrokenCheck{Name: c.Name, Rule: t.added.ruleOf[c]})
	}
	table, quarantine, err := t.added.Quarantine(ctx, r.writer, r.run.ID, broken)
	if err != nil {
		return nil, err
	}
	r.quarantines = append(r.quarantines, quarantine)
	if err := r.writer.Put(ctx, *quarantine.To); err != nil {
		return nil, err
	}
	t.after = table
	return quarantine.To.Name, r.writer.Put(ctx, *table)
}
