package upkeep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	// manyFiles in a partition are compacted at once, and format.FewFiles once the table has waited for patience.
	manyFiles = 100
	patience  = time.Hour
	// A table is left alone for this many times as long as the last look at it took.
	restFactor     = 10
	tablesPerRound = 1000
	// A writer waits for no more than this, between two of its statements.
	stallBytes = 256 << 20
	stallTime  = 45 * time.Second
	// statementRows is how long the row of a statement that never ended stays.
	statementRows = 24 * time.Hour
)

// Jobs returns the periodic work.
func (s *Service) Jobs() []jobs.Job {
	if s.config.Every == 0 {
		return nil
	}
	return []jobs.Job{{Run: s.Round, Every: s.config.Every, Warning: "cannot look for tables to compact"}}
}

// Round notes which tables have changed, and compacts those that need it, one at a time. It does nothing while another
// server is in a round, or on what may be a copy that is only read.
func (s *Service) Round(ctx context.Context) error {
	isCopy, err := s.config.IsIdleCopy(ctx)
	s.isIdleCopy.Store(isCopy)
	if isCopy || err != nil {
		return err
	}
	return s.unlessHeld(ctx, "upkeep", func(ctx context.Context) error {
		if err := s.noteChanges(ctx); err != nil {
			return err
		}
		now := s.config.Store.Now()
		due, err := s.config.DB.DueTables(ctx, now, now.Add(-patience), tablesPerRound)
		for i := 0; i < len(due) && err == nil; i++ {
			began := time.Now()
			err = s.look(ctx, due[i])
			select { // so that upkeep works half of the time at most
			case <-time.After(time.Since(began)):
			case <-ctx.Done():
			}
		}
		return err
	})
}

func (s *Service) unlessHeld(ctx context.Context, key string, work func(context.Context) error) error {
	lease, err := s.config.Leases.Try(ctx, key)
	if lease == nil {
		return err
	}
	return lease.Run(ctx, func(ctx context.Context, _ postgres.LockID) error { return work(ctx) })
}

func (s *Service) noteChanges(ctx context.Context) error {
	rows, err := s.config.DB.SeenBranches(ctx)
	if err != nil {
		return err
	}
	branches, err := s.branches(ctx)
	if err != nil {
		return err
	}
	seen := map[string]versioning.CommitID{}
	for _, row := range rows {
		seen[row.Branch] = versioning.CommitID(row.Commit)
	}
	for _, branch := range branches {
		name := strings.ToLower(branch.Name)
		if seen[name] != branch.Head {
			if err := s.noteChangesOn(ctx, branch, branches[0], seen[name]); err != nil {
				return err
			}
		}
		delete(seen, name)
	}
	return s.config.DB.ForgetUpkeep(ctx, slices.Collect(maps.Keys(seen)), s.config.Store.Now().Add(-statementRows))
}

func (s *Service) noteChangesOn(ctx context.Context, branch, main versioning.Ref, seen versioning.CommitID) error {
	head, err := s.config.Catalog.ReadCommit(ctx, branch.Head)
	if err != nil {
		return err
	}
	var start *catalog.Reader
	if seen != (versioning.CommitID{}) {
		start, err = s.readUnlessExpired(ctx, seen)
	}
	if start == nil && err == nil && branch.Name != main.Name {
		var bases []*catalog.Reader
		bases, err = s.basesWith(ctx, head, main)
		start = cmp.Or(bases...)
	}
	if err != nil {
		return err
	}
	ids, err := s.changedTables(ctx, cmp.Or(start, &catalog.Reader{}), head)
	if err != nil {
		return err
	}
	row := postgres.SeenBranch{Branch: strings.ToLower(branch.Name), Commit: branch.Head[:]}
	return s.config.DB.PutChangedTables(ctx, row, ids, s.config.Store.Now())
}

// changedTables also has those in a namespace whose compaction may have been turned on.
func (s *Service) changedTables(ctx context.Context, start, head *catalog.Reader) ([]string, error) {
	changes, err := catalog.Diff(ctx, start, head)
	ids := map[string]bool{}
	note := func(entry *catalog.Entry) {
		if entry.Kind == catalog.Table && !entry.IsForeign && s.config.Formats.Of(entry).Facts().Compactor != nil {
			ids[entry.ID] = true
		}
	}
	for _, change := range changes {
		if change.To == nil {
			continue
		}
		note(change.To)
		const property = format.CompactionProperty
		if change.From == nil || change.From.Properties[property] == change.To.Properties[property] {
			continue
		}
		scope := catalog.Scope{Namespace: change.To.Name, Deep: true}
		for entry, err := range head.Entries(ctx, scope, func(*catalog.Listed) bool { return true }) {
			if err != nil {
				return nil, err
			}
			note(entry)
		}
	}
	return slices.Collect(maps.Keys(ids)), err
}

