package api

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/versioning"
)

func presentCheck(c check.Summary) client.Check {
	return client.Check{
		Name: c.Name, Kind: c.Kind, Severity: c.Severity,
		Branches: c.Branches, Tables: c.Tables, Except: c.Except, Direct: c.IsDirect,
	}
}

func (d *door) listChecks(r *request, _ nothing) (client.CheckList, error) {
	checks, err := d.Checks.List(r.ctx, r.caller)
	return client.CheckList{Checks: present.Each(checks, presentCheck)}, err
}

func (d *door) applyChecks(r *request, body client.ChecksFile) (client.CheckList, error) {
	applied, err := d.Checks.Apply(r.ctx, r.caller, body.YAML, body.DryRun)
	checks := present.Each(applied.Checks, presentCheck)
	return client.CheckList{Checks: checks, Removed: applied.Removed, Notes: applied.Notes}, err
}

func (d *door) runChecks(r *request, body client.TrialRequest) (client.Result, error) {
	source, err := requiredRevision("source", body.Source)
	if err != nil {
		return client.Result{}, err
	}
	target, err := optionalRevision(body.Target)
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.Checks.Try(r.ctx, r.caller, source, target, body.Whole))
}

type checkRunsQuery struct {
	Branch string `query:"branch" doc:"Only runs into or from this branch."`
	paging
}

func (d *door) listCheckRuns(r *request, q checkRunsQuery) (client.CheckRunPage, error) {
	after := func(run *catalog.CheckRun) position { return position{After: run.ID} }
	found, next, err := takePage(d.Checks.Runs(r.ctx, r.caller, q.Branch, q.At.After), q.size(), after)
	runs := present.Each(found, func(run *catalog.CheckRun) client.CheckRun { return *present.CheckRun(run) })
	return client.CheckRunPage{Runs: runs, NextPageToken: next}, err
}

func (d *door) getCheckRun(r *request, in byID) (*client.CheckRun, error) {
	run, err := d.Checks.Run(r.ctx, r.caller, in.ID)
	return present.CheckRun(run), err
}

// override reads an admin's reason to skip the checks.
func override(reason string) (string, error) {
	if reason != "" && strings.TrimSpace(reason) == "" {
		return "", catalog.Errorf(catalog.Invalid, "overriding the checks takes a reason")
	}
	return reason, versioning.Note{Message: reason}.Validate()
}
