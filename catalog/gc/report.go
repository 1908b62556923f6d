package gc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/jobs/lease"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

// The states of a collection. One that is Stopped wants a confirmation, and has deleted nothing.
const (
	Running     = "running"
	Done        = "done"
	Stopped     = "stopped"
	Failed      = "failed"
	Interrupted = "interrupted"
)

const (
	maxTablesShown = 1000
	maxNotes       = 100
)

// Options are those of one collection. Their JSON is the stored format.
type Options struct {
	DryRun bool `json:"dry_run,omitempty"`
	// KeepSeconds replaces the default retention, and no pattern's.
	KeepSeconds  *int64 `json:"keep_seconds,omitempty"`
	GraceSeconds *int64 `json:"grace_seconds,omitempty"`
	IsConfirmed  bool   `json:"confirmed,omitempty"`
	// TakeOver declares that the other databases which have used the warehouse are gone for good.
	TakeOver bool `json:"take_over,omitempty"`
}

func addFile(to *client.Amount, size int64) {
	to.Files++
	to.Bytes += size
}

// Report is one collection, as far as it has come. Its JSON is the stored format.
type Report struct {
	ID        int64     `json:"-"`
	State     string    `json:"-"`
	StartedAt time.Time `json:"-"`
	// sinceStored is on the database's clock.
	sinceStored time.Duration

	Options Options `json:"options"`
	Author  string  `json:"author"`
	// Erases names the table, if it is an erasure.
	Erases     string    `json:"erases,omitempty"`
	Stage      string    `json:"stage,omitempty"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Error says why it has Failed or Stopped.
	Error string `json:"error,omitempty"`

	ExpiredSnapshots int           `json:"expired_snapshots"`
	ExpiredCommits   int           `json:"expired_commits"`
	Manifests        int64         `json:"manifests"`
	Listed           client.Amount `json:"listed"`
	PrunedNodes      int           `json:"pruned_nodes"`
	// Deleted is, in a dry run, what would be. Waiting is garbage whose grace period has not ended.
	Deleted client.Amount `json:"deleted"`
	Waiting client.Amount `json:"waiting"`
	// Tables has the largest first.
	Tables []client.Garbage `json:"tables,omitempty"`
	Notes  []string         `json:"notes,omitempty"`
	// FoundDamage means that a note tells of a table which someone must repair.
	FoundDamage bool `json:"found_damage,omitempty"`

	IsScheduled bool `json:"scheduled,omitempty"`
	// WaitsFor is the command with which an admin allows what the run has left undone.
	WaitsFor string `json:"waits_for,omitempty"`
	// Retentions has the seconds that were set for each pattern, whatever the Options say.
	Retentions map[string]int64 `json:"retentions,omitempty"`
}

// progress is a Report in the making.
type progress struct {
	mu      sync.Mutex
	report  Report
	byTable map[string]client.Garbage
}

func (t *progress) edit(change func(*Report)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.report)
}

func (t *progress) note(format string, args ...any) {
	text := fmt.Sprintf("%.1000s", fmt.Sprintf(format, args...))
	t.edit(func(r *Report) { r.Notes = withNote(r.Notes, text) })
}

func withNote(notes []string, text string) []string {
	if len(notes) >= maxNotes || slices.Contains(notes, text) {
		return notes
	}
	return append(notes, text)
}

func (t *progress) noteDamage(format string, args ...any) {
	t.note(format, args...)
	t.edit(func(r *Report) { r.FoundDamage = true })
}

func (t *progress) count(file postgres.Garbage, isDeleted bool) {
	t.edit(func(r *Report) {
		table := t.byTable[file.Name]
		table.Table = file.Name
		total, own := &r.Waiting, &table.Waiting
		if isDeleted {
			total, own = &r.Deleted, &table.Deleted
		}
		addFile(total, file.Size)
		addFile(own, file.Size)
		t.byTable[file.Name] = table
	})
}

func (t *progress) snapshot() (report Report) {
	t.edit(func(r *Report) {
		report, report.Notes = *r, slices.Clone(r.Notes)
		report.Tables = slices.Collect(maps.Values(t.byTable))
	})
	slices.SortFunc(report.Tables, func(a, b client.Garbage) int {
		return cmp.Or(cmp.Compare(b.Deleted.Bytes+b.Waiting.Bytes, a.Deleted.Bytes+a.Waiting.Bytes),
			cmp.Compare(a.Table, b.Table))
	})
	report.Tables = report.Tables[:min(len(report.Tables), maxTablesShown)]
	return report
}

// Collection returns the report as the API has it.
func (r Report) Collection() client.Collection {
	described := client.Collection{
		ID: r.ID, State: r.State, DryRun: r.Options.DryRun, Author: r.Author, Erases: r.Erases,
		StartedAt: r.StartedAt, Stage: r.Stage, Error: r.Error, ExpiredSnapshots: r.ExpiredSnapshots,
		ExpiredCommits: r.ExpiredCommits, ManifestsRead: r.Manifests, PrunedNodes: r.PrunedNodes,
		Listed: r.Listed, Deleted: r.Deleted, Waiting: r.Waiting, Scheduled: r.IsScheduled, WaitsFor: r.WaitsFor,
		Notes: append([]string{}, r.Notes...), Tables: append([]client.Garbage{}, r.Tables...),
	}
	if !r.FinishedAt.IsZero() {
		described.FinishedAt = &r.FinishedAt
	}
	return described
}

func (r Report) row() postgres.Collection {
	body, _ := json.Marshal(r) // strings, numbers and times cannot fail
	return postgres.Collection{ID: r.ID, StartedAt: r.StartedAt, State: r.State, Body: body}
}

// Reports returns up to limit collections below an id, newest first.
func (s *Service) Reports(ctx context.Context, caller catalog.Caller, below int64, limit int) ([]Report, error) {
	if err := caller.RequireAdmin("see the collections"); err != nil {
		return nil, err
	}
	rows, err := s.db.Collections(ctx, below, limit)
	reports := make([]Report, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		reports[i] = Report{ID: rows[i].ID, State: rows[i].State, StartedAt: rows[i].StartedAt.UTC()}
		reports[i].sinceStored = rows[i].SinceAlive
		err = json.Unmarshal(rows[i].Body, &reports[i])
		if rows[i].State == Running && rows[i].SinceAlive > 2*lease.Time {
			reports[i].State = Interrupted
		}
	}
	return reports, err
}

// LastSuccess returns when the last recent collection that succeeded began, and whether it found damage or a later
// one has not succeeded.
func (s *Service) LastSuccess(ctx context.Context, caller catalog.Caller) (at time.Time, isFailing bool, err error) {
	const recent = 20
	reports, err := s.Reports(ctx, caller, math.MaxInt64, recent)
	for _, report := range reports {
		if report.Options.DryRun || report.Erases != "" || report.State == Running {
			continue
		}
		if report.State == Done {
			return report.StartedAt, isFailing || report.FoundDamage, err
		}
		isFailing = true
	}
	return at, isFailing, err
}

// Report returns one collection.
func (s *Service) Report(ctx context.Context, caller catalog.Caller, id int64) (Report, error) {
	reports, err := s.Reports(ctx, caller, id+1, 1)
	if err != nil {
		return Report{}, err
	}
	if len(reports) == 0 || reports[0].ID != id {
		return Report{}, catalog.Errorf(catalog.NoSuchRule, "there is no collection %d", id)
	}
	return reports[0], nil
}
