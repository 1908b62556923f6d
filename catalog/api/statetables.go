package api

import (
	"context"
	"regexp"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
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

// NewStateTables returns the tables as columns and rows, which a format can serve.
func NewStateTables(verbs *operations.Operations) *StateTables { return &StateTables{verbs} }

// Names returns the tables that a listing shows. The others have revisions in their names.
func (s *StateTables) Names() []string { return []string{"branches", "checks", "diff", "log", "tags"} }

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
		rows, err = s.refs(r, versioning.Branch, present.BranchRow)
		return present.BranchColumns, rows, err
	case is("tags", 0):
		rows, err = s.refs(r, versioning.Tag, present.TagRow)
		return present.TagColumns, rows, err
	case is("log", 0), is("log", 1):
		rows, err = s.log(r, append(given, own)[0])
		return present.LogColumns, rows, err
	case is("checks", 0):
		rows, err = s.checks(r)
		return present.CheckColumns, rows, err
	case is("diff", 0):
		rows, err = s.diff(r, versioning.Revision{}, own, true)
	case is("diff", 2), is("changes", 2):
		rows, err = s.diff(r, given[0], given[1], is("changes", 2))
	default:
		err = catalog.Errorf(catalog.NoSuchTable, "Table does not exist: %[1]s.%[2]s. "+
			"%[1]s has branches, tags, checks, log, log(REV), diff, diff(FROM,TO) and changes(FROM,TO)",
			catalog.StateNamespace, name)
	}
	return present.DiffColumns, rows, err
}

func (s *StateTables) checks(r *request) (rows []catalog.StateRow, err error) {
	position := 0
	for run, err := range s.verbs.Checks.Runs(r.ctx, r.caller, "", "") {
		if err != nil || len(rows) >= maxLogRows || position == maxRuns {
			return rows, err
		}
		rows, position = append(rows, present.CheckRows(position, run)...), position+1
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
		rows = append(rows, present.LogRow(len(rows), commit))
	}
	return rows, nil
}

func (s *StateTables) diff(r *request, from, to versioning.Revision, sinceBase bool) ([]catalog.StateRow, error) {
	query := operations.DiffQuery{From: from, To: to, SinceBase: sinceBase, Limit: maxStateRows + 1}
	diff, err := s.verbs.History.Diff(r.ctx, r.caller, query)
	if err != nil {
		return nil, err
	}
	return present.Each(diff.Differences, present.DiffRow), nil
}
