package ui

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// comparison is what a source would bring to a target.
type comparison struct {
	Source, Target         string
	SourceHead, TargetHead client.Commit
	Changes                part[client.DiffPage]
	Commits                part[client.LogPage]
	Preview                part[client.Result]
	// HasChecks says that the server has any. Checks is their newest run on this very commit, or nil.
	HasChecks bool
	Checks    *client.CheckRun
	// IsBranchPair says that a merge request can be opened.
	IsBranchPair, IsTargetBranch bool
}

// IsAhead reports whether the source may have commits that the target lacks.
func (c comparison) IsAhead() bool {
	return len(c.Commits.Value.Commits) > 0 || c.Commits.Value.NextPageToken != "" || c.Commits.Problem != nil
}

// CanMerge reports whether there is something to merge, if need be by settling conflicts.
func (c comparison) CanMerge() bool {
	return c.IsTargetBranch && c.IsAhead() && (c.Preview.Problem == nil || len(c.Preview.Problem.Conflicts) > 0)
}

// comparing is a view with the comparison that it shows.
type comparing struct {
	view
	Comparison comparison
}

// Comparing hands both to the template that pages share.
func (w view) Comparing(c comparison) comparing { return comparing{w, c} }

func compare(v *visit) (page, error) {
	source, target := v.Field("source"), cmp.Or(v.Field("target"), "main")
	shown := page{template: "compare", Title: "Compare", Section: "compare"}
	if source == "" {
		return shown, nil
	}
	c, err := v.compare(source, target)
	shown.Title = "Compare " + shortRevision(source) + " with " + shortRevision(target)
	shown.Data, shown.next = c, c.Changes.Value.NextPageToken
	return shown, err
}

func (v *visit) compare(source, target string) (c comparison, err error) {
	c.Source, c.Target = source, target
	c.SourceHead, err = get[client.Commit](v, "commit", "rev", source)
	if err != nil {
		return c, err
	}
	c.TargetHead, err = get[client.Commit](v, "commit", "rev", target)
	if err != nil {
		return c, err
	}
	c.Changes = partOf(getPage[client.DiffPage](v, "diff",
		"from", c.TargetHead.ID, "to", c.SourceHead.ID, "merge_base", "true"))
	// A later page is of the first page's commit.
	if shown := c.Changes.Value.To; shown != "" && shown != c.SourceHead.ID {
		c.SourceHead, err = get[client.Commit](v, "commit", "rev", shown)
		if err != nil {
			return c, err
		}
	}
	// From the merge base, the walk need not cross all that the target has done since.
	commitsSince := func(id string) part[client.LogPage] {
		return partOf(get[client.LogPage](v, "graph", "rev", c.SourceHead.ID, "not", id, "limit", pageSize))
	}
	c.Commits = commitsSince(cmp.Or(c.Changes.Value.From, c.TargetHead.ID))
	if c.Commits.Problem != nil && c.Commits.Problem.Type == "forbidden" {
		c.Commits = commitsSince(c.TargetHead.ID)
	}
	c.IsTargetBranch = v.isBranch(target)
	if !c.IsTargetBranch {
		return c, nil
	}
	c.IsBranchPair = v.isBranch(source)
	c.Preview = partOf(get[client.Result](v, "merge/preview", "source", source, "target", target))
	checks, err := get[client.CheckList](v, "checks")
	c.HasChecks = len(checks.Checks) > 0
	if !c.HasChecks {
		return c, err
	}
	listedBy := target
	if c.IsBranchPair {
		listedBy = source
	}
	runs, err := get[client.CheckRunPage](v, "check-runs", "branch", listedBy, "limit", pageSize)
	if i := slices.IndexFunc(runs.Runs, func(run client.CheckRun) bool {
		return run.SourceCommit == c.SourceHead.ID && strings.EqualFold(run.Branch, target)
	}); i >= 0 {
		c.Checks = &runs.Runs[i]
	}
	return c, err
}

func (v *visit) isBranch(rev string) bool {
	_, err := get[client.Ref](v, "branches/"+url.PathEscape(rev))
	return err == nil
}

func runChecks(v *visit) (page, error) {
	trial := client.TrialRequest{Source: v.Field("source"), Target: v.Field("target")}
	_, err := post[client.Result](v, "check-runs", trial)
	if problem := problemOf(err); problem != nil && problem.Checks == nil {
		return page{}, err
	}
	return page{redirect: localAddress(v.Field("next"))}, nil
}

func checkRun(v *visit) (page, error) {
	run, err := get[*client.CheckRun](v, v.itemPath("check-runs"))
	return page{template: "checks", Title: "Checks", Data: run}, err
}
