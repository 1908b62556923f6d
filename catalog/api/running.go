package api

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/merge/running"
)

// mergeVerb is a call of a merge, a revert or a cherry-pick.
type mergeVerb = func(context.Context, merge.Options) (merge.Result, error)

// runMerge calls a verb so that it can be watched, cancelled and repeated. body is its request.
func (d *door) runMerge(r *request, body any, options merge.Options, verb mergeVerb) (client.Result, error) {
	if options.IsPreview {
		return resultReply(verb(r.ctx, options))
	}
	run := running.Request{Key: r.key, Options: options, Do: verb, Present: resultReply, Explain: replyTo}
	switch body := body.(type) {
	case client.MergeRequest:
		run.Kind, run.Source, run.ID = "merge", body.Source, body.ID
	case client.RevertRequest:
		run.Kind, run.Source, run.ID = "revert", body.Commit, body.ID
	case client.CherryPickRequest:
		run.Kind, run.Source, run.ID = "cherry-pick", body.Commit, body.ID
	}
	content, err := json.Marshal(body)
	if err != nil {
		return client.Result{}, err
	}
	run.Digest = fmt.Sprintf("%s %x", run.Kind, sha256.Sum256(content))
	return d.RunningMerges.Run(r.ctx, r.caller, run)
}

// withKey has the description name the header client.KeyHeader. It follows withAuthor.
func (r route) withKey() route {
	r.Parameters = append(r.Parameters, &huma.Param{
		Name: client.KeyHeader, In: "header", Schema: &huma.Schema{Type: huma.TypeString},
		Description: "A UUID. For at least an hour, a repeat with the same key waits for the first outcome and " +
			"gets it. With or without a key, the request goes on even if the caller does not wait.",
	})
	return r
}

func (d *door) listRunningMerges(r *request, _ nothing) (client.RunningMergeList, error) {
	merges, err := d.RunningMerges.List(r.ctx, r.caller)
	return client.RunningMergeList{Merges: merges}, err
}

type runningMergeID struct {
	ID string `path:"id"`
}

func (d *door) cancelMerge(r *request, in runningMergeID) (client.RunningMerge, error) {
	return d.RunningMerges.Cancel(r.ctx, r.caller, in.ID)
}
