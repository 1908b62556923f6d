package api

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/internal/present"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/generated"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	maxLogRows   = 10_000
	maxRuns      = 1000
	maxStateRows = 100_000
)

// StateTables serves what the API tells of refs and history as Iceberg tables, for engines that have
// only SQL. It is safe for concurrent use.
type StateTables struct {
	verbs *operations.Operations
	store *generated.Store
}

// NewStateTables returns the tables of catalog.StateNamespace. Their files need Sweep.
func NewStateTables(verbs *operations.Operations, storage *files.Store) *StateTables {
	return &StateTables{verbs: verbs, store: generated.New(storage, time.Now)}
}

// Sweep removes the files that no query needs any more.
func (s *StateTables) Sweep(ctx context.Context) error { return s.store.Sweep(ctx) }

// Names returns the tables that a listing shows. The others have revisions in their names.
func (s *StateTables) Names() []string { return []string{"branches", "checks", "diff", "log", "tags"} }

// A space comes as + from some clients, and no revision has one.
var stateTableName = regexp.MustCompile(`^(\w+)(?:\([ +]*([^,()]+?)[ +]*(?:,[ +]*([^,()]+?)[ +]*)?\))?$`)

// Load returns a table as it is at this moment, for a client that is on a revision.
func (s *StateTables) Load(ctx context.Context, caller catalog.Caller, at iceberg.Address) (*iceberg.Loaded, error) {
	name := strings.ToLower(at.Name.Last())
	columns, rows, err := s.content(ctx, caller, name, at.Revision)
	if catalog.KindOf(err) == catalog.UnknownRevision {
		// It must not pass for a missing table, whose message engines do not show.
		return nil, catalog.Errorf(catalog.Invalid, "%w", err)
	}
	if err != nil {
		return nil, err
	}
	if len(rows) > maxStateRows {
		return nil, catalog.Errorf(catalog.TooLarge,
			"%s has over %d rows: use the API, which has pages", at.Name, maxStateRows)
	}
	file, err := s.store.Table(ctx, name, columns, rows)
	if err != nil {
		return nil, err
	}
	return &iceberg.Loaded{MetadataLocation: file.Location, Metadata: file.JSON, Folders: file.Folders()}, nil
}

func (s *StateTables) content(
	ctx context.Context, caller catalog.Caller, name string, own versioning.Revision,
) (columns []generated.Column, rows []generated.Row, err error) {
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
		rows, err = s.refs(ctx, caller, versioning.Branch, present.BranchRow)
		return present.BranchColumns, rows, err
	case is("tags", 0):
		rows, err = s.refs(ctx, caller, versioning.Tag, present.TagRow)
		return present.TagColumns, rows, err
	case is("log", 0), is("log", 1):
		rows, err = s.log(ctx, caller, append(given, own)[0])
		return present.LogColumns, rows, err
	case is("checks", 0):
		rows, err = s.checks(ctx, caller)
		return present.CheckColumns, rows, err
	case is("diff", 0):
		rows, err = s.diff(ctx, caller, versioning.Revision{}, own, true)
	case is("diff", 2), is("changes", 2):
		rows, err = s.diff(ctx, caller, given[0], given[1], is("changes", 2))
	default:
		err = catalog.Errorf(catalog.NoSuchTable, "Table does not exist: %[1]s.%[2]s. "+
			"%[1]s has branches, tags, checks, log, log(REV), diff, diff(FROM,TO) and changes(FROM,TO)",
			catalog.StateNamespace, name)
	}
	return present.DiffColumns, rows, err
}

func (s *StateTables) checks(ctx context.Context, caller catalog.Caller) (rows []generated.Row, err error) {
	position := 0
	for run, err := range s.verbs.Checks.Runs(ctx, caller, "", "") {
		if err != nil || len(rows) >= maxLogRows || position == maxRuns {
			return rows, err
		}
		rows, position = append(rows, present.CheckRows(position, run)...), position+1
	}
	return rows, nil
}

func (s *StateTables) refs(
	ctx context.Context, caller catalog.Caller, kind versioning.RefKind, row func(operations.Ref) generated.Row,
) (rows []generated.Row, err error) {
	for ref, err := range s.verbs.Refs.List(ctx, caller, kind, "") {
		if err != nil || len(rows) > maxStateRows {
			return rows, err
		}
		rows = append(rows, row(ref))
	}
	return rows, nil
}

func (s *StateTables) log(
	ctx context.Context, caller catalog.Caller, revision versioning.Revision,
) (rows []generated.Row, err error) {
	for commit, err := range s.verbs.History.All(ctx, caller, revision) {
		if err != nil || len(rows) == maxLogRows {
			return rows, err
		}
		rows = append(rows, present.LogRow(len(rows), commit))
	}
	return rows, nil
}

func (s *StateTables) diff(
	ctx context.Context, caller catalog.Caller, from, to versioning.Revision, sinceBase bool,
) ([]generated.Row, error) {
	query := operations.DiffQuery{From: from, To: to, SinceBase: sinceBase, Limit: maxStateRows + 1}
	diff, err := s.verbs.History.Diff(ctx, caller, query)
	if err != nil {
		return nil, err
	}
	return present.Each(diff.Differences, present.DiffRow), nil
}
