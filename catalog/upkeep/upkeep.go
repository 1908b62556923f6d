// Package upkeep compacts tables, when someone asks and by itself. docs/upkeep.md has the rules. It may import
// catalog, format, review, jobs and what is below.
package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Config is what the service needs.
type Config struct {
	Catalog    *catalog.Catalog
	Store      *versioning.Store
	Formats    format.List
	FileAccess fileaccess.Policy
	DB         Store
	Requests   Requests
	Leases     *lease.Leases
	Logger     *slog.Logger
	// IsIdleCopy reports whether the database may be another's copy, and nobody has written to it.
	IsIdleCopy func(context.Context) (bool, error)
	// Every is how often the server looks for tables to compact. If it is zero, it compacts only when asked.
	Every time.Duration
}

// Store is what the package needs of the database.
type Store interface {
	SeenBranches(ctx context.Context) ([]postgres.SeenBranch, error)
	PutChangedTables(ctx context.Context, seen postgres.SeenBranch, ids []string, now time.Time) error
	ForgetUpkeep(ctx context.Context, branches []string, before time.Time) error
	DueTables(ctx context.Context, now, since time.Time, limit int) ([]postgres.ChangedTable, error)
	ChangedTable(ctx context.Context, table postgres.BranchTable) (postgres.ChangedTable, error)
	UpdateChangedTable(ctx context.Context, table postgres.ChangedTable) error
	DeleteChangedTable(ctx context.Context, table postgres.BranchTable) error
	EndStatement(ctx context.Context, table postgres.BranchTable, application string) (bool, error)
}

// Requests has the merge requests.
type Requests interface {
	MergeRequests(ctx context.Context, q postgres.MergeRequestQuery) ([]postgres.MergeRequest, error)
}

// Service is safe for concurrent use, also by several servers.
type Service struct {
	config Config
	// isIdleCopy is as of the last round.
	isIdleCopy atomic.Bool
}

// New returns the service.
func New(config Config) *Service { return &Service{config: config} }

// Options are those of a compaction that someone asks for.
type Options struct{ IsDryRun, IsForced bool }

// maxOvertaken is how often a compaction that was asked for starts again, because writers have changed its files.
const maxOvertaken = 3

// Compact leaves a table on a branch no small files and no deletes. It takes the right to write there, or to merge.
func (s *Service) Compact(
	ctx context.Context, caller catalog.Caller, at catalog.Address, options Options,
) (client.Compaction, error) {
	table, err := s.open(ctx, caller, at, options)
	if err != nil {
		return client.Compaction{}, err
	}
	done := client.Compaction{
		Table: table.Entry.Name.String(), Branch: table.Reader.Ref.Name, DryRun: options.IsDryRun,
		Commits: []string{}, Notes: []string{},
	}
	in := format.CompactionInput{IsDryRun: options.IsDryRun, IsForced: options.IsForced}
	work := func(ctx context.Context, _ postgres.LockID) error {
		for overtaken := 0; ; {
			compacted, err := s.compactOnce(ctx, caller, keyOf(table), in)
			if err != nil {
				return err
			}
			if compacted.Waits != "" {
				return errWaits(compacted.Waits)
			}
			done.Removed, done.Added = done.Removed.Plus(compacted.Removed), done.Added.Plus(compacted.Added)
			done.Notes = append([]string{}, compacted.Notes...)
			if compacted.Commit != "" {
				done.Commits = append(done.Commits, compacted.Commit)
			}
			if compacted.IsOvertaken {
				overtaken++
			}
			if overtaken == maxOvertaken {
				done.Notes = append(done.Notes, "Left files whose rows other writers keep changing.")
			}
			if !compacted.HasMore && !compacted.IsOvertaken || overtaken == maxOvertaken {
				return nil
			}
		}
	}
	if options.IsDryRun {
		err = work(ctx, postgres.LockID{})
	} else {
		err = s.config.Leases.Hold(ctx, leaseOf(keyOf(table)), work)
	}
	if err != nil {
		return done, fmt.Errorf("cannot compact %s: %w", done.Table, err)
	}
	return done, nil
}

