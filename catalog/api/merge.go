package api

import (
	"cmp"
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

func (d *door) merge(r *request, body client.MergeRequest) (client.Result, error) {
	source, sourceErr := requiredRevision("source", body.Source)
	options, optionsErr := mergeOptions("target", body.Target, body.MergeOptions)
	expected, expectedErr := expectedRevision(body.ExpectedSource)
	only, onlyErr := onlyNames(body.Only)
	if err := cmp.Or(sourceErr, optionsErr, expectedErr, onlyErr); err != nil {
		return client.Result{}, err
	}
	options.Only = only
	from := operations.Source{Revision: source, Expected: expected, Squash: body.Squash}
	return d.runMerge(r, body, options, func(ctx context.Context, options merge.Options) (merge.Result, error) {
		return d.Merges.Merge(ctx, r.caller, from, options)
	})
}

const maxOnlyNames = 10_000

// onlyNames refuses an empty list, which would otherwise publish everything.
func onlyNames(texts []string) ([]catalog.Name, error) {
	if texts != nil && len(texts) == 0 || len(texts) > maxOnlyNames {
		return nil, catalog.Invalidf(`invalid request: "only" has %d names, and must have 1 to %d`,
			len(texts), maxOnlyNames)
	}
	return parseAll(texts, plainName)
}

type mergeQuery struct {
	Source versioning.Revision `query:"source" required:"true" doc:"A revision."`
	Target versioning.Revision `query:"target" required:"true" doc:"A branch."`
}

func (d *door) previewMerge(r *request, q mergeQuery) (client.Result, error) {
	// As a trial, it is also open to those who write the source.
	options := merge.Options{Branch: q.Target, IsPreview: true, IsTrial: true}
	return resultReply(d.Merges.Merge(r.ctx, r.caller, operations.Source{Revision: q.Source}, options))
}

// mergeOptions reads what the requests that change a branch have in common.
func mergeOptions(branchField, branch string, body client.MergeOptions) (options merge.Options, err error) {
	options, err = rowOptions(client.RowChoices{Key: body.Key, Prefer: body.Prefer, ConflictRows: body.ConflictRows})
	if err != nil {
		return options, err
	}
	options.DryRun, options.Strict = body.DryRun, body.Strict
	options.Branch, err = requiredRevision(branchField, branch)
	if err != nil {
		return options, err
	}
	options.Takes, err = parseTakes(body.Take)
	if err != nil {
		return options, err
	}
	options.ExpectedHead, err = expectedRevision(body.ExpectedHead)
	return options, err
}

func parseTakes(sides map[string]client.Side) (takes []merge.Take, _ error) {
	for text, side := range sides {
		name, err := plainName(text)
		if err != nil {
			return nil, err
		}
		if side != client.Source && side != client.Target {
			return nil, catalog.Invalidf("invalid side %q for %s: it must be source or target", side, name)
		}
		takes = append(takes, merge.Take{Name: name, Source: side == client.Source})
	}
	return takes, nil
}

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
	after, last, lastErr := commitOrRange(body.Commit)
	options, optionsErr := mergeOptions("branch", body.Branch, body.MergeOptions)
	if err := cmp.Or(lastErr, optionsErr, validateOverride(body.OverrideChecks)); err != nil {
		return client.Result{}, err
	}
	options.Override, options.IsPreview = body.OverrideChecks, isPreview
	return d.runMerge(r, body, options, func(ctx context.Context, options merge.Options) (merge.Result, error) {
		return d.Merges.Revert(ctx, r.caller, after, last, options)
	})
}

// commitOrRange reads a revision, for which after is nil, or FROM..TO.
func commitOrRange(text string) (after *versioning.Revision, last versioning.Revision, err error) {
	if from, to, isRange := strings.Cut(text, ".."); isRange {
		first, err := versioning.ParseRevision(from)
		if err != nil || to == "" || to[0] == '.' {
			return nil, last, catalog.Invalidf("invalid range %.300q: expected FROM..TO", text)
		}
		after, text = &first, to
	}
	last, err = requiredRevision("commit", text)
	return after, last, err
}

func (d *door) cherryPick(r *request, body client.CherryPickRequest) (client.Result, error) {
	after, last, commitErr := commitOrRange(body.Commit)
	options, optionsErr := mergeOptions("branch", body.Branch, body.MergeOptions)
	if err := cmp.Or(commitErr, optionsErr); err != nil {
		return client.Result{}, err
	}
	return d.runMerge(r, body, options, func(ctx context.Context, options merge.Options) (merge.Result, error) {
		return d.Merges.CherryPick(ctx, r.caller, after, last, options)
	})
}

func (d *door) restore(r *request, body client.RestoreRequest) (client.Result, error) {
	from, fromErr := requiredRevision("from", body.From)
	var name catalog.Name
	var nameErr error
	if body.All == (body.Name != "") {
		nameErr = catalog.Invalidf(`invalid request: give either "name" or "all"`)
	} else if !body.All {
		name, nameErr = plainName(body.Name)
	}
	common := client.MergeOptions{DryRun: body.DryRun, ExpectedHead: body.ExpectedHead}
	options, optionsErr := mergeOptions("branch", body.Branch, common)
	if err := cmp.Or(fromErr, nameErr, optionsErr, validateOverride(body.OverrideChecks)); err != nil {
		return client.Result{}, err
	}
	options.Override = body.OverrideChecks
	return resultReply(d.Merges.Restore(r.ctx, r.caller, name, from, options))
}

func (d *door) reset(r *request, body client.ResetRequest) (result client.ResetResult, err error) {
	rev, revErr := requiredRevision("to", body.To)
	options, optionsErr := mergeOptions("branch", body.Branch, client.MergeOptions{ExpectedHead: body.ExpectedHead})
	if err := cmp.Or(revErr, optionsErr); err != nil {
		return result, err
	}
	reset, err := d.Refs.Reset(r.ctx, r.caller, options.Branch, rev, options.ExpectedHead)
	if err != nil {
		return result, err
	}
	from, to := presentCommit(reset.From), presentCommit(reset.To)
	return client.ResetResult{Branch: body.Branch, From: from, To: to, Notes: reset.Notes}, nil
}
