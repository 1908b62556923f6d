package gc

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/jobs"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	unfinishedPoll = 5 * time.Second
	// finishRetry is when an erasure that has failed is taken up again.
	finishRetry = 10 * time.Minute
)

// erasureRecord is what finishing an erasure needs. Its JSON is the stored format.
type erasureRecord struct {
	Table catalog.Name `json:"table"`
	// IDs and Names are those of the table, its namesakes and their quarantine tables.
	IDs   []string       `json:"ids"`
	Names []catalog.Name `json:"names"`
	// WallClock is when it took effect, on the clock that dates files.
	WallClock time.Time `json:"wall_clock"`
	// Views has the ids of the materialized views that it has emptied.
	Views []string `json:"views,omitempty"`
}

func (r erasureRecord) allIDs() []string { return slices.Concat(r.IDs, r.Views) }

// finisher removes what is left of the rows, once no commit has them. Every step can be repeated.
type finisher struct {
	*run
	erasureRecord
	tableID    string
	lastExport int64
	// switches has the time of each erasure from the tables that it finishes, oldest first.
	switches []time.Time
	// eraser is nil on a server that takes up another's erasure.
	eraser format.RowEraser
	left   leftFiles
}

func (s *Service) erasureJob() jobs.Job {
	return jobs.Job{Run: s.finishIfDue, Every: unfinishedPoll, Warning: "cannot finish an erasure"}
}

// finishIfDue takes up the erasures that a server has died in, or that have failed.
func (s *Service) finishIfDue(ctx context.Context) error {
	unfinished, _ := s.db.UnfinishedErasures(ctx) // requests and /readyz report a database that is away
	for _, erasure := range unfinished {
		var record erasureRecord
		if err := json.Unmarshal(erasure.Body, &record); err != nil {
			return err
		}
		report := Report{Erases: record.Table.String()}
		isDue := func() bool { return s.isFinishDue(ctx, erasure.ID, report.Erases) }
		work := func(r *run, ctx context.Context) error {
			if err := r.claimWarehouse(ctx); err != nil {
				return err
			}
			f := &finisher{run: r, tableID: erasure.TableID}
			return f.finish(ctx)
		}
		if !isDue() {
			continue
		}
		// Another server may have come first, and a run logs its own failure.
		if _, finished, err := s.start(ctx, catalog.Server, report, work, isDue); err == nil {
			<-finished
		}
	}
	return nil
}

func (s *Service) isFinishDue(ctx context.Context, id int64, table string) bool {
	unfinished, _ := s.db.UnfinishedErasures(ctx)
	reports, err := s.Reports(ctx, catalog.Server, math.MaxInt64, keptReports/10)
	if err != nil || !slices.ContainsFunc(unfinished, func(e postgres.Erasure) bool { return e.ID == id }) {
		return false
	}
	i := slices.IndexFunc(reports, func(r Report) bool { return r.Erases == table })
	if i < 0 || reports[i].State == Interrupted {
		return true
	}
	return reports[i].State != Running && s.store.Now().Sub(reports[i].FinishedAt) >= finishRetry
}

// finish finishes all erasures of the table.
func (f *finisher) finish(ctx context.Context) error {
	return inOrder(ctx,
		f.stage("switching to the new versions", f.announce),
		f.stage("removing samples", f.forgetSamples),
		f.stage("replacing exports", f.replaceExports),
		f.stage("reading what is retained", f.markAll),
		f.stage("deleting", f.deleteFiles))
}

// announce makes every server read the new versions, and reads what there is to finish.
func (f *finisher) announce(ctx context.Context) error {
	if err := f.store.WaitForFileReuse(ctx); err != nil {
		return err
	}
	if _, err := f.store.Ref(ctx, versioning.DefaultBranch); err != nil { // to see the new epoch
		return err
	}
	unfinished, err := f.db.UnfinishedErasures(ctx)
	for _, erasure := range unfinished {
		if erasure.TableID != f.tableID {
			continue
		}
		var record erasureRecord
		if err := json.Unmarshal(erasure.Body, &record); err != nil {
			return err
		}
		record.IDs = slices.Compact(slices.Sorted(slices.Values(append(record.IDs, f.IDs...))))
		record.Views = slices.Compact(slices.Sorted(slices.Values(append(record.Views, f.Views...))))
		record.Names = append(record.Names, f.Names...)
		if len(record.IDs) > 0 {
			f.switches = append(f.switches, erasure.At)
		}
		f.erasureRecord, f.lastExport = record, max(f.lastExport, erasure.LastExport)
	}
	return err
}

func (f *finisher) forgetSamples(ctx context.Context) error {
	return f.forgetQuotedRows(ctx, f.Names)
}

// replaceExports comes before any file goes, so that the readers of a followed branch miss none.
func (f *finisher) replaceExports(ctx context.Context) error {
	return f.config.Exports.Replace(ctx, f.IDs, f.lastExport)
}

// markAll lets no commit expire.
func (f *finisher) markAll(ctx context.Context) error {
	for _, upkeep := range f.upkeeps {
		for _, id := range f.allIDs() {
			if err := upkeep.ReleaseDropped(ctx, id); err != nil {
				return err
			}
		}
	}
	if err := f.readState(ctx); err != nil {
		return err
	}
	found, err := f.findRoots(ctx, 0)
	if err != nil {
		return err
	}
	if err := f.mark(ctx, found.required, slices.Collect(maps.Keys(f.unexpired))); err != nil {
		return err
	}
	return f.markDirectories(ctx)
}