func errWaits(reason string) error {
	return catalog.Errorf(catalog.Conflict, "%s. Try again later, or add --force", reason)
}

func (s *Service) open(
	ctx context.Context, caller catalog.Caller, at catalog.Address, options Options,
) (format.Version, error) {
	reader, err := s.config.Catalog.ReadBranch(ctx, caller, at.Revision)
	if err != nil {
		return format.Version{}, err
	}
	entry, err := reader.Get(ctx, catalog.Table, at.Name)
	if err == nil && !options.IsDryRun {
		err = s.config.Catalog.CheckMaintain(ctx, caller, reader.Ref.Name, entry.Name)
	}
	if err != nil {
		return format.Version{}, err
	}
	table := format.Version{Reader: reader, Entry: entry}
	obstacle, err := s.obstacle(ctx, table, true)
	if obstacle != "" {
		err = catalog.Invalidf("cannot compact %s: %s", entry.Name, obstacle)
	}
	return table, err
}

func keyOf(table format.Version) postgres.BranchTable {
	return postgres.NewBranchTable(table.Reader.Ref.Name, table.Entry.ID)
}

func leaseOf(table postgres.BranchTable) string {
	return "compact/" + format.Digest([]byte(table.Branch+" "+table.TableID))
}

func revisionOf(branch string) versioning.Revision {
	rev, _ := versioning.ParseRevision(branch) // it is a ref's name
	return rev
}

// read has no entry if the table is gone, or its branch.
func (s *Service) read(ctx context.Context, key postgres.BranchTable) (table format.Version, err error) {
	table.Reader, err = s.config.Catalog.Read(ctx, catalog.Server, revisionOf(key.Branch))
	if catalog.KindOf(err) == catalog.UnknownRevision {
		return table, nil
	}
	if err == nil && table.Reader.Ref != nil && table.Reader.Ref.Kind == versioning.Branch {
		table.Entry, err = table.Reader.ByID(ctx, key.TableID)
	}
	return table, err
}

var errRequestIsOpen = errors.New("a merge request from its branch is open, and would lose its statuses")

// compactOnce makes one commit at most, for a caller whose right has been checked.
func (s *Service) compactOnce(
	ctx context.Context, caller catalog.Caller, key postgres.BranchTable, in format.CompactionInput,
) (compacted format.Compacted, err error) {
	in.Table, err = s.read(ctx, key)
	if in.Table.Entry == nil || err != nil {
		return compacted, err
	}
	checkRequests := func(ctx context.Context) error {
		if in.IsForced || in.IsDryRun {
			return nil
		}
		query := postgres.MergeRequestQuery{State: review.Open, Source: key.Branch, Limit: 1}
		open, err := s.config.Requests.MergeRequests(ctx, query)
		if len(open) > 0 {
			return errRequestIsOpen
		}
		return err
	}
	in.Guard = s.config.FileAccess.Guard(caller, in.Table.Reader, in.Table.Entry.Name)
	in.Commit = func(ctx context.Context, fn func(context.Context, *catalog.Writer) error) (string, error) {
		if err := checkRequests(ctx); err != nil {
			return "", err
		}
		commit, err := s.config.Catalog.Amend(ctx, caller.Incidental(), revisionOf(key.Branch), fn)
		if commit == nil {
			return "", err
		}
		return commit.ID.String(), err
	}
	in.Inherited, err = s.inherited(ctx, in.Table)
	if err = cmp.Or(err, checkRequests(ctx)); err == nil {
		compacted, err = s.config.Formats.Of(in.Table.Entry).Facts().Compactor.Compact(ctx, in)
	}
	if errors.Is(err, errRequestIsOpen) {
		return format.Compacted{Waits: errRequestIsOpen.Error()}, nil
	}
	return compacted, err
}
