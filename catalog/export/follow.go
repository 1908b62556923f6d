package export

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	defaultSeconds = 60
	maxSeconds     = 365 * 24 * 60 * 60
	defaultKeep    = 3
	maxKeep        = 1000
	// pollsPerRetry spaces the tries at a commit whose export has failed.
	pollsPerRetry = 30
)

// followed is the stored form of a Follow.
type followed struct {
	Settings        Settings `json:"settings"`
	Author          string   `json:"author"`
	IntervalSeconds int64    `json:"interval_seconds"`
	Keep            int      `json:"keep"`
	LastCommit      string   `json:"last_commit"`
	LastError       string   `json:"last_error,omitempty"`
	LastExport      int64    `json:"last_export"`
	// FirstExport tells its exports from those of an earlier follow.
	FirstExport int64 `json:"first_export,omitempty"`

	isNew bool
}

// newFollow returns nil if the request asks for none.
func (s *Service) newFollow(
	ctx context.Context, caller catalog.Caller, j job, request client.ExportRequest,
) (*followed, error) {
	seconds, keep := cmp.Or(request.IntervalSeconds, defaultSeconds), cmp.Or(request.Keep, defaultKeep)
	switch {
	case !request.Follow && (request.IntervalSeconds != 0 || request.Keep != 0):
		return nil, catalog.Invalidf(
			"an interval and a number of exports to keep are only for an export that follows a branch")
	case !request.Follow:
		return nil, nil
	case seconds < 1 || seconds > maxSeconds || keep < 1 || keep > maxKeep:
		return nil, catalog.Invalidf("a follow's interval is between a second and a year, and it keeps 1 to %d exports",
			maxKeep)
	}
	reader, err := s.config.Catalog.Read(ctx, caller, j.revision)
	if err != nil {
		return nil, err
	}
	if reader.Ref == nil || reader.Ref.Kind != versioning.Branch {
		return nil, catalog.Invalidf("%s cannot be followed: only a branch changes", j.revision)
	}
	author := caller.Author()
	return &followed{Settings: j.Settings, Author: author, IntervalSeconds: seconds, Keep: keep, isNew: true}, nil
}

func (f *followed) save(ctx context.Context, db Store, destination string) error {
	if f.isNew {
		return db.PutFollow(ctx, destination, encode(f))
	}
	return db.UpdateFollow(ctx, destination, encode(f))
}

func followOf(row postgres.Follow) (client.Follow, error) {
	f, err := decode[followed](row.Details)
	return client.Follow{
		Destination: row.Destination, Settings: f.Settings, IntervalSeconds: f.IntervalSeconds, Keep: f.Keep,
		LastRunAt: row.RanAt, LastCommit: f.LastCommit, LastError: f.LastError, LastExport: f.LastExport,
	}, err
}

// Follows returns every Follow.
func (s *Service) Follows(ctx context.Context, caller catalog.Caller) ([]client.Follow, error) {
	if err := caller.RequireAdmin(exporting); err != nil {
		return nil, err
	}
	rows, err := s.db.Follows(ctx)
	return convertAll(rows, err, followOf)
}

// Unfollow ends the Follow to a destination. Its exports stay, and one that is running ends first.
func (s *Service) Unfollow(ctx context.Context, caller catalog.Caller, destination string) (client.Follow, error) {
	if err := caller.RequireAdmin(exporting); err != nil {
		return client.Follow{}, err
	}
	row, err := postgres.Follow{}, postgres.ErrNotFound
	if isPrintable(destination) {
		row, err = s.db.DeleteFollow(ctx, Destination(destination))
	}
	if errors.Is(err, postgres.ErrNotFound) {
		err = catalog.Errorf(catalog.NoSuchExport, "no branch is being exported to %.300q", destination)
	}
	if err != nil {
		return client.Follow{}, err
	}
	return followOf(row)
}

// startDueFollows needs no queue: whether an export is due follows from the branch and the follow's record,
// so any server can take it up, also after a crash.
func (s *Service) startDueFollows(ctx context.Context) error {
	rows, _ := s.db.Follows(ctx) // requests and /readyz report a database that is away
	for _, row := range rows {
		if !s.following.HasRoom(row.Destination) || s.due(ctx, row) == nil {
			continue
		}
		catchUp := func(ctx context.Context) error { return s.catchUp(ctx, row.Destination) }
		s.following.Go(row.Destination, func(ctx context.Context) error {
			return jobs.IgnoreRefusal(s.runAt(ctx, row.Destination, catchUp))
		}, "cannot export a followed branch", "destination", row.Destination)
	}
	return nil
}

// due returns a follow if it should run now, with the commit that it will at least find.
func (s *Service) due(ctx context.Context, row postgres.Follow) *followed {
	f, err := decode[*followed](row.Details)
	if err != nil || row.SinceRun < time.Duration(f.IntervalSeconds)*time.Second {
		return nil
	}
	head := ""
	if ref, err := s.config.Catalog.Ref(ctx, catalog.Server, versioning.Branch, f.Settings.Revision); err == nil {
		head = ref.Head.String()
	} else if !catalog.KindOf(err).IsRefusal() {
		return nil
	}
	if head == f.LastCommit && (f.LastError == "" || row.SinceRun < pollsPerRetry*s.config.Poll) {
		return nil
	}
	f.LastCommit = head
	return f
}

// catchUp runs a follow, unless another server has done so meanwhile.
func (s *Service) catchUp(ctx context.Context, destination string) error {
	row, err := s.db.Follow(ctx, destination)
	if errors.Is(err, postgres.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	f := s.due(ctx, row)
	if f == nil {
		return nil
	}
	f.LastError = ""
	failure := s.exportFollowed(ctx, catalog.Unrestricted(f.Author), f)
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	f.LastError = failure.Error()
	return errors.Join(failure, f.save(ctx, s.db, destination))
}

func (s *Service) exportFollowed(ctx context.Context, caller catalog.Caller, f *followed) error {
	j, err := s.check(ctx, f.Settings)
	if err != nil {
		return err
	}
	if _, err := s.config.Catalog.Ref(ctx, caller, versioning.Branch, j.Revision); err != nil {
		return err
	}
	j.isAutomatic = true
	r, err := s.prepare(ctx, caller, j)
	if err != nil {
		return err
	}
	f.LastCommit = r.reader.Commit.ID.String()
	if r.isUnchanged {
		return f.save(ctx, s.db, j.destination)
	}
	if err := r.begin(ctx, true); err != nil {
		return err
	}
	return r.finish(ctx, f)
}
