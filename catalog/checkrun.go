package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Outcome is what came of a check, or of all checks of a change.
type Outcome string

// The outcomes. Only Failed stops a change, and only a whole run is Overridden.
const (
	Passed      Outcome = "passed"
	Warned      Outcome = "warned"
	Quarantined Outcome = "quarantined"
	Failed      Outcome = "failed"
	Overridden  Outcome = "overridden"
)

// CheckRun is what the checks said of one change to a branch. Its JSON is the stored format.
type CheckRun struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Author string    `json:"author"`
	Branch string    `json:"branch"`
	// SourceCommit is empty for a direct write, and Source also if no branch named that commit.
	Source       string `json:"source,omitempty"`
	SourceCommit string `json:"source_commit,omitempty"`
	// Commit is empty unless the change landed.
	Commit  string  `json:"commit,omitempty"`
	IsTrial bool    `json:"trial,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Reason is an override's.
	Reason string `json:"reason,omitempty"`
	// Results has the worst first.
	Results []CheckResult `json:"results"`
	// NamesAllReads is false in runs of format 1, whose results may tell of any table.
	NamesAllReads bool `json:"names_all_reads,omitempty"`
}

// CheckResult is what one check said of one table, or of the whole change.
type CheckResult struct {
	Check   string  `json:"check"`
	Kind    string  `json:"kind"`
	Table   Name    `json:"table,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Rows counts the offenders.
	Rows    int64    `json:"rows,omitempty"`
	Message string   `json:"message"`
	Samples []Sample `json:"samples,omitempty"`
	// Reads holds the other tables that the message or the samples may tell of.
	Reads []Name `json:"reads,omitempty"`
}

// UnknownTable stands for the owner of a file that is in no table's folders. Among Reads it is a stored format.
var UnknownTable = Name{"*", "*"}

// IsUnknownTable reports whether n is UnknownTable.
func (n Name) IsUnknownTable() bool { return slices.Equal(n, UnknownTable) }

// Sample is some columns of a row, as text. A nil value is NULL.
type Sample map[string]*string

func (s Sample) String() string {
	var cells []string
	for _, column := range slices.Sorted(maps.Keys(s)) {
		value := "NULL"
		if s[column] != nil {
			value = strconv.Quote(*s[column])
		}
		cells = append(cells, column+"="+value)
	}
	return strings.Join(cells, ", ")
}

func (r CheckResult) String() string {
	subject := r.Check
	if len(r.Table) > 0 {
		subject += " on " + r.Table.String()
	}
	return fmt.Sprintf("%s %s: %s", subject, r.Outcome, r.Message)
}

// ChecksFailed is the error of a change that checks stopped.
type ChecksFailed struct{ Run *CheckRun }

func (e ChecksFailed) Error() string {
	const shown, samplesShown = 20, 3
	failed := slices.DeleteFunc(slices.Clone(e.Run.Results), func(r CheckResult) bool { return r.Outcome != Failed })
	var text strings.Builder
	fmt.Fprintf(&text, "the checks of %s failed, so nothing was changed (run %s):", e.Run.Branch, e.Run.ID)
	for _, result := range failed[:min(len(failed), shown)] {
		fmt.Fprintf(&text, "\n%s", result)
		for _, sample := range result.Samples[:min(len(result.Samples), samplesShown)] {
			fmt.Fprintf(&text, "\n  %s", sample)
		}
	}
	if len(failed) > shown {
		fmt.Fprintf(&text, "\nand %d more", len(failed)-shown)
	}
	return text.String()
}

// SeenBy returns the run as the caller may see it, or nil. A result's rows come from both branches.
func (r *CheckRun) SeenBy(caller Caller) *CheckRun {
	p := caller.restricted()
	if p == nil {
		return r
	}
	target, source := p.scope(Read, r.Branch), p.scope(Read, everyRef)
	if r.SourceCommit == "" || r.Author == p.Name {
		source = target
	} else if r.Source != "" {
		source = p.scope(Read, r.Source)
	}
	if len(target) == 0 || len(source) == 0 {
		return nil
	}
	isHidden := func(table Name) bool {
		if table.IsUnknownTable() {
			return !caller.MayReadEverything()
		}
		return len(table) > 0 && (!target.covers(table.Parent()) || !source.covers(table.Parent()))
	}
	seen := *r
	seen.Results = nil
	if r.Reason != "" && r.Author != p.Name && !target.isEverything() {
		seen.Reason = HiddenMessage // the commit has it, for those who may read its changes
	}
	for _, result := range r.Results {
		if slices.ContainsFunc(result.Reads, isHidden) || !r.NamesAllReads && isHidden(UnknownTable) {
			result.Message, result.Samples, result.Reads = "it reads a table that you may not", nil, nil
		}
		if !isHidden(result.Table) {
			seen.Results = append(seen.Results, result)
		}
	}
	return &seen
}
