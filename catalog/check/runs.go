package check

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/check/internal/policy"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

const runsPage = 50

// Runs yields the runs that the caller may see, newest first. Unless they are empty, ref keeps to those into
// or from one branch, and after resumes behind the run with that id.
func (s *Service) Runs(
	ctx context.Context, caller catalog.Caller, ref, after string,
) iter.Seq2[*catalog.CheckRun, error] {
	return func(yield func(*catalog.CheckRun, error) bool) {
		if strings.ContainsRune(ref+after, 0) || !utf8.ValidString(ref+after) {
			yield(nil, catalog.Invalidf("invalid branch or page: it is not text"))
			return
		}
		for {
			bodies, err := s.config.DB.CheckRuns(ctx, strings.ToLower(ref), after, runsPage)
			for i := 0; i < len(bodies) && err == nil; i++ {
				var run catalog.CheckRun
				err = json.Unmarshal(bodies[i], &run)
				if seen := run.SeenBy(caller); err == nil && seen != nil && !yield(seen, nil) {
					return
				}
				after = run.ID
			}
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(bodies) < runsPage {
				return
			}
		}
	}
}

// Run returns one run.
func (s *Service) Run(ctx context.Context, caller catalog.Caller, id string) (*catalog.CheckRun, error) {
	missing := catalog.Errorf(catalog.NoSuchRule, "there is no run %.40q of the checks", id)
	if !policy.Name.MatchString(id) {
		return nil, missing
	}
	body, err := s.config.DB.CheckRun(ctx, id)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil, missing
	}
	var run catalog.CheckRun
	if err == nil {
		err = json.Unmarshal(body, &run)
	}
	if seen := run.SeenBy(caller); err != nil || seen != nil {
		return seen, err
	}
	return nil, missing
}

// RunWhole holds all rows of every table at a revision to a branch's checks, which is how a new check is tried
// on old data. It leaves out those that judge a change. The run is nil if no check applies.
func (s *Service) RunWhole(
	ctx context.Context, caller catalog.Caller, reader *catalog.Reader, branch, source string,
) (*catalog.CheckRun, error) {
	g, err := s.gate(ctx)
	if err != nil {
		return nil, err
	}
	checks := slices.DeleteFunc(g.checksOf(branch, false), func(c *policy.Check) bool {
		isHidden := func(name catalog.Name) bool { return !reader.CanRead(catalog.Table, name) }
		return c.Kind == policy.Webhook || c.Kind == policy.Status || slices.ContainsFunc(c.Query.Tables(), isHidden)
	})
	trial := &catalog.Publication{Source: reader.Commit, SourceBranch: source, IsTrial: true}
	r := g.newRunner(caller, branch, checks, trial)
	r.start = reader
	var tables []*changedTable
	for listed, err := range reader.List(ctx, catalog.Scope{Deep: true}) {
		if err != nil {
			return nil, err
		}
		if t := r.newTable(listed.Name); listed.Kind == catalog.Table && len(t.checks) > 0 {
			t.after, err = reader.ByID(ctx, listed.ID)
			if err != nil {
				return nil, err
			}
			tables = append(tables, t)
		}
	}
	if len(tables) == 0 {
		return nil, nil
	}
	if err := inTurn(ctx, tables, r.checkTable); err != nil {
		return nil, err
	}
	if err := r.ask(ctx, reader.Commit, tables); err != nil {
		return nil, err
	}
	err = r.conclude()
	r.keep(ctx, false)
	return trial.Run, err
}

// ForgetSamples removes what stored runs tell of the rows of some tables, and returns how many runs that changes.
func (s *Service) ForgetSamples(ctx context.Context, tables []catalog.Name, dryRun bool) (runs int, err error) {
	const erased = "its details were erased"
	isMeant := func(name catalog.Name) bool {
		return slices.ContainsFunc(tables, func(table catalog.Name) bool { return table.Key() == name.Key() })
	}
	for run, err := range s.Runs(ctx, catalog.Server, "", "") {
		if err != nil {
			return runs, err
		}
		isChanged := false
		for i, result := range run.Results {
			if result.Message != erased && (isMeant(result.Table) || slices.ContainsFunc(result.Reads, isMeant)) {
				run.Results[i].Samples, run.Results[i].Message, isChanged = nil, erased, true
			}
		}
		if isChanged {
			runs++
		}
		if isChanged && !dryRun {
			body, _ := json.Marshal(run) // it was just read from JSON
			if err := s.config.DB.UpdateCheckRun(ctx, run.ID, body); err != nil {
				return runs, err
			}
		}
	}
	return runs, nil
}

// Store is what the package needs of the database.
type Store interface {
	PutCheckRun(ctx context.Context, id, branch, source string, body []byte) error
	UpdateCheckRun(ctx context.Context, id string, body []byte) error
	CheckRun(ctx context.Context, id string) ([]byte, error)
	CheckRuns(ctx context.Context, ref, after string, limit int) ([][]byte, error)
	PutStatus(ctx context.Context, branch string, commit []byte, status postgres.Status) error
	Statuses(ctx context.Context, branch string, commit []byte) ([]postgres.Status, error)
}
