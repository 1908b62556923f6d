// Package running carries out merges, reverts and cherry-picks apart from their clients' connections, shows the long
// ones to every server, and cancels them. It may import merge, and what that may.
//
// A row in Postgres makes a merge visible, and keeps two tries with one idempotency key apart. What becomes of the
// merge is decided by its receipt alone: its commit, its refusal and a cancellation all store one under the same key,
// and the first wins. So a cancellation is certain even if the merge's server is frozen.
package running

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

// Store is what the package needs of the database.
type Store interface {
	PutRunningMerge(ctx context.Context, m postgres.RunningMerge, ttl time.Duration) (receipt []byte, err error)
	DeleteRunningMerge(ctx context.Context, try string) error
	RunningMerges(ctx context.Context) ([]postgres.RunningMerge, error)
	RunningMerge(ctx context.Context, id string) (postgres.RunningMerge, error)
}

// Service is safe for concurrent use.
type Service struct {
	Catalog  *catalog.Catalog
	Versions *versioning.Store
	DB       Store
	Runner   *jobs.Runner
	Logger   *slog.Logger
}

// record is the body of a row.
type record struct {
	Merge client.RunningMerge `json:"merge"`
	// Refs are the names that the source starts from.
	Refs  []string     `json:"refs"`
	Table catalog.Name `json:"table,omitempty"`
}

func recordOf(row postgres.RunningMerge) (r record, err error) {
	if err := json.Unmarshal(row.Body, &r); err != nil {
		return r, catalog.Errorf(catalog.Internal, "the record of merge %s cannot be read: %w", row.ID, err)
	}
	return r, nil
}

func (r record) isOwn(caller catalog.Caller) bool {
	return caller.Principal != nil && caller.Author() == r.Merge.Author
}

func (r record) hidesTable(caller catalog.Caller) bool {
	return len(r.Table) > 0 && !caller.MayReadTable(r.Merge.Target, r.Table)
}

// seenBy leaves out the names that a caller may not know.
func (r record) seenBy(caller catalog.Caller) client.RunningMerge {
	seen := r.Merge
	isHidden := func(ref string) bool { return !caller.MayKnowOf(ref, catalog.Name{"*"}) }
	if !r.isOwn(caller) && slices.ContainsFunc(r.Refs, isHidden) {
		seen.Source = ""
	}
	if r.hidesTable(caller) {
		seen.Table, seen.DoneBytes, seen.TotalBytes = "", 0, 0
	}
	return seen
}

func (r record) showsTarget(caller catalog.Caller) bool {
	return caller.MayKnowOf(r.Merge.Target, catalog.Name{"*"})
}

// List returns the merges whose branch and table the caller may read, oldest first.
func (s *Service) List(ctx context.Context, caller catalog.Caller) ([]client.RunningMerge, error) {
	rows, err := s.DB.RunningMerges(ctx)
	if err != nil {
		return nil, err
	}
	merges := []client.RunningMerge{}
	for _, row := range rows {
		r, err := recordOf(row)
		if err != nil {
			return nil, err
		}
		if r.showsTarget(caller) && !r.hidesTable(caller) {
			merges = append(merges, r.seenBy(caller))
		}
	}
	slices.SortFunc(merges, func(x, y client.RunningMerge) int {
		return cmp.Or(x.StartedAt.Compare(y.StartedAt), cmp.Compare(x.ID, y.ID))
	})
	return merges, nil
}

// Cancel stops a merge, for its own caller or one who may merge into its branch. If it succeeds, the merge never
// lands, and its server ends the work at its next heartbeat.
func (s *Service) Cancel(ctx context.Context, caller catalog.Caller, id string) (client.RunningMerge, error) {
	row, r, err := s.findToCancel(ctx, caller, id)
	if err != nil {
		return client.RunningMerge{}, err
	}
	stored, err := s.settle(ctx, row.Receipt, outcome{CancelledBy: caller.Author()})
	switch {
	case err != nil:
		return client.RunningMerge{}, err
	case stored.CancelledBy != "":
		return r.seenBy(caller), nil
	case !stored.HasLanded:
		return client.RunningMerge{}, catalog.Errorf(catalog.Conflict,
			"the %s has ended already, and changed nothing", r.Merge.Kind)
	}
	commit, err := s.commitOf(ctx, stored)
	if err != nil {
		return client.RunningMerge{}, err
	}
	return client.RunningMerge{}, catalog.Errorf(catalog.Conflict,
		"the %s has landed already, as commit %s", r.Merge.Kind, commit.ID.Short())
}

func (s *Service) findToCancel(
	ctx context.Context, caller catalog.Caller, id string,
) (row postgres.RunningMerge, r record, err error) {
	id, err = parseUUID("id", id)
	if err != nil {
		return row, r, err
	}
	missing := catalog.Errorf(catalog.NoSuchMerge,
		"no running merge has the id %s: it has ended, or has not run for a second yet", id)
	row, err = s.DB.RunningMerge(ctx, id)
	if errors.Is(err, postgres.ErrNotFound) {
		return row, r, missing
	}
	if err != nil {
		return row, r, err
	}
	r, err = recordOf(row)
	if err != nil || r.isOwn(caller) {
		return row, r, err
	}
	if !r.showsTarget(caller) {
		return row, r, missing
	}
	target, err := versioning.ParseRevision(r.Merge.Target)
	if err != nil {
		return row, r, err
	}
	return row, r, s.Catalog.CheckPublish(ctx, caller, target, nil)
}
