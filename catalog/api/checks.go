package api

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) listChecks(r *request, _ nothing) (client.CheckList, error) {
	return d.Checks.List(r.ctx, r.caller)
}

func (d *door) applyChecks(r *request, body client.ChecksFile) (client.CheckList, error) {
	return d.Checks.Apply(r.ctx, r.caller, body)
}

func (d *door) runChecks(r *request, body client.TrialRequest) (client.Result, error) {
	source, sourceErr := requiredRevision("source", body.Source)
	target, targetErr := optionalRevision(body.Target)
	options, optionsErr := rowOptions(body.RowChoices)
	if err := cmp.Or(sourceErr, targetErr, optionsErr); err != nil {
		return client.Result{}, err
	}
	options.Branch = target
	return resultReply(d.Checks.Try(r.ctx, r.caller, source, options, body.Whole))
}

type checkRunsQuery struct {
	Branch string `query:"branch" doc:"Only runs into or from this branch."`
	Paging
}

func (d *door) listCheckRuns(r *request, q checkRunsQuery) (client.CheckRunPage, error) {
	after := func(run *catalog.CheckRun) position { return position{After: run.ID} }
	found, next, err := takePage(d.Checks.Runs(r.ctx, r.caller, q.Branch, q.At.After), q.size(), after)
	runs := each(found, func(run *catalog.CheckRun) client.CheckRun { return *presentCheckRun(run) })
	return client.CheckRunPage{Runs: runs, NextPageToken: next}, err
}

func (d *door) getCheckRun(r *request, in byID) (*client.CheckRun, error) {
	run, err := d.Checks.Run(r.ctx, r.caller, in.ID)
	return presentCheckRun(run), err
}

// validateOverride checks an admin's reason to skip the checks.
func validateOverride(reason string) error {
	if reason != "" && strings.TrimSpace(reason) == "" {
		return catalog.Invalidf("overriding the checks takes a reason")
	}
	return versioning.Note{Message: reason}.Validate()
}

// presentCheckRun returns nil for nil.
func presentCheckRun(run *catalog.CheckRun) *client.CheckRun {
	if run == nil {
		return nil
	}
	return &client.CheckRun{
		ID: run.ID, Time: run.Time, Author: run.Author, Branch: run.Branch, Source: run.Source,
		SourceCommit: run.SourceCommit, Commit: run.Commit, Trial: run.IsTrial, Outcome: string(run.Outcome),
		Reason: run.Reason, Results: each(run.Results, func(r catalog.CheckResult) client.CheckResult {
			return client.CheckResult{
				Check: r.Check, Kind: r.Kind, Table: r.Table.String(), Outcome: string(r.Outcome), Rows: r.Rows,
				Message: r.Message, Samples: each(r.Samples, func(s catalog.Sample) map[string]*string { return s }),
			}
		}),
	}
}
