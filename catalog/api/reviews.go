package api

import (
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/review"
)

func presentReview(of *review.Described) client.Review {
	described := client.Review{
		NewReview: client.NewReview{
			Source: of.Source, Target: of.Target, Message: of.Message,
			Squash: of.Squash, Auto: of.IsAuto, Require: of.Require,
		},
		ID: of.ID, State: of.State, Author: of.Author, CreatedAt: of.CreatedAt, Commit: of.Commit, Failure: of.Failure,
		SourceCommit: idOrEmpty(of.Progress.Commit),
	}
	described.Statuses = each(of.Progress.Statuses, func(s check.Status) client.CommitStatus {
		status := client.CommitStatus{
			Name: s.Name, State: s.State, Required: slices.Contains(of.Progress.Required, s.Name),
			Description: s.Description, URL: s.URL, Reporter: s.Reporter,
		}
		if !s.At.IsZero() {
			status.Time = new(s.At.UTC())
		}
		return status
	})
	return described
}

func (d *door) openReview(r *request, body client.NewReview) (client.Review, error) {
	source, sourceErr := requiredRevision("source", body.Source)
	target, targetErr := requiredRevision("target", body.Target)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return client.Review{}, err
	}
	wanted := review.Request{Message: body.Message, Squash: body.Squash, IsAuto: body.Auto, Require: body.Require}
	return reviewReply(d.MergeRequests.Open(r.ctx, r.caller, source, target, wanted))
}

type reviewsQuery struct {
	State string `query:"state" enum:"open,merged,closed" doc:"The default is all."`
	Paging
}

func (d *door) listReviews(r *request, q reviewsQuery) (client.ReviewPage, error) {
	after := func(listed *review.Described) position { return position{Number: listed.ID} }
	found, next, err := takePage(d.MergeRequests.List(r.ctx, r.caller, q.State, q.At.Number), q.size(), after)
	return client.ReviewPage{Reviews: each(found, presentReview), NextPageToken: next}, err
}

// ReviewID names a merge request.
type ReviewID struct {
	ID int64 `path:"id"`
}

// toReview is a POST to one merge request.
type toReview[Body any] struct {
	ReviewID
	Body Body
}

func (d *door) getReview(r *request, in ReviewID) (client.Review, error) {
	return reviewReply(d.MergeRequests.Get(r.ctx, r.caller, in.ID))
}

func (d *door) reportStatus(r *request, in toReview[client.StatusReport]) (client.Review, error) {
	status := check.Status{Name: in.Body.Name, State: in.Body.State, Description: in.Body.Description, URL: in.Body.URL}
	return reviewReply(d.MergeRequests.Report(r.ctx, r.caller, in.ID, in.Body.Commit, status))
}

func (d *door) mergeReview(r *request, in toReview[client.ReviewMerge]) (client.Result, error) {
	expected, expectedErr := expectedRevision(in.Body.ExpectedSource)
	options, optionsErr := rowOptions(in.Body.RowChoices)
	takes, takesErr := parseTakes(in.Body.Take)
	if err := cmp.Or(expectedErr, optionsErr, takesErr); err != nil {
		return client.Result{}, err
	}
	options.Takes = takes
	return resultReply(d.MergeRequests.Merge(r.ctx, r.caller, in.ID, expected, options))
}

func (d *door) closeReview(r *request, in toReview[nothing]) (client.Review, error) {
	return reviewReply(d.MergeRequests.Close(r.ctx, r.caller, in.ID))
}