// look compacts a table if it needs that, and notes when to look again. It fails only if the database does.
func (s *Service) look(ctx context.Context, row postgres.ChangedTable) error {
	began, now := time.Now(), s.config.Store.Now()
	isPatienceOver := !now.Before(row.Since.Add(patience))
	in := format.CompactionInput{MinFiles: manyFiles}
	if isPatienceOver {
		in.MinFiles = format.FewFiles
	}
	compacted, err := s.compactUnasked(ctx, row.BranchTable, in)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if compacted.IsOvertaken {
		compacted.Waits = "writers changed the same files meanwhile"
	}
	row.IsChanged, row.IsStarved, row.Problem = compacted.HasMore, compacted.Waits != "", ""
	row.LookAt = s.config.Store.Now().Add(restFactor * time.Since(began))
	switch {
	case err != nil:
		s.config.Logger.Warn("cannot compact a table", "branch", row.Branch, "id", row.TableID, "error", err)
		row.IsChanged, row.Problem, row.LookAt = true, failedPrefix+err.Error(), now.Add(patience)
	case compacted.Waits != "":
		row.IsChanged, row.Problem = true, "waiting: "+compacted.Waits
	case compacted.HasMore:
		row.LookAt = s.config.Store.Now()
	case isPatienceOver:
		return s.config.DB.DeleteChangedTable(ctx, row.BranchTable)
	}
	row.Problem = strings.ReplaceAll(strings.ToValidUTF8(row.Problem, "?"), "\x00", "?")
	return s.config.DB.UpdateChangedTable(ctx, row)
}

const failedPrefix = "failing: "

func (s *Service) compactUnasked(
	ctx context.Context, key postgres.BranchTable, in format.CompactionInput,
) (compacted format.Compacted, _ error) {
	table, err := s.read(ctx, key)
	if table.Entry == nil || err != nil {
		return compacted, err
	}
	if obstacle, err := s.obstacle(ctx, table, false); obstacle != "" || err != nil {
		return compacted, err
	}
	err = s.unlessHeld(ctx, leaseOf(key), func(ctx context.Context) error {
		return jobs.Recover(ctx, func(ctx context.Context) (err error) {
			compacted, err = s.compactOnce(ctx, catalog.Server, key, in)
			return err
		})
	})
	if compacted.Commit != "" {
		s.config.Logger.Info("compacted a table", "branch", table.Reader.Ref.Name, "table", table.Entry.Name.String(),
			"data_files", compacted.Removed.DataFiles, "delete_files", compacted.Removed.DeleteFiles)
	}
	return compacted, err
}

// AfterStatement is for an engine's commit that has landed and not been answered. If the table's writers leave no time
// between their statements, it compacts the table now, and reports that it did. It cannot fail the commit.
func (s *Service) AfterStatement(ctx context.Context, key postgres.BranchTable, application string) bool {
	ctx, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	isStarved, err := s.config.DB.EndStatement(ctx, key, application)
	var compacted format.Compacted
	if isStarved && s.config.Every > 0 {
		in := format.CompactionInput{MinFiles: format.FewFiles, MaxBytes: stallBytes, FollowsStatement: true}
		// First, so that writers wait once for each look that finds the table starved, however this ends.
		err = s.config.DB.UpdateChangedTable(ctx, postgres.ChangedTable{
			BranchTable: key, LookAt: s.config.Store.Now(), IsChanged: true,
		})
		if err == nil {
			compacted, err = s.compactUnasked(ctx, key, in)
		}
	}
	if err != nil {
		s.config.Logger.Warn("cannot compact a table after a statement",
			"branch", key.Branch, "id", key.TableID, "error", err)
	}
	return compacted.Commit != ""
}

// Status says whether the server compacts a table by itself, or else why not. It is empty for a version on no branch.
func (s *Service) Status(ctx context.Context, table format.Version) (string, error) {
	if table.Reader.Ref == nil || table.Reader.Ref.Kind != versioning.Branch {
		return "", nil
	}
	obstacle, err := s.obstacle(ctx, table, false)
	if obstacle == "" && s.config.Every == 0 {
		obstacle = "the server runs with --compact-every 0"
	}
	if obstacle != "" || err != nil {
		return "off: " + obstacle, err
	}
	if s.isIdleCopy.Load() {
		return "waiting: the database may be a copy, and has taken no commit and no `tarn gc`", nil
	}
	row, err := s.config.DB.ChangedTable(ctx, keyOf(table))
	if errors.Is(err, postgres.ErrNotFound) {
		err = nil
	}
	return cmp.Or(row.Problem, "on"), err
}
