package api

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxLogRows   = 10_000
	maxRuns      = 1000
	maxStateRows = 100_000
)

// StateTables has what the API tells of refs and history as the tables of catalog.StateNamespace, for engines that
// have only SQL. It is safe for concurrent use.
type StateTables struct{ verbs *operations.Operations }

// ChecksTable is the one that has samples of rows.
const ChecksTable = "checks"

// NewStateTables returns the tables as columns and rows, which a format can serve.
func NewStateTables(verbs *operations.Operations) *StateTables { return &StateTables{verbs} }

// Names returns the tables that a listing shows. The others have revisions in their names.
func (s *StateTables) Names() []string {
	return []string{"branches", ChecksTable, "diff", "health", "log", "tags"}
}

// A space comes as + from some clients, and no revision has one.
var stateTableName = regexp.MustCompile(`^(\w+)(?:\([ +]*([^,()]+?)[ +]*(?:,[ +]*([^,()]+?)[ +]*)?\))?$`)

// Read returns a table as it is at this moment, for a client that is on a revision.
func (s *StateTables) Read(
	ctx context.Context, caller catalog.Caller, name catalog.Name, rev versioning.Revision,
) ([]catalog.StateColumn, []catalog.StateRow, error) {
	columns, rows, err := s.content(&request{ctx: ctx, caller: caller}, strings.ToLower(name.Last()), rev)
	if catalog.KindOf(err) == catalog.UnknownRevision {
		// It must not pass for a missing table, whose message engines do not show.
		err = catalog.Invalidf("%w", err)
	}
	if err == nil && len(rows) > maxStateRows {
		err = catalog.Errorf(catalog.TooLarge, "%s has over %d rows: use the API, which has pages", name, maxStateRows)
	}
	return columns, rows, err
}

func (s *StateTables) content(
	r *request, name string, own versioning.Revision,
) (columns []catalog.StateColumn, rows []catalog.StateRow, err error) {
	var given []versioning.Revision
	match := stateTableName.FindStringSubmatch(name)
	for i := 2; i < len(match) && match[i] != ""; i++ {
		revision, err := versioning.ParseRevision(match[i])
		if err != nil {
			return nil, nil, err
		}
		given = append(given, revision)
	}
	is := func(table string, revisions int) bool {
		return match != nil && match[1] == table && len(given) == revisions
	}
	switch {
	case is("branches", 0):
		rows, err = s.refs(r, versioning.Branch, branchRow)
		return branchColumns, rows, err
	case is("tags", 0):
		rows, err = s.refs(r, versioning.Tag, tagRow)
		return tagColumns, rows, err
	case is("log", 0), is("log", 1):
		rows, err = s.log(r, append(given, own)[0])
		return logColumns, rows, err
	case is(ChecksTable, 0):
		rows, err = s.checks(r)
		return checkColumns, rows, err
	case is("health", 0), is("health", 1):
		tables, err := s.verbs.Tables.Health(r.ctx, r.caller, append(given, own)[0])
		return healthColumns, each(tables, healthRow), err
	case is("diff", 0):
		rows, err = s.diff(r, versioning.Revision{}, own, true)
	case is("diff", 2), is("changes", 2):
		rows, err = s.diff(r, given[0], given[1], is("changes", 2))
	default:
		err = catalog.Errorf(catalog.NoSuchTable, "Table does not exist: %[1]s.%[2]s. "+
			"%[1]s has branches, tags, checks, health, health(REV), log, log(REV), "+
			"diff, diff(FROM,TO) and changes(FROM,TO)",
			catalog.StateNamespace, name)
	}
	return diffColumns, rows, err
}

func (s *StateTables) checks(r *request) (rows []catalog.StateRow, err error) {
	position := 0
	for run, err := range s.verbs.Checks.Runs(r.ctx, r.caller, "", "") {
		if err != nil || len(rows) >= maxLogRows || position == maxRuns {
			return rows, err
		}
		rows, position = append(rows, checkRows(position, run)...), position+1
	}
	return rows, nil
}

func (s *StateTables) refs(
	r *request, kind versioning.RefKind, row func(operations.Ref) catalog.StateRow,
) (rows []catalog.StateRow, err error) {
	for ref, err := range s.verbs.Refs.List(r.ctx, r.caller, kind, "") {
		if err != nil || len(rows) > maxStateRows {
			return rows, err
		}
		rows = append(rows, row(ref))
	}
	return rows, nil
}

