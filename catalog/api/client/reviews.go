package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"
)

// NewReview opens a merge request.
type NewReview struct {
	Source  string   `json:"source"`
	Target  string   `json:"target"`
	Message string   `json:"message,omitempty" doc:"It becomes the merge's."`
	Squash  bool     `json:"squash,omitempty"`
	Auto    bool     `json:"auto,omitempty" doc:"Merge when all is green."`
	Require []string `json:"require,omitempty" doc:"Statuses that it needs besides those of the target's checks."`
}

// Review is a merge request: a merge that waits for outside systems to report on its source.
type Review struct {
	NewReview
	ID           int64          `json:"id"`
	State        string         `json:"state" enum:"open,merged,closed"`
	Author       string         `json:"author"`
	CreatedAt    time.Time      `json:"created_at"`
	SourceCommit string         `json:"source_commit,omitempty" doc:"The source's head, or what was merged."`
	Statuses     []CommitStatus `json:"statuses" doc:"Those of that commit."`
	Commit       string         `json:"commit,omitempty" doc:"The merge."`
	Failure      string         `json:"failure,omitempty" doc:"Why it last failed to merge itself."`
}

// CommitStatus is an outside system's word on a commit.
type CommitStatus struct {
	Name        string     `json:"name"`
	State       string     `json:"state" enum:"missing,pending,success,failure"`
	Required    bool       `json:"required"`
	Description string     `json:"description,omitempty"`
	URL         string     `json:"url,omitempty"`
	Reporter    string     `json:"reporter,omitempty"`
	Time        *time.Time `json:"time,omitempty"`
}

// StatusReport sets a status.
type StatusReport struct {
	Commit      string `json:"commit" doc:"At least 8 digits of the commit that was tested, which must still be the source's head."`
	Name        string `json:"name"`
	State       string `json:"state" enum:"pending,success,failure"`
	Description string `json:"description,omitempty"`
	URL         string `json:"url,omitempty"`
}

// ReviewMerge asks to merge a request.
type ReviewMerge struct {
	RowChoices
	Take           map[string]Side `json:"take,omitempty" schema:"side" doc:"As for a merge."`
	ExpectedSource string          `json:"expected_source,omitempty" doc:"A commit id. The request fails if the source is anywhere else."`
}

// ReviewPage is some merge requests, newest first.
type ReviewPage struct {
	Reviews       []Review `json:"merge_requests"`
	NextPageToken string   `json:"next_page_token,omitempty" schema:"PageToken"`
}

func reviewPath(id int64) string { return "merge-requests/" + strconv.FormatInt(id, 10) }

// OpenReview opens a merge request.
func (c *Client) OpenReview(ctx context.Context, request NewReview) (Review, error) {
	return post[Review](ctx, c, "merge-requests", request)
}

// Reviews yields the merge requests in a state or, for none, all of them, newest first.
func (c *Client) Reviews(ctx context.Context, state string) iter.Seq2[Review, error] {
	return pages(ctx, c, "merge-requests", url.Values{"state": {state}}, func(p ReviewPage) ([]Review, string) {
		return p.Reviews, p.NextPageToken
	})
}

// Review returns one merge request.
func (c *Client) Review(ctx context.Context, id int64) (Review, error) {
	return get[Review](ctx, c, reviewPath(id), nil)
}

// ReportStatus returns the merge request as it then is.
func (c *Client) ReportStatus(ctx context.Context, id int64, report StatusReport) (Review, error) {
	return post[Review](ctx, c, reviewPath(id)+"/statuses", report)
}

// MergeReview merges a request whose statuses are green.
func (c *Client) MergeReview(ctx context.Context, id int64) (Result, error) {
	return c.MergeReviewWith(ctx, id, ReviewMerge{})
}

// MergeReviewWith is MergeReview with options.
func (c *Client) MergeReviewWith(ctx context.Context, id int64, request ReviewMerge) (Result, error) {
	return post[Result](ctx, c, reviewPath(id)+"/merge", request)
}

// CloseReview ends a merge request without merging.
func (c *Client) CloseReview(ctx context.Context, id int64) (Review, error) {
	return post[Review](ctx, c, reviewPath(id)+"/close", struct{}{})
}
