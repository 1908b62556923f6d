package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/words"
)

var outcomeStyles = map[string]style{
	"passed": green, "success": green, "merged": green, "failed": red, "failure": red, "closed": dim,
}

func outcome(word string) span { return cmp.Or(outcomeStyles[word], yellow).of(word) }

// Checks prints a line for each check.
func (p *Printer) Checks(list client.CheckList) {
	var rows [][]span
	for _, c := range list.Checks {
		scope := strings.Join(c.Tables, ", ")
		if len(c.Except) > 0 {
			scope += " except " + strings.Join(c.Except, ", ")
		}
		scope += " on " + strings.Join(c.Branches, ", ")
		if c.Direct {
			scope += ", direct commits too"
		}
		rows = append(rows, []span{bold.of(c.Name), cyan.of(c.Kind), plain(c.Severity), plain(scope)})
	}
	p.grid("", rows)
	if len(rows) == 0 {
		p.Line("No checks.")
	}
}

// AppliedChecks prints the checks of a file, and what applying it did.
func (p *Printer) AppliedChecks(list client.CheckList, dryRun bool) {
	if dryRun {
		p.Line("Dry run: the file is valid. The checks would be:")
	}
	p.Checks(list)
	if len(list.Removed) > 0 {
		p.Line("Removed: %s", strings.Join(list.Removed, ", "))
	}
	p.notes(list.Notes)
}

// Trial prints what the checks said of a merge that was not made.
func (p *Printer) Trial(r client.Result) {
	if r.Checks == nil {
		p.Line("No check of %s applies.", bold.of(r.Branch))
	} else {
		p.CheckRun(*r.Checks)
	}
	p.notes(r.Notes)
}

// CheckRunLine sums up a run.
func (p *Printer) CheckRunLine(run client.CheckRun) {
	what := "a commit to " + run.Branch
	if run.SourceCommit != "" {
		what = cmp.Or(run.Source, shortID(run.SourceCommit).text) + " into " + run.Branch
	}
	if run.Trial {
		what += ", a trial"
	} else if run.Commit != "" {
		what += ", landed as " + shortID(run.Commit).text
	}
	p.Line("%s  %s  %s  %s  %s", yellow.of(run.ID), dim.of(words.Timestamp(run.Time)),
		outcome(run.Outcome), bold.of(run.Author), what)
}

// CheckRun prints a run with all of its results.
func (p *Printer) CheckRun(run client.CheckRun) {
	p.CheckRunLine(run)
	p.Text("  ", run.Reason)
	p.checkResults(run.Results)
}

// landedChecks prints only what is to be looked at.
func (p *Printer) landedChecks(run client.CheckRun) {
	p.Line("Checks: %s (run %s)", outcome(run.Outcome), run.ID)
	p.checkResults(slices.DeleteFunc(slices.Clone(run.Results),
		func(r client.CheckResult) bool { return r.Outcome == "passed" }))
}

func (p *Printer) checkResults(results []client.CheckResult) {
	for _, r := range results {
		on := ""
		if r.Table != "" {
			on = " on " + r.Table
		}
		p.Line("  %s %s%s: %s", outcome(r.Outcome), bold.of(r.Check), on, r.Message)
		p.samples(r.Samples)
	}
}

func (p *Printer) samples(samples []map[string]*string) {
	if len(samples) == 0 {
		return
	}
	rows := make([][]span, 1+len(samples))
	for _, column := range slices.Sorted(maps.Keys(samples[0])) {
		rows[0] = append(rows[0], bold.of(column))
		for i, sample := range samples {
			cell := dim.of("NULL")
			if sample[column] != nil {
				cell = plain(*sample[column])
			}
			rows[i+1] = append(rows[i+1], cell)
		}
	}
	p.grid("      ", rows)
}

// ReviewLine sums up a merge request.
func (p *Printer) ReviewLine(r client.Review) {
	var remarks []string
	for _, status := range r.Statuses {
		if r.State == "open" && status.State != "success" {
			remarks = append(remarks, status.Name)
		}
	}
	remark := ""
	if len(remarks) > 0 {
		remark = ", waits for " + strings.Join(remarks, ", ")
	}
	if r.Auto && r.State == "open" {
		remark += ", merges itself"
	}
	p.Line("%s  %s  %s into %s, by %s%s", yellow.of(fmt.Sprint(r.ID)), outcome(r.State),
		bold.of(r.Source), bold.of(r.Target), r.Author, remark)
}

// Review prints a merge request with its statuses.
func (p *Printer) Review(r client.Review) {
	p.ReviewLine(r)
	p.Text("  ", r.Message)
	if r.SourceCommit != "" {
		p.Line("  source commit %s", shortID(r.SourceCommit))
	}
	var rows [][]span
	for _, status := range r.Statuses {
		rows = append(rows, []span{bold.of(status.Name), outcome(status.State), plain(status.Reporter),
			plain(status.Description), dim.of(status.URL)})
	}
	p.grid("  ", rows)
	if r.Commit != "" {
		p.Line("  merged as %s", shortID(r.Commit))
	}
	if r.Failure != "" {
		p.Line("  %s %s", red.of("not merged:"), r.Failure)
	}
}
