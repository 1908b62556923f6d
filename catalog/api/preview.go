package api

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/versioning"
)

// recordNothing is what sets a preview apart from a dry run, which commits the changed files of Hive tables first.
func recordNothing(context.Context, catalog.Caller, versioning.Revision, bool) ([]string, error) {
	return nil, nil
}

func (d *door) previewMerge(r *request) (client.Result, error) {
	source, err := requiredRevision("source", r.QueryParam("source"))
	if err != nil {
		return client.Result{}, err
	}
	target, err := requiredRevision("target", r.QueryParam("target"))
	if err != nil {
		return client.Result{}, err
	}
	// As a trial, it is also open to those who write the source.
	return presentResult(d.previewer.Merge(r.ctx, r.caller, source, false, merge.Options{Branch: target, DryRun: true, IsTrial: true}))
}

func (d *door) previewRevert(r *request) (client.Result, error) {
	return d.revertWith(d.previewer, r, client.RevertRequest{
		Commit: r.QueryParam("commit"), Branch: r.QueryParam("branch"), MergeOptions: client.MergeOptions{DryRun: true},
	})
}
