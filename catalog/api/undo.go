package api

import (
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) revert(r *request) (client.Result, error) {
	var body client.RevertRequest
	if err := r.decode(&body); err != nil {
		return client.Result{}, err
	}
	return d.revertWith(d.merger, r, body)
}

func (d *door) revertWith(merger *merge.Merger, r *request, body client.RevertRequest) (client.Result, error) {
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
	options, err := d.mergeOptions(r, "branch", body.Branch, body.MergeOptions)
	if err == nil {
		options.Override, err = override(body.OverrideChecks)
	}
	if err != nil {
		return client.Result{}, err
	}
	result, err := merger.Revert(r.ctx, r.caller, after, last, options)
	return d.presentTakes(r.ctx, r.caller, result, err)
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
	options, err := d.mergeOptions(r, "branch", body.Branch, body.MergeOptions)
	if err != nil {
		return client.Result{}, err
	}
	result, err := d.merger.CherryPick(r.ctx, r.caller, commit, options)
	return d.presentTakes(r.ctx, r.caller, result, err)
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
	options, err := d.mergeOptions(r, "branch", body.Branch, client.MergeOptions{Note: body.Note, DryRun: body.DryRun, ExpectedHead: body.ExpectedHead})
	if err == nil {
		options.Override, err = override(body.OverrideChecks)
	}
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.merger.Restore(r.ctx, r.caller, name, from, options))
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
	options, err := d.mergeOptions(r, "branch", body.Branch, client.MergeOptions{ExpectedHead: body.ExpectedHead})
	if err != nil {
		return result, err
	}
	to, recorded, err := d.merger.ReadSource(r.ctx, r.caller, rev, options.Branch)
	if err != nil {
		return result, err
	}
	notes, err := d.Hive.RecordFirst(r.ctx, r.caller, options.Branch, false)
	if err != nil {
		return result, err
	}
	if err := d.checkFiles(r, options.Branch, to); err != nil {
		return result, err
	}
	left, err := d.Catalog.Reset(r.ctx, r.caller, options.Branch, to.Version, options.ExpectedHead)
	if err != nil {
		return result, err
	}
	from, err := d.Catalog.Commit(r.ctx, left)
	if err != nil {
		return result, err
	}
	return client.ResetResult{Branch: body.Branch, From: present.Commit(from), To: present.Commit(to.Commit), Notes: append(recorded, notes...)}, nil
}

// checkFiles refuses a commit that has lost files, as far as it differs from a branch.
func (d *door) checkFiles(r *request, branch versioning.Revision, wanted *catalog.Reader) error {
	head, err := d.Catalog.ReadBranch(r.ctx, catalog.Server, branch)
	if err != nil {
		return err
	}
	return d.merger.CheckFiles(r.ctx, r.caller, head, wanted)
}
