package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

// A run keeps so many results, and the samples of so many.
const (
	maxResults = 1000
	maxSampled = 50
)

// runner runs the checks of one change, through all attempts to commit it.
type runner struct {
	caller catalog.Caller
	*gate
	checks      []*policy.Check
	publication *catalog.Publication
	run         *catalog.CheckRun

	// start is the branch before the change, or the revision that is checked whole.
	start *catalog.Reader

	// These outlive an attempt. Guards are by the key of their table's name.
	guards     map[string]*fileaccess.Guard
	readers    map[readerKey]format.RowReader
	scanner    rows.Scanner
	uniques    map[checkedTable]uniqueOutcome
	verdict    *verdict
	rounds     int
	asked      int
	holdsLease bool
	hasBegun   bool

	// These are of the current attempt.
	writer      *catalog.Writer
	isConcluded bool
	results     []catalog.CheckResult
	quarantines []catalog.Change
}

func (g *gate) newRunner(caller catalog.Caller, branch string, checks []*policy.Check, p *catalog.Publication) *runner {
	r := &runner{
		caller: caller, gate: g, checks: checks, publication: cmp.Or(p, &catalog.Publication{}),
		guards: map[string]*fileaccess.Guard{}, readers: map[readerKey]format.RowReader{},
		scanner: rows.Scanner{Slots: g.scans}, uniques: map[checkedTable]uniqueOutcome{},
	}
	r.run = &catalog.CheckRun{
		ID: uuid.NewString()[24:], Time: time.Now().UTC(), Author: caller.Author(), Branch: branch,
		Source: r.publication.SourceBranch, IsTrial: r.publication.IsTrial, NamesAllReads: true,
	}
	if p != nil {
		r.run.SourceCommit = p.Source.ID.String()
	}
	return r
}

// attempt runs the cheap checks first. Unless it is a trial, it stops at the first stage that fails.
func (r *runner) attempt(ctx context.Context, w *catalog.Writer) error {
	if r.publication.Override != "" {
		return r.override(ctx, w)
	}
	r.hasBegun, r.isConcluded, r.results, r.quarantines = true, false, nil, nil
	r.scanner.Refusal = nil
	if w.HoldsBranch() {
		r.scanner.Refusal = errAgain // no data file is read while other writers wait
	}
	r.writer, r.start, r.run.Branch = w, w.Start(), w.Start().Ref.Name
	changes, err := w.Changes(ctx)
	if err != nil {
		return err
	}
	tables := r.changedTables(changes)
	if len(tables) == 0 {
		return nil
	}
	if r.publication.Source != nil {
		w.Stamp(runMeta, r.run.ID)
	}
	err = r.checkStatuses(ctx, changes, tables)
	if err == nil && r.goesOn() {
		err = inTurn(ctx, tables, r.quarantine)
	}
	if err == nil && r.goesOn() {
		err = inTurn(ctx, tables, r.checkTable)
	}
	if err == nil && r.goesOn() {
		err = inTurn(ctx, tables, r.guardStreams)
	}
	if err == nil && r.goesOn() {
		err = r.checkOutside(ctx, tables)
	}
	if err != nil {
		return err
	}
	return r.conclude()
}

func (r *runner) goesOn() bool {
	hasFailed := func(result catalog.CheckResult) bool { return result.Outcome == catalog.Failed }
	return r.publication.IsTrial || !slices.ContainsFunc(r.results, hasFailed)
}

var worstFirst = []catalog.Outcome{catalog.Failed, catalog.Quarantined, catalog.Warned, catalog.Passed}

