package present

import (
	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// CheckRun returns nil for nil.
func CheckRun(run *catalog.CheckRun) *client.CheckRun {
	if run == nil {
		return nil
	}
	described := &client.CheckRun{
		ID: run.ID, Time: run.Time, Author: run.Author, Branch: run.Branch, Source: run.Source,
		SourceCommit: run.SourceCommit, Commit: run.Commit, Trial: run.IsTrial, Outcome: string(run.Outcome),
		Reason: run.Reason, Results: []client.CheckResult{},
	}
	for _, r := range run.Results {
		samples := Each(r.Samples, func(sample catalog.Sample) map[string]*string { return sample })
		described.Results = append(described.Results, client.CheckResult{
			Check: r.Check, Kind: r.Kind, Table: r.Table.String(), Outcome: string(r.Outcome), Rows: r.Rows,
			Message: r.Message, Samples: samples,
		})
	}
	return described
}

// CheckColumns are those of the state table of results. They avoid the words that SQL reserves.
var CheckColumns = columns("run position:long run_at:timestamptz author branch source source_commit merge_commit " +
	"check_name kind table_name outcome offenders:long message samples:list")

// CheckRows have the CheckColumns. An override, which has no results, is one row.
func CheckRows(position int, run *catalog.CheckRun) (rows []catalog.StateRow) {
	orNull := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	results := run.Results
	if run.Outcome == catalog.Overridden {
		results = []catalog.CheckResult{{Outcome: run.Outcome, Message: run.Reason}}
	}
	for _, r := range results {
		samples := Each(r.Samples, catalog.Sample.String)
		rows = append(rows, catalog.StateRow{
			run.ID, position, run.Time, run.Author, run.Branch,
			orNull(run.Source), orNull(run.SourceCommit), orNull(run.Commit), orNull(r.Check), orNull(r.Kind),
			orNull(r.Table.String()), string(r.Outcome), r.Rows, r.Message, samples,
		})
	}
	return rows
}
