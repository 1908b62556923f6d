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
	Severity string   `json:"severity" enum:"fail,warn,quarantine"`
	Branches []string `json:"branches"`
	Tables   []string `json:"tables"`
	Except   []string `json:"except,omitempty"`
	Direct   bool     `json:"direct" doc:"It also runs on commits that are no merges."`
}

// CheckList is the checks in the order of their file.
type CheckList struct {
	Checks  []Check  `json:"checks"`
	Removed []string `json:"removed,omitempty" doc:"Those that an applied file no longer has."`
	Notes   []string `json:"notes,omitempty"`
}

// ChecksFile is the text that replaces all checks.
type ChecksFile struct {
	YAML   string `json:"yaml"`
	DryRun bool   `json:"dry_run,omitempty"`
}

// CheckRun is what the checks said of one change to a branch.
type CheckRun struct {
	ID           string        `json:"id"`
	Time         time.Time     `json:"time"`
	Author       string        `json:"author"`
	Branch       string        `json:"branch"`
	Source       string        `json:"source,omitempty" doc:"The branch that named the source commit, if any."`
	SourceCommit string        `json:"source_commit,omitempty" doc:"Absent for a direct write."`
	Commit       string        `json:"commit,omitempty" doc:"Present if the change landed."`
	Trial        bool          `json:"trial"`
	Outcome      string        `json:"outcome" enum:"passed,warned,quarantined,failed,overridden"`
	Reason       string        `json:"reason,omitempty" doc:"An override's."`
	Results      []CheckResult `json:"results" doc:"The worst first."`
}

// CheckResult is what one check said of one table, or of the whole change.
type CheckResult struct {
	Check   string               `json:"check"`
	Kind    string               `json:"kind"`
	Table   string               `json:"table,omitempty"`
	Outcome string               `json:"outcome" enum:"passed,warned,quarantined,failed"`
	Rows    int64                `json:"rows" doc:"The number of offenders."`
	Message string               `json:"message"`
	Samples []map[string]*string `json:"samples" doc:"A few offenders, as text by column."`
}

// CheckRunPage is some runs, newest first.
type CheckRunPage struct {
	Runs          []CheckRun `json:"runs"`
	NextPageToken string     `json:"next_page_token,omitempty" schema:"PageToken"`
}

// TrialRequest asks what the checks would say of a merge.
type TrialRequest struct {
	RowChoices
	Source string `json:"source" schema:"Revision"`
	Target string `json:"target,omitempty" doc:"The default is main."`
	Whole  bool   `json:"whole,omitempty" doc:"Check all rows at the source instead, as happens if it is the target."`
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
	return pages(ctx, c, "check-runs", url.Values{"branch": {branch}}, func(p CheckRunPage) ([]CheckRun, string) {
		return p.Runs, p.NextPageToken
	})
}

// CheckRun returns one run.
func (c *Client) CheckRun(ctx context.Context, id string) (CheckRun, error) {
	return get[CheckRun](ctx, c, "check-runs/"+url.PathEscape(id), nil)
}