func (s *StateTables) log(r *request, revision versioning.Revision) (rows []catalog.StateRow, err error) {
	for commit, err := range s.verbs.History.All(r.ctx, r.caller, revision) {
		if err != nil || len(rows) == maxLogRows {
			return rows, err
		}
		rows = append(rows, logRow(len(rows), commit))
	}
	return rows, nil
}

func (s *StateTables) diff(r *request, from, to versioning.Revision, sinceBase bool) ([]catalog.StateRow, error) {
	query := operations.DiffQuery{From: from, To: to, SinceBase: sinceBase, Limit: maxStateRows + 1}
	diff, err := s.verbs.History.Diff(r.ctx, r.caller, query)
	if err != nil {
		return nil, err
	}
	return each(diff.Differences, diffRow), nil
}

// The columns of the state tables. Queries depend on them, so new ones go at the end.
var (
	branchColumns = stateColumns("name head head_time:timestamptz head_author head_message " +
		"created_at:timestamptz created_by expires_at:timestamptz")
	tagColumns  = stateColumns("name head message meta:map created_at:timestamptz created_by")
	logColumns  = stateColumns("position:long id parents:list author committed_at:timestamptz message meta:map")
	diffColumns = stateColumns("name kind change old_name details rows_added:long rows_removed:long " +
		"files_added:long files_removed:long bytes_added:long bytes_removed:long partitions:list " +
		"deletes_added:long deletes_removed:long partition_count:long " +
		"rows_changed:long file_rows_added:long file_rows_removed:long")
)

// stateColumns reads NAME:TYPE, or NAME for a string.
func stateColumns(text string) (all []catalog.StateColumn) {
	for field := range strings.FieldsSeq(text) {
		name, kind, _ := strings.Cut(field, ":")
		all = append(all, catalog.StateColumn{Name: name, Type: cmp.Or(kind, "string")})
	}
	return all
}

func branchRow(ref operations.Ref) catalog.StateRow {
	head := ref.Commit
	return catalog.StateRow{
		ref.Name, head.ID.String(), head.Time, head.Author, head.Message, ref.CreatedAt, ref.Author, ref.ExpiresAt,
	}
}

func tagRow(ref operations.Ref) catalog.StateRow {
	return catalog.StateRow{ref.Name, ref.Commit.ID.String(), ref.Message, ref.Meta, ref.CreatedAt, ref.Author}
}

func logRow(position int, commit *versioning.Commit) catalog.StateRow {
	c := presentCommit(commit)
	return catalog.StateRow{position, c.ID, c.Parents, c.Author, c.Time, c.Message, c.Meta}
}

// diffRow has the diffColumns. What is not known is NULL, which an audit cannot take for no change.
func diffRow(difference format.Difference) catalog.StateRow {
	d := presentDifference(difference)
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
	fileRows := when(!difference.RowsUnknown || data.RowsUnknown) // a Hive table has neither count
	files := when(!difference.FilesUnknown)
	partitions := when(true)
	added, removed := data.Added, data.Removed
	return catalog.StateRow{
		d.Name, d.Kind, d.Change.Change, orNull(d.OldName), details(d), rows(added.Rows), rows(removed.Rows),
		files(added.DataFiles + added.DeleteFiles), files(removed.DataFiles + removed.DeleteFiles),
		files(added.Bytes), files(removed.Bytes), partitions(data.Partitions),
		files(added.Deletes), files(removed.Deletes), partitions(data.PartitionCount),
		rows(cmp.Or(data.Rows, &client.RowCounts{}).Changed), fileRows(added.FileRows), fileRows(removed.FileRows),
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

// checkColumns are those of the state table of results. They avoid the words that SQL reserves.
var checkColumns = stateColumns("run position:long run_at:timestamptz author branch source source_commit " +
	"merge_commit check_name kind table_name outcome offenders:long message samples:list")

// checkRows have the checkColumns. An override, which has no results, is one row.
func checkRows(position int, run *catalog.CheckRun) (rows []catalog.StateRow) {
	results := run.Results
	if run.Outcome == catalog.Overridden {
		results = []catalog.CheckResult{{Outcome: run.Outcome, Message: run.Reason}}
	}
	for _, r := range results {
		samples := each(r.Samples, catalog.Sample.String)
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
