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
	return client.Check{Name: c.Name, Kind: c.Kind, Severity: c.Severity, Branches: c.Branches, Tables: c.Tables, Except: c.Except, Direct: c.IsDirect}
}

func (d *door) listChecks(r *request) (client.CheckList, error) {
	checks, err := d.Checks.List(r.ctx, r.caller)
	return client.CheckList{Checks: each(checks, presentCheck)}, err
}

func (d *door) applyChecks(r *request) (client.CheckList, error) {
	var body client.ChecksFile
	if err := r.decode(&body); err != nil {
		return client.CheckList{}, err
	}
	applied, err := d.Checks.Apply(r.ctx, r.caller, body.YAML, body.DryRun)
	return client.CheckList{Checks: each(applied.Checks, presentCheck), Removed: applied.Removed, Notes: applied.Notes}, err
}

func (d *door) runChecks(r *request) (client.Result, error) {
	var body client.TrialRequest
	if err := r.decode(&body); err != nil {
		return client.Result{}, err
	}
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

func (d *door) listCheckRuns(r *request) (client.CheckRunPage, error) {
	page := client.CheckRunPage{Runs: []client.CheckRun{}}
	at, size, err := r.page()
	if err != nil {
		return page, err
	}
	for run, err := range d.Checks.Runs(r.ctx, r.caller, r.QueryParam("branch"), at.After) {
		if err != nil {
			return page, err
		} else if len(page.Runs) == size {
			page.NextPageToken = position{After: page.Runs[size-1].ID}.token()
			break
		}
		page.Runs = append(page.Runs, *present.CheckRun(run))
	}
	return page, nil
}

func (d *door) getCheckRun(r *request) (*client.CheckRun, error) {
	run, err := d.Checks.Run(r.ctx, r.caller, r.Param("id"))
	return present.CheckRun(run), err
}

// override reads an admin's reason to skip the checks.
func override(reason string) (string, error) {
	if reason != "" && strings.TrimSpace(reason) == "" {
		return "", catalog.Errorf(catalog.Invalid, "overriding the checks takes a reason")
	}
	return reason, versioning.Note{Message: reason}.Validate()
}
