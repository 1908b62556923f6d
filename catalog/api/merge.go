package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) merge(r *request) (client.Result, error) {
	var body client.MergeRequest
	if err := r.decode(&body); err != nil {
		return client.Result{}, err
	}
	source, err := requiredRevision("source", body.Source)
	if err != nil {
		return client.Result{}, err
	}
	options, err := d.mergeOptions(r, "target", body.Target, body.MergeOptions)
	if err == nil {
		options.ExpectedSource, err = d.expectedCommit(r, body.ExpectedSource)
	}
	if err != nil {
		return client.Result{}, err
	}
	result, err := d.merger.Merge(r.ctx, r.caller, source, body.Squash, options)
	return d.presentTakes(r.ctx, r.caller, result, err)
}

// mergeOptions reads what the requests that change a branch have in common.
func (d *door) mergeOptions(r *request, branchField, branch string, body client.MergeOptions) (options merge.Options, err error) {
	r.setNote(body.Note)
	options.DryRun, options.Strict = body.DryRun, body.Strict
	if options.Branch, err = requiredRevision(branchField, branch); err != nil {
		return options, err
	}
	for text, side := range body.Take {
		name, err := plainName(text)
		if err != nil {
			return options, err
		}
		if side != client.Source && side != client.Target {
			return options, catalog.Errorf(catalog.Invalid, "invalid side %q for %s: it must be source or target", side, name)
		}
		options.Takes = append(options.Takes, merge.Take{Name: name, Source: side == client.Source})
	}
	options.ExpectedHead, err = d.expectedCommit(r, body.ExpectedHead)
	return options, err
}

// expectedCommit is zero for an empty text.
func (d *door) expectedCommit(r *request, text string) (versioning.CommitID, error) {
	if text == "" {
		return versioning.CommitID{}, nil
	}
	expected, err := d.readPage(r, text, versioning.Revision{})
	if err != nil {
		return versioning.CommitID{}, err
	}
	return expected.Commit.ID, nil
}

func presentResult(result merge.Result, err error) (client.Result, error) {
	described := client.Result{Branch: result.Branch, Changes: []client.Change{}, Notes: append([]string{}, result.Notes...)}
	if described.Checks = present.CheckRun(result.Checks); result.Commit != nil {
		described.Commit = new(present.Commit(result.Commit))
	}
	for _, change := range result.Changes {
		described.Changes = append(described.Changes, present.Change(change))
	}
	return described, err
}
