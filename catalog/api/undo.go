package api

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) revert(r *request) (client.Result, error) {
	var body client.RevertRequest
	if err := r.decode(&body); err != nil {
		return client.Result{}, err
	}
	return d.revertWith(r, body, false)
}

func (d *door) previewRevert(r *request) (client.Result, error) {
	return d.revertWith(r, client.RevertRequest{Commit: r.QueryParam("commit"), Branch: r.QueryParam("branch")}, true)
}

func (d *door) revertWith(r *request, body client.RevertRequest, isPreview bool) (client.Result, error) {
	var after *versioning.Revision
	if from, to, isRange := strings.Cut(body.Commit, ".."); isRange {
		first, err := versioning.ParseRevision(from)
		if err != nil || to == "" || to[0] == '.' {
			return client.Result{}, catalog.Errorf(catalog.Invalid, "invalid range %.300q: expected FROM..TO", body.Commit)
		}
		after, body.Commit = &first, to
	}
	last, err := requiredRevision("commit", body.Commit)
	if err != nil {
		return client.Result{}, err
	}
	options, err := r.mergeOptions("branch", body.Branch, body.MergeOptions)
	if err == nil {
		options.Override, err = override(body.OverrideChecks)
	}
	if err != nil {
		return client.Result{}, err
	}
	options.IsPreview = isPreview
	return presentResult(d.Merges.Revert(r.ctx, r.caller, after, last, options))
}

func (d *door) cherryPick(r *request) (client.Result, error) {
	var body client.CherryPickRequest
	if err := r.decode(&body); err != nil {
		return client.Result{}, err
	}
	commit, err := requiredRevision("commit", body.Commit)
	if err != nil {
		return client.Result{}, err
	}
	options, err := r.mergeOptions("branch", body.Branch, body.MergeOptions)
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.Merges.CherryPick(r.ctx, r.caller, commit, options))
}

func (d *door) restore(r *request) (client.Result, error) {
	var body client.RestoreRequest
	if err := r.decode(&body); err != nil {
		return client.Result{}, err
	}
	from, err := requiredRevision("from", body.From)
	if err != nil {
		return client.Result{}, err
	}
	var name catalog.Name
	if body.All == (body.Name != "") {
		return client.Result{}, catalog.Errorf(catalog.Invalid, `invalid request: give either "name" or "all"`)
	} else if !body.All {
		if name, err = plainName(body.Name); err != nil {
			return client.Result{}, err
		}
	}
	options, err := r.mergeOptions("branch", body.Branch, client.MergeOptions{Note: body.Note, DryRun: body.DryRun, ExpectedHead: body.ExpectedHead})
	if err == nil {
		options.Override, err = override(body.OverrideChecks)
	}
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.Merges.Restore(r.ctx, r.caller, name, from, options))
}

func (d *door) reset(r *request) (result client.ResetResult, err error) {
	var body client.ResetRequest
	if err := r.decode(&body); err != nil {
		return result, err
	}
	rev, err := requiredRevision("to", body.To)
	if err != nil {
		return result, err
	}
	options, err := r.mergeOptions("branch", body.Branch, client.MergeOptions{ExpectedHead: body.ExpectedHead})
	if err != nil {
		return result, err
	}
	reset, err := d.Refs.Reset(r.ctx, r.caller, options.Branch, rev, options.ExpectedHead)
	if err != nil {
		return result, err
	}
	from, to := present.Commit(reset.From), present.Commit(reset.To)
	return client.ResetResult{Branch: body.Branch, From: from, To: to, Notes: reset.Notes}, nil
}