func (r *runner) conclude() error {
	results := slices.Clone(r.results)
	slices.SortStableFunc(results, func(a, b catalog.CheckResult) int {
		return cmp.Compare(slices.Index(worstFirst, a.Outcome), slices.Index(worstFirst, b.Outcome))
	})
	for i := maxSampled; i < len(results); i++ {
		results[i].Samples = nil
	}
	r.isConcluded, r.run.Results, r.run.Outcome = true, results[:min(len(results), maxResults)], catalog.Passed
	if len(results) > 0 {
		r.run.Outcome = results[0].Outcome
	}
	if r.run.Outcome == catalog.Failed {
		// Whoever may write a namespace may read it, so this sees the run.
		return catalog.Errorf(catalog.CheckFailed, "%w", catalog.ChecksFailed{Run: r.run.SeenBy(r.caller)})
	}
	return nil
}

func inTurn(ctx context.Context, tables []*changedTable, stage func(context.Context, *changedTable) error) error {
	for _, t := range tables {
		if err := stage(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// checkTable runs what Tarn can answer itself.
func (r *runner) checkTable(ctx context.Context, t *changedTable) error {
	defer t.close()
	for _, c := range t.checks {
		var judge func(context.Context, *changedTable, *policy.Check) (finding, error)
		switch {
		case c.Kind == policy.Schema && (t.after != nil || t.before != nil):
			judge = r.checkContract
		case t.after == nil || r.isAlreadyWritten(t):
		case t.judgesEachRow(c):
			judge = r.checkRows
		case c.Kind == policy.Unique:
			judge = r.checkUnique
		case c.Kind == policy.RowCount:
			judge = r.checkRowCount
		case c.Kind == policy.Freshness:
			judge = r.checkFreshness
		}
		if judge != nil {
			found, err := judge(ctx, t, c)
			if err := r.add(ctx, c, t.name, found, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// isAlreadyWritten reports whether the commit records files that engines have changed, which no check can keep out.
func (r *runner) isAlreadyWritten(t *changedTable) bool {
	return r.publication.Source == nil && r.config.Formats.Of(t.after).Facts().IsWrittenInPlace
}

// finding is a result before the check's severity is applied.
type finding struct {
	isBroken bool
	message  string
	// offenders are counted among rows.
	offenders, rows int64
	samples         []catalog.Sample
	reads           []catalog.Name
}

func passed(format string, args ...any) finding {
	return finding{message: fmt.Sprintf(format, args...)}
}

func broken(format string, args ...any) finding {
	return finding{isBroken: true, message: fmt.Sprintf(format, args...)}
}

func (f finding) isTolerated(c *policy.Check) bool {
	return c.Threshold != nil && f.offenders > 0 && float64(f.offenders) <= c.Threshold.Of(f.rows)
}

// add takes a check that could not be run for a broken one, unless the fault will pass.
func (r *runner) add(ctx context.Context, c *policy.Check, table catalog.Name, found finding, err error) error {
	if isTemporary(ctx, err) {
		return err
	}
	if err != nil {
		found = finding{isBroken: true, message: fmt.Sprintf("it could not be run: %.1000s", err), reads: found.reads}
	}
	outcome := catalog.Failed
	switch {
	case !found.isBroken:
		outcome = catalog.Passed
	case c.Severity == policy.Warn, c.Severity == policy.Fail && found.isTolerated(c):
		outcome = catalog.Warned
	}
	r.addResult(c, table, outcome, found)
	return nil
}

func (r *runner) addResult(c *policy.Check, table catalog.Name, outcome catalog.Outcome, found finding) {
	if c.Threshold != nil && found.offenders > 0 {
		found.message += "; the threshold is " + c.Threshold.Text
	}
	for _, name := range append([]catalog.Name{table}, found.reads...) {
		if guard := r.guards[name.Key()]; guard != nil {
			found.reads = slices.Concat(found.reads, guard.OtherTables())
		}
	}
	r.results = append(r.results, catalog.CheckResult{
		Check: c.Name, Kind: string(c.Kind), Table: table, Outcome: outcome,
		Rows: found.offenders, Message: found.message, Samples: found.samples, Reads: found.reads,
	})
}

func isTemporary(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, errAgain) || catalog.KindOf(err) == catalog.Unavailable)
}
