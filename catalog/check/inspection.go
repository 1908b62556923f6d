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
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// A run keeps so many results, and the samples of so many.
const (
	maxResults = 1000
	maxSampled = 50
)

// inspection is the checks of one change, through all attempts to commit it.
type inspection struct {
	caller catalog.Caller
	*gate
	checks      []*policy.Check
	publication *catalog.Publication
	run         *catalog.CheckRun

	// start is the branch before the change, or the revision that is checked whole.
	start *catalog.Reader

	// These outlive an attempt. Guards and workspaces are by the key of their subject's name.
	guards     map[string]*fileaccess.Guard
	workspaces map[string]*manifest.Workspace
	examined   examinedFiles
	sifted     map[string]*siftedFile
	sideDrafts map[string]*metadata.Table
	verdict    *verdict
	rounds     int
	asked      int
	hasTurn    bool
	hasBegun   bool

	holdsBranch bool
	isConcluded bool
	results     []catalog.CheckResult
	sideChanges []catalog.Change
}

func (g *gate) newInspection(ctx context.Context, caller catalog.Caller, branch string, checks []*policy.Check, p *catalog.Publication) *inspection {
	in := &inspection{
		caller: caller,
		gate:   g, checks: checks, publication: cmp.Or(p, &catalog.Publication{}),
		guards: map[string]*fileaccess.Guard{}, workspaces: map[string]*manifest.Workspace{},
		sifted: map[string]*siftedFile{}, sideDrafts: map[string]*metadata.Table{},
	}
	in.run = &catalog.CheckRun{
		NamesAllReads: true,

		ID: uuid.NewString()[24:], Time: time.Now().UTC(), Author: caller.Author(), Branch: branch,
		Source: in.publication.SourceBranch, IsTrial: in.publication.IsTrial,
	}
	if p != nil {
		in.run.SourceCommit = p.Source.ID.String()
	}
	return in
}

// inspect runs the cheap checks first. Unless it is a trial, it stops at the first stage that fails.
func (in *inspection) inspect(ctx context.Context, w *catalog.Writer) error {
	in.hasBegun, in.isConcluded, in.holdsBranch, in.results, in.sideChanges = true, false, w.HoldsBranch(), nil, nil
	in.start, in.run.Branch = w.Start(), w.Start().Ref.Name
	changes, err := w.Changes(ctx)
	if err != nil {
		return err
	}
	subjects := in.subjectsOf(changes)
	if len(subjects) == 0 {
		return nil
	}
	if in.publication.Source != nil {
		w.Stamp(runMeta, in.run.ID)
	}
	for _, stage := range []func() error{
		func() error { return in.checkStatuses(ctx, w, changes, subjects) },
		func() error { return in.quarantine(ctx, w, subjects) },
		func() error { return in.checkTables(ctx, subjects) },
		func() error { return in.checkOutside(ctx, w, subjects) },
	} {
		if err := stage(); err != nil {
			return err
		} else if in.hasFailed() && !in.publication.IsTrial {
			break
		}
	}
	return in.conclude(ctx)
}

func (in *inspection) hasFailed() bool {
	return slices.ContainsFunc(in.results, func(r catalog.CheckResult) bool { return r.Outcome == catalog.Failed })
}

var worstFirst = []catalog.Outcome{catalog.Failed, catalog.Quarantined, catalog.Warned, catalog.Passed}

func (in *inspection) conclude(ctx context.Context) error {
	results := slices.Clone(in.results)
	slices.SortStableFunc(results, func(a, b catalog.CheckResult) int {
		return cmp.Compare(slices.Index(worstFirst, a.Outcome), slices.Index(worstFirst, b.Outcome))
	})
	for i := maxSampled; i < len(results); i++ {
		results[i].Samples = nil
	}
	in.isConcluded, in.run.Results, in.run.Outcome = true, results[:min(len(results), maxResults)], catalog.Passed
	if len(results) > 0 {
		in.run.Outcome = results[0].Outcome
	}
	if in.run.Outcome == catalog.Failed {
		// Whoever may write a namespace may read it, so this sees the run.
		return catalog.Errorf(catalog.CheckFailed, "%w", catalog.ChecksFailed{Run: in.run.SeenBy(in.caller)})
	}
	return nil
}

// checkTables runs what Tarn can answer itself.
func (in *inspection) checkTables(ctx context.Context, subjects []*subject) error {
	for _, s := range subjects {
		err := in.checkTable(ctx, s)
		if s.release(); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) checkTable(ctx context.Context, s *subject) error {
	for _, c := range s.checks {
		var judge func(context.Context, *subject, *policy.Check) (finding, error)
		switch {
		case c.Kind == policy.Schema && (s.after != nil || s.before != nil):
			judge = in.checkContract
		case s.after == nil || s.after.Format != catalog.Iceberg && in.publication.Source == nil:
			// Engines have changed a Hive table's files by the time that a direct commit records them.
		case c.Kind.JudgesEachRow() && !s.settled[c]:
			judge = in.checkRows
		case c.Kind == policy.RowCount:
			judge = in.checkRowCount
		case c.Kind == policy.Freshness:
			judge = in.checkFreshness
		}
		if judge != nil {
			found, err := judge(ctx, s, c)
			if err := in.add(ctx, c, s.name, found, err); err != nil {
				return err
			}
		}
	}
	return nil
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

func (f finding) isBorne(c *policy.Check) bool {
	return c.Threshold != nil && f.offenders > 0 && float64(f.offenders) <= c.Threshold.Of(f.rows)
}

// add takes a check that could not be run for a broken one, unless the fault will pass.
func (in *inspection) add(ctx context.Context, c *policy.Check, table catalog.Name, found finding, err error) error {
	if isPassing(ctx, err) {
		return err
	} else if err != nil {
		found = finding{isBroken: true, message: fmt.Sprintf("it could not be run: %.1000s", err), reads: found.reads}
	}
	outcome := catalog.Failed
	switch {
	case !found.isBroken:
		outcome = catalog.Passed
	case c.Severity == policy.Warn, c.Severity == policy.Fail && found.isBorne(c):
		outcome = catalog.Warned
	}
	in.addResult(c, table, outcome, found)
	return nil
}

func (in *inspection) addResult(c *policy.Check, table catalog.Name, outcome catalog.Outcome, found finding) {
	if c.Threshold != nil && found.offenders > 0 {
		found.message += "; the threshold is " + c.Threshold.Text
	}
	for _, name := range append([]catalog.Name{table}, found.reads...) {
		if guard := in.guards[name.Key()]; guard != nil {
			found.reads = slices.Concat(found.reads, guard.OtherTables())
		}
	}
	in.results = append(in.results, catalog.CheckResult{
		Check: c.Name, Kind: string(c.Kind), Table: table, Outcome: outcome,
		Rows: found.offenders, Message: found.message, Samples: found.samples, Reads: found.reads,
	})
}

func isPassing(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, errAgain) || catalog.KindOf(err) == catalog.Unavailable)
}
