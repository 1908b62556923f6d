package present

import (
	"cmp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

// The columns of the state tables. Queries depend on them, so new ones go at the end.
var (
	BranchColumns = columns("name head head_time:timestamptz head_author head_message " +
		"created_at:timestamptz created_by expires_at:timestamptz")
	TagColumns  = columns("name head message meta:map created_at:timestamptz created_by")
	LogColumns  = columns("position:long id parents:list author committed_at:timestamptz message meta:map")
	DiffColumns = columns("name kind change old_name details rows_added:long rows_removed:long " +
		"files_added:long files_removed:long bytes_added:long bytes_removed:long partitions:list " +
		"deletes_added:long deletes_removed:long partition_count:long")
)

// columns reads NAME:TYPE, or NAME for a string.
func columns(text string) (all []catalog.StateColumn) {
	for field := range strings.FieldsSeq(text) {
		name, kind, _ := strings.Cut(field, ":")
		all = append(all, catalog.StateColumn{Name: name, Type: cmp.Or(kind, "string")})
	}
	return all
}

// BranchRow has the BranchColumns.
func BranchRow(ref operations.Ref) catalog.StateRow {
	head := ref.Commit
	return catalog.StateRow{
		ref.Name, head.ID.String(), head.Time, head.Author, head.Message, ref.CreatedAt, ref.Author, ref.ExpiresAt,
	}
}

// TagRow has the TagColumns.
func TagRow(ref operations.Ref) catalog.StateRow {
	return catalog.StateRow{ref.Name, ref.Commit.ID.String(), ref.Message, ref.Meta, ref.CreatedAt, ref.Author}
}

// LogRow has the LogColumns.
func LogRow(position int, commit *versioning.Commit) catalog.StateRow {
	c := Commit(commit)
	return catalog.StateRow{position, c.ID, c.Parents, c.Author, c.Time, c.Message, c.Meta}
}

// DiffRow has the DiffColumns. What is not known is NULL, which an audit cannot take for no change.
func DiffRow(difference format.Difference) catalog.StateRow {
	d := Difference(difference)
	data := cmp.Or(d.Data, &client.DataChange{Partitions: []string{}})
	when := func(known bool) func(any) any {
		return func(value any) any {
			if !known || d.Problem != "" {
				return nil
			}
			return value
		}
	}
	rows := when(!difference.RowsUnknown)
	files := when(!difference.FilesUnknown)
	partitions := when(true)
	added, removed := data.Added, data.Removed
	return catalog.StateRow{
		d.Name, d.Kind, d.Change.Change, orNull(d.OldName), details(d), rows(added.Rows), rows(removed.Rows),
		files(added.DataFiles + added.DeleteFiles), files(removed.DataFiles + removed.DeleteFiles),
		files(added.Bytes), files(removed.Bytes), partitions(data.Partitions),
		files(added.Deletes), files(removed.Deletes), partitions(data.PartitionCount),
	}
}

// details has a line for each column, setting and property that went or came.
func details(d client.Difference) string {
	var lines []string
	add := func(label string, from, to *string) {
		if from != nil {
			lines = append(lines, "- "+label+*from)
		}
		if to != nil {
			lines = append(lines, "+ "+label+*to)
		}
	}
	for _, change := range d.Columns {
		add("column ", change.From.Describe(), change.To.Describe())
	}
	for _, setting := range d.Settings {
		add(setting.Name+": ", setting.From, setting.To)
	}
	for _, property := range d.Properties {
		add("property "+property.Name+" = ", property.From, property.To)
	}
	if d.Problem != "" {
		lines = append(lines, "! "+d.Problem)
	}
	return strings.Join(lines, "\n")
}

// CheckColumns are those of the state table of results. They avoid the words that SQL reserves.
var CheckColumns = columns("run position:long run_at:timestamptz author branch source source_commit merge_commit " +
	"check_name kind table_name outcome offenders:long message samples:list")

// CheckRows have the CheckColumns. An override, which has no results, is one row.
func CheckRows(position int, run *catalog.CheckRun) (rows []catalog.StateRow) {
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

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
