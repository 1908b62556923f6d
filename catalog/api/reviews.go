package api

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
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
		NewReview: client.NewReview{Source: of.Source, Target: of.Target, Message: of.Message, Squash: of.Squash, Auto: of.IsAuto, Require: of.Require},
		ID:        of.ID, State: of.State, Author: of.Author, CreatedAt: of.CreatedAt, Commit: of.Commit, Failure: of.Failure,
	}
	if !progress.Commit.IsZero() {
		described.SourceCommit = progress.Commit.String()
	}
	described.Statuses = each(progress.Statuses, func(s check.Status) client.CommitStatus {
		status := client.CommitStatus{Name: s.Name, State: s.State, Required: slices.Contains(progress.Required, s.Name), Description: s.Description, URL: s.URL, Reporter: s.Reporter}
		if !s.At.IsZero() {
			status.Time = new(s.At.UTC())
		}
		return status
	})
	return described, nil
}

func (d *door) openReview(r *request) (client.Review, error) {
	var body client.NewReview
	if err := r.decode(&body); err != nil {
		return client.Review{}, err
	}
	source, err := requiredRevision("source", body.Source)
	if err != nil {
		return client.Review{}, err
	}
	target, err := requiredRevision("target", body.Target)
	if err != nil {
		return client.Review{}, err
	}
	opened, err := d.MergeRequests.Open(r.ctx, r.caller, source, target, review.Request{Message: body.Message, Squash: body.Squash, IsAuto: body.Auto, Require: body.Require})
	return d.presentReview(r, opened, err)
}

func (d *door) listReviews(r *request) (client.ReviewPage, error) {
	page, state := client.ReviewPage{Reviews: []client.Review{}}, r.QueryParam("state")
	at, size, err := r.page()
	if err != nil {
		return page, err
	} else if !slices.Contains([]string{"", review.Open, review.Merged, review.Closed}, state) {
		return page, catalog.Errorf(catalog.Invalid, "invalid state %.40q: it must be open, merged or closed", state)
	}
	for listed, err := range d.MergeRequests.List(r.ctx, r.caller, state, at.Number) {
		if len(page.Reviews) == size {
			page.NextPageToken = position{Number: page.Reviews[size-1].ID}.token()
			break
		}
		described, err := d.presentReview(r, listed, err)
		if err != nil {
			return page, err
		}
		page.Reviews = append(page.Reviews, described)
	}
	return page, nil
}

// reviewID also decodes the body, unless that is nil.
func (r *request) reviewID(body any) (int64, error) {
	id, err := r.number("merge request")
	if err == nil && body != nil {
		err = r.decode(body)
	}
	return id, err
}

func (d *door) getReview(r *request) (client.Review, error) {
	id, err := r.reviewID(nil)
	if err != nil {
		return client.Review{}, err
	}
	found, err := d.MergeRequests.Get(r.ctx, r.caller, id)
	return d.presentReview(r, found, err)
}

func (d *door) reportStatus(r *request) (client.Review, error) {
	var body client.StatusReport
	id, err := r.reviewID(&body)
	if err != nil {
		return client.Review{}, err
	}
	reported, err := d.MergeRequests.Report(r.ctx, r.caller, id, body.Commit, check.Status{Name: body.Name, State: body.State, Description: body.Description, URL: body.URL})
	return d.presentReview(r, reported, err)
}

func (d *door) mergeReview(r *request) (client.Result, error) {
	var body client.ReviewMerge
	id, err := r.reviewID(&body)
	if err != nil {
		return client.Result{}, err
	}
	expected, err := expectedRevision(body.ExpectedSource)
	if err != nil {
		return client.Result{}, err
	}
	return presentResult(d.MergeRequests.Merge(r.ctx, r.caller, id, expected))
}

func (d *door) closeReview(r *request) (client.Review, error) {
	id, err := r.reviewID(&struct{}{})
	if err != nil {
		return client.Review{}, err
	}
	closed, err := d.MergeRequests.Close(r.ctx, r.caller, id)
	return d.presentReview(r, closed, err)
}
