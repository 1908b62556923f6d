package api

import (
	"cmp"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/review"
)

func (d *door) presentReview(r *request, of *review.Request, err error) (client.Review, error) {
	if err != nil {
		return client.Review{}, err
	}
	of, progress, err := d.MergeRequests.Describe(r.ctx, r.caller, of)
	if err != nil {
		return client.Review{}, err
	}
	described := client.Review{
		NewReview: client.NewReview{
			Source: of.Source, Target: of.Target, Message: of.Message,
			Squash: of.Squash, Auto: of.IsAuto, Require: of.Require,
		},
		ID: of.ID, State: of.State, Author: of.Author, CreatedAt: of.CreatedAt, Commit: of.Commit, Failure: of.Failure,
		SourceCommit: idOrEmpty(progress.Commit),
	}
	described.Statuses = present.Each(progress.Statuses, func(s check.Status) client.CommitStatus {
		status := client.CommitStatus{
			Name: s.Name, State: s.State, Required: slices.Contains(progress.Required, s.Name),
			Description: s.Description, URL: s.URL, Reporter: s.Reporter,
		}
		if !s.At.IsZero() {
			status.Time = new(s.At.UTC())
		}
		return status
	})
	return described, nil
}

func (d *door) openReview(r *request, body client.NewReview) (client.Review, error) {
	source, sourceErr := requiredRevision("source", body.Source)
	target, targetErr := requiredRevision("target", body.Target)
	if err := cmp.Or(sourceErr, targetErr); err != nil {
		return client.Review{}, err
	}
	wanted := review.Request{Message: body.Message, Squash: body.Squash, IsAuto: body.Auto, Require: body.Require}
	opened, err := d.MergeRequests.Open(r.ctx, r.caller, source, target, wanted)
	return d.presentReview(r, opened, err)
}

type reviewsQuery struct {
	State string `query:"state" doc:"open, merged or closed. The default is all."`
	paging
}

func (d *door) listReviews(r *request, q reviewsQuery) (page client.ReviewPage, err error) {
	if !slices.Contains([]string{"", review.Open, review.Merged, review.Closed}, q.State) {
		return page, catalog.Invalidf("invalid state %.40q: it must be open, merged or closed", q.State)
	}
	after := func(listed *review.Request) position { return position{Number: listed.ID} }
	found, next, err := takePage(d.MergeRequests.List(r.ctx, r.caller, q.State, q.At.Number), q.size(), after)
	page = client.ReviewPage{Reviews: make([]client.Review, len(found)), NextPageToken: next}
	for i, listed := range found {
		page.Reviews[i], err = d.presentReview(r, listed, nil)
		if err != nil {
			break
		}
	}
	return page, err
}

type reviewID struct {
	ID int64 `path:"id" noun:"merge request"`
}

// toReview is a POST to one merge request.
type toReview[Body any] struct {
	reviewID
	Body Body
}

func (d *door) getReview(r *request, in reviewID) (client.Review, error) {
	found, err := d.MergeRequests.Get(r.ctx, r.caller, in.ID)
	return d.presentReview(r, found, err)
}

func (d *door) reportStatus(r *request, in toReview[client.StatusReport]) (client.Review, error) {
	status := check.Status{Name: in.Body.Name, State: in.Body.State, Description: in.Body.Description, URL: in.Body.URL}
	reported, err := d.MergeRequests.Report(r.ctx, r.caller, in.ID, in.Body.Commit, status)
	return d.presentReview(r, reported, err)
}

func (d *door) mergeReview(r *request, in toReview[client.ReviewMerge]) (client.Result, error) {
	expected, err := expectedRevision(in.Body.ExpectedSource)
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.MergeRequests.Merge(r.ctx, r.caller, in.ID, expected))
}

func (d *door) closeReview(r *request, in toReview[nothing]) (client.Review, error) {
	closed, err := d.MergeRequests.Close(r.ctx, r.caller, in.ID)
	return d.presentReview(r, closed, err)
}
