package api

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) revert(r *request, body client.RevertRequest) (client.Result, error) {
	return d.revertWith(r, body, false)
}

type revertQuery struct {
	Commit string `query:"commit" required:"true" doc:"A revision, or FROM..TO."`
	Branch string `query:"branch" required:"true" doc:"A branch."`
}

func (d *door) previewRevert(r *request, q revertQuery) (client.Result, error) {
	return d.revertWith(r, client.RevertRequest{Commit: q.Commit, Branch: q.Branch}, true)
}

func (d *door) revertWith(r *request, body client.RevertRequest, isPreview bool) (client.Result, error) {
	var after *versioning.Revision
	if from, to, isRange := strings.Cut(body.Commit, ".."); isRange {
		first, err := versioning.ParseRevision(from)
		if err != nil || to == "" || to[0] == '.' {
			return client.Result{}, catalog.Errorf(catalog.Invalid,
				"invalid range %.300q: expected FROM..TO", body.Commit)
		}
		after, body.Commit = &first, to
	}
	last, err := requiredRevision("commit", body.Commit)
	if err != nil {
		return client.Result{}, err
	}
	options, err := mergeOptions("branch", body.Branch, body.MergeOptions)
	if err == nil {
		options.Override, err = override(body.OverrideChecks)
	}
	if err != nil {
		return client.Result{}, err
	}
	options.IsPreview = isPreview
	return presentResult(d.Merges.Revert(r.ctx, r.caller, after, last, options))
}

func (d *door) cherryPick(r *request, body client.CherryPickRequest) (client.Result, error) {
	commit, err := requiredRevision("commit", body.Commit)
	if err != nil {
		return client.Result{}, err
	}
	options, err := mergeOptions("branch", body.Branch, body.MergeOptions)
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.Merges.CherryPick(r.ctx, r.caller, commit, options))
}

func (d *door) restore(r *request, body client.RestoreRequest) (client.Result, error) {
	from, err := requiredRevision("from", body.From)
	if err != nil {
		return client.Result{}, err
	}
	var name catalog.Name
	if body.All == (body.Name != "") {
		return client.Result{}, catalog.Errorf(catalog.Invalid, `invalid request: give either "name" or "all"`)
	}
	if !body.All {
		name, err = plainName(body.Name)
		if err != nil {
			return client.Result{}, err
		}
	}
	common := client.MergeOptions{DryRun: body.DryRun, ExpectedHead: body.ExpectedHead}
	options, err := mergeOptions("branch", body.Branch, common)
	if err == nil {
		options.Override, err = override(body.OverrideChecks)
	}
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.Merges.Restore(r.ctx, r.caller, name, from, options))
}

func (d *door) reset(r *request, body client.ResetRequest) (result client.ResetResult, err error) {
	rev, err := requiredRevision("to", body.To)
	if err != nil {
		return result, err
	}
	options, err := mergeOptions("branch", body.Branch, client.MergeOptions{ExpectedHead: body.ExpectedHead})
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
