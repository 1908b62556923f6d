package gc

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	longestPause = 20 * time.Second
	pauseTries   = 5
)

// rewriter writes the versions that take the place of others in every commit.
type rewriter interface {
	// rewriteAll also takes the versions that have come since the last time.
	rewriteAll(ctx context.Context) (format.RewrittenVersions, error)
	// record has the tables and views that it knows of so far.
	record() erasureRecord
}

// versionSwitch makes an erasure from a table take effect.
type versionSwitch struct {
	*Service
	rewriter
	table *catalog.Entry
	event postgres.AuditEvent
}

func (s versionSwitch) run(ctx context.Context) error {
	for range pauseTries {
		if _, err := s.rewriteAll(ctx); err != nil {
			return err
		}
		if err := s.runInPause(ctx); !errors.Is(err, postgres.ErrPauseOver) {
			return err
		}
	}
	return catalog.Errorf(catalog.Overloaded, "the erasure has not taken effect, because %s or a materialized view "+
		"of it changes faster than it can be rewritten: stop its writers, and erase again", s.table.Name)
}

func (s versionSwitch) runInPause(ctx context.Context) error {
	sw := postgres.Switch{Tables: s.record().allIDs(), Token: rand.Text()}
	defer func() { _ = s.db.EndPauses(context.WithoutCancel(ctx), sw.Token) }() // or it ends by itself
	if err := s.db.PauseTables(ctx, sw.Tables, sw.Token, longestPause); err != nil {
		return err
	}
	// Every write of these tables has now landed, or will see the pause.
	if err := s.store.WaitForFileReuse(ctx); err != nil {
		return err
	}
	rewritten, err := s.rewriteAll(ctx)
	if err != nil {
		return err
	}
	record := s.record()
	if !slices.Equal(sw.Tables, record.allIDs()) {
		return postgres.ErrPauseOver
	}
	var before, after []string
	for _, version := range rewritten.Versions {
		before, after = append(before, version.Old), append(after, version.New)
		sw.HadRows = append(sw.HadRows, version.HadRows)
	}
	sw.Old, sw.New, sw.Replaced = keyed(before), keyed(after), keyedFiles(rewritten.Replaced)
	sw.TableID, sw.At, record.WallClock = sharedID(s.table), s.store.Now(), time.Now()
	sw.Body, _ = json.Marshal(record) // strings and times cannot fail
	if err := s.db.PutAuditEvent(ctx, s.event); err != nil {
		return err
	}
	return s.db.SwitchVersions(ctx, sw)
}

// unseenCommits returns the retained commits that are not in seen, and adds them to it.
func (s *Service) unseenCommits(
	ctx context.Context, seen map[versioning.CommitID]bool,
) (commits []versioning.CommitID, _ error) {
	add := func(id versioning.CommitID) {
		if !seen[id] {
			seen[id] = true
			commits = append(commits, id)
		}
	}
	for commit, err := range s.store.Commits(ctx) {
		if err != nil {
			return nil, err
		}
		if commit.At.IsZero() {
			add(commit.ID)
		}
	}
	refs, err := s.allRefs(ctx)
	for _, ref := range refs { // a collection that died can have left a head marked as expired
		add(ref.Head)
	}
	return commits, err
}
