package api

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) merge(r *request, body client.MergeRequest) (client.Result, error) {
	source, err := requiredRevision("source", body.Source)
	if err != nil {
		return client.Result{}, err
	}
	options, err := mergeOptions("target", body.Target, body.MergeOptions)
	if err != nil {
		return client.Result{}, err
	}
	expected, err := expectedRevision(body.ExpectedSource)
	if err != nil {
		return client.Result{}, err
	}
	from := operations.Source{Revision: source, Expected: expected, Squash: body.Squash}
	return presentResult(d.Merges.Merge(r.ctx, r.caller, from, options))
}

type mergeQuery struct {
	Source versioning.Revision `query:"source" required:"true" doc:"A revision."`
	Target versioning.Revision `query:"target" required:"true" doc:"A branch."`
}

func (d *door) previewMerge(r *request, q mergeQuery) (client.Result, error) {
	// As a trial, it is also open to those who write the source.
	options := operations.MergeOptions{Branch: q.Target, IsPreview: true, IsTrial: true}
	return presentResult(d.Merges.Merge(r.ctx, r.caller, operations.Source{Revision: q.Source}, options))
}

// mergeOptions reads what the requests that change a branch have in common.
func mergeOptions(branchField, branch string, body client.MergeOptions) (options operations.MergeOptions, err error) {
	options.DryRun, options.Strict = body.DryRun, body.Strict
	options.Branch, err = requiredRevision(branchField, branch)
	if err != nil {
		return options, err
	}
	for text, side := range body.Take {
		name, err := plainName(text)
		if err != nil {
			return options, err
		}
		if side != client.Source && side != client.Target {
			return options, catalog.Errorf(catalog.Invalid,
				"invalid side %q for %s: it must be source or target", side, name)
		}
		options.Takes = append(options.Takes, merge.Take{Name: name, Source: side == client.Source})
	}
	options.ExpectedHead, err = expectedRevision(body.ExpectedHead)
	return options, err
}

func presentResult(result operations.Result, err error) (client.Result, error) {
	return present.Result(result), err
}
