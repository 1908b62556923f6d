package client

import (
	"context"
	"errors"
	"iter"
	"net/url"
	"time"
)

// Check is what anyone may know of a check.
type Check struct {
	Name     string   `json:"name"`
	Kind     string   `json:"kind"`
	Severity string   `json:"severity"`
	Branches []string `json:"branches"`
	Tables   []string `json:"tables"`
	Except   []string `json:"except,omitempty"`
	// Direct means that it also runs on commits that are no merges.
	Direct bool `json:"direct"`
}

// CheckList is the checks in the order of their file.
type CheckList struct {
	Checks []Check `json:"checks"`
	// Removed and Notes come from applying a file.
	Removed []string `json:"removed,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// ChecksFile is the text that replaces all checks.
type ChecksFile struct {
	YAML   string `json:"yaml"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// CheckRun is what the checks said of one change to a branch.
type CheckRun struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	Branch string    `json:"branch"`
	// SourceCommit is empty for a direct write, and Source also if no branch named that commit.
	Source       string `json:"source,omitempty"`
	SourceCommit string `json:"source_commit,omitempty"`
	// Commit is empty unless the change landed.
	Commit string `json:"commit,omitempty"`
	Trial  bool   `json:"trial"`
	// Outcome is that of the worst result, or overridden.
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	// Results has the worst first.
	Results []CheckResult `json:"results"`
}

// CheckResult is what one check said of one table, or of the whole change.
type CheckResult struct {
	Check string `json:"check"`
	Kind  string `json:"kind"`
	Table string `json:"table,omitempty"`
	// Outcome is passed, warned, quarantined or failed.
	Outcome string `json:"outcome"`
	// Rows counts the offenders, of which Samples has a few, as text by column. A nil value is NULL.
	Rows    int64                `json:"rows"`
	Message string               `json:"message"`
	Samples []map[string]*string `json:"samples"`
}

// CheckRunPage is some runs, newest first.
type CheckRunPage struct {
	Runs          []CheckRun `json:"runs"`
	NextPageToken string     `json:"next_page_token,omitempty"`
}

// TrialRequest asks what the checks would say of a merge. Target is main by default.
type TrialRequest struct {
	Source string `json:"source"`
	Target string `json:"target,omitempty"`
	// Whole checks all rows of the source's tables instead. That is also what happens if it is the target.
	Whole bool `json:"whole,omitempty"`
}

// IsCheckFailure reports whether err says that checks or statuses stopped a change.
func IsCheckFailure(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Type == "check_failed"
}

// Checks returns the checks.
func (c *Client) Checks(ctx context.Context) (CheckList, error) {
	return get[CheckList](ctx, c, "checks", nil)
}

// ApplyChecks replaces all checks.
func (c *Client) ApplyChecks(ctx context.Context, file ChecksFile) (CheckList, error) {
	return post[CheckList](ctx, c, "checks", file)
}

// RunChecks fails as the merge would, and commits nothing.
func (c *Client) RunChecks(ctx context.Context, request TrialRequest) (Result, error) {
	return post[Result](ctx, c, "check-runs", request)
}

// CheckRuns yields the runs into or from a branch or, for none, all of them, newest first.
func (c *Client) CheckRuns(ctx context.Context, branch string) iter.Seq2[CheckRun, error] {
	return pages(ctx, c, "check-runs", url.Values{"branch": {branch}}, func(p CheckRunPage) ([]CheckRun, string) { return p.Runs, p.NextPageToken })
}

// CheckRun returns one run.
func (c *Client) CheckRun(ctx context.Context, id string) (CheckRun, error) {
	return get[CheckRun](ctx, c, "check-runs/"+url.PathEscape(id), nil)
}
