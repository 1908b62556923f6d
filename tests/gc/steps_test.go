package gc

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/model"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	keep = 5 * day
	tag  = "t"
	// rapid favours the first kinds, and shrinks towards them.
	work = `append delete merge branch tag restore append reset drop unbranch untag
		append delete merge branch restore append delete merge append`
)

var tables = []string{orders, "sales.items"}

// step is one thing that a user does.
type step struct {
	Kind, Branch, Other, Table string
	// Which counts round the rows, or back through the commits. Before a collection it says how long to wait.
	Which int
}

func (s step) pause() time.Duration { return time.Duration(6-s.Which%5)*day + time.Hour }

// stepsWith returns steps with a collection for about every so many of the others.
func stepsWith(collectEvery int) *rapid.Generator[step] {
	var kinds []string
	for i, kind := range strings.Fields(work) {
		kinds = append(kinds, kind)
		if i%collectEvery == 1 {
			kinds = append(kinds, "collect")
		}
	}
	branches := rapid.SampledFrom([]string{"main", "a", "main", "b"})
	return rapid.Custom(func(t *rapid.T) step {
		return step{
			Kind:   rapid.SampledFrom(kinds).Draw(t, "kind"),
			Branch: branches.Draw(t, "branch"),
			Other:  branches.Draw(t, "other"),
			Table:  rapid.SampledFrom(tables).Draw(t, "table"),
			Which:  rapid.IntRange(0, 29).Draw(t, "which"),
		}
	})
}

// stop is a commit at which a ref stood, and the last time at which it is known to have. Its rows are written
// TABLE:ID, beside the names of the tables. They are nil if nobody knows them.
type stop struct {
	commit string
	rows   model.Set
	at     time.Duration
}

// world is a lake in which steps are taken.
type world struct {
	*lake
	ids atomic.Int64
	mu  sync.Mutex
	// stops has the latest last.
	stops []stop
}

func newWorld(tb testing.TB) *world {
	w := &world{lake: startWith(tb, stack.Config{}, "commit.retry.num-retries", "0")}
	w.ids.Store(1)
	w.retain("*", keep)
	w.stand(w.Head("main").ID, model.SetOf(orders, orders+":1"))
	return w
}

// now stands still between collections.
func (w *world) now() time.Duration { return time.Duration(w.ahead.Load()) }

// stand notes that a ref is at a commit, whose rows cannot have changed.
func (w *world) stand(commit string, rows model.Set) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.stops, func(s stop) bool { return s.commit == commit }); i >= 0 {
		known := w.stops[i].rows
		if rows == nil {
			rows = known
		}
		assert.True(w.t, known == nil || maps.Equal(known, rows), "%.6s had %v, and has %v", commit, known, rows)
		w.stops = slices.Delete(w.stops, i, i+1)
	}
	w.stops = append(w.stops, stop{commit, rows, w.now()})
}

// past returns a commit that may have expired.
func (w *world) past(s step) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stops[len(w.stops)-1-s.Which%len(w.stops)].commit
}

// from returns where a step's new branch starts.
func (w *world) from(s step) string {
	if s.Which%2 == 0 {
		return s.Other
	}
	return w.past(s)
}

// newBranch returns the name of a step's new branch.
func (s step) newBranch() string { return strings.Replace(s.Branch, "main", "a", 1) }

func (w *world) table(s step) *stack.Rows { return w.Rows("main", s.Table+"@"+s.Branch) }

func (w *world) create(s step) error {
	body := stack.Object{"name": strings.TrimPrefix(s.Table, "sales."), "schema": stack.Schema()}
	reply, err := w.REST("main").Try(http.MethodPost, stack.NamespacePath("sales@"+s.Branch)+"/tables", body)
	return errors.Join(err, reply.Err())
}

func (w *world) append(s step) (row string, err error) {
	id := w.ids.Add(1)
	return fmt.Sprint(s.Table, ":", id), w.table(s).TryAppend(fmt.Sprintf(`{"id":%d}`, id))
}

// deleteOne deletes one of the rows that are in the step's table, if any is.
func (w *world) deleteOne(s step, rows model.Set) (row string, err error) {
	own := rows.Where(func(row string) bool { return strings.HasPrefix(row, s.Table+":") }).Sorted()
	if len(own) == 0 {
		return "", nil
	}
	row = own[s.Which%len(own)]
	id, err := strconv.ParseInt(strings.TrimPrefix(row, s.Table+":"), 10, 64)
	return row, errors.Join(err, w.table(s).TryDelete(iceberg.EqualTo(iceberg.Reference("id"), id)))
}

// request takes a step that is one request, and reports whether it was accepted. The server may refuse, but not fail.
func (w *world) request(s step, revision string) bool {
	ctx := w.t.Context()
	var err error
	switch s.Kind {
	case "drop":
		reply := w.REST("main").Do(http.MethodDelete, stack.TablePath(s.Table+"@"+s.Branch), nil)
		assert.Less(w.t, reply.Status, http.StatusInternalServerError, "%s", reply.Body)
		return reply.Err() == nil
	case "merge":
		_, err = w.API.Merge(ctx, client.MergeRequest{Source: s.Other, Target: s.Branch})
	case "restore":
		_, err = w.API.Restore(ctx, client.RestoreRequest{Name: s.Table, From: revision, Branch: s.Branch})
	case "reset":
		_, err = w.API.Reset(ctx, client.ResetRequest{Branch: s.Branch, To: revision})
	case "branch":
		_, err = w.API.CreateRef(ctx, client.Branch, client.NewRef{Name: s.newBranch(), From: revision})
	case "unbranch":
		_, err = w.API.DeleteRef(ctx, client.Branch, s.Branch)
	case "tag":
		_, err = w.API.CreateRef(ctx, client.Tag, client.NewRef{Name: tag, From: revision})
	case "untag":
		_, err = w.API.DeleteRef(ctx, client.Tag, tag)
	}
	if err != nil {
		w.t.Log("    refused:", err)
		refusal, ok := errors.AsType[*client.Error](err)
		assert.True(w.t, ok && refusal.Code < http.StatusInternalServerError, "%v", err)
	}
	return err == nil
}

func (w *world) read(revision string) (model.Set, error) {
	all := model.Set{}
	for _, name := range tables {
		ids, err := w.Rows("main", name+"@"+revision).TryRead()
		if err != nil && strings.Contains(err.Error(), "does not exist") {
			continue
		}
		if err != nil {
			return nil, err
		}
		all[name] = true
		for _, id := range ids {
			assert.False(w.t, all[name+":"+id], "the row %s is twice in %s at %s", id, name, revision)
			all[name+":"+id] = true
		}
	}
	return all, nil
}

// checkCollection requires a collection to have gone well, and returns how many files it deleted.
func (w *world) checkCollection(collection client.Collection) int64 {
	require.Equal(w.t, client.CollectionDone, collection.State, collection.Error)
	require.Empty(w.t, collection.Notes)
	w.checkStops()
	w.isWhole()
	return collection.Deleted.Files
}

// checkStops lets a commit expire only once its retention is over, and never be anything but whole or expired.
func (w *world) checkStops() {
	for _, s := range w.stops {
		rows, err := w.read(s.commit)
		if err != nil && w.now()-s.at > keep {
			require.ErrorContains(w.t, err, "has expired")
			continue
		}
		require.NoError(w.t, err, "at %.6s, which is retained", s.commit)
		if s.rows != nil {
			require.Equal(w.t, s.rows.Sorted(), rows.Sorted(), "at %.6s", s.commit)
		}
	}
}

// checkNoGarbage has iceberg-go list the files of every commit that has not expired, and requires just those.
func (w *world) checkNoGarbage() {
	named := model.Set{}
	add := func(location string) { named[stack.LocalPath(location)] = true }
	for commit, err := range w.Store.Commits(w.t.Context()) {
		require.NoError(w.t, err)
		for _, name := range tables {
			loaded, err := w.Rows("main", name+"@"+commit.ID.String()).TryLoad()
			if err != nil {
				continue
			}
			add(loaded.MetadataLocation())
			for earlier := range loaded.Metadata().PreviousFiles() {
				add(earlier.MetadataFile)
			}
			fs, err := loaded.FS(w.t.Context())
			require.NoError(w.t, err)
			for _, snapshot := range loaded.Metadata().Snapshots() {
				add(snapshot.ManifestList)
				manifests, err := snapshot.Manifests(fs)
				require.NoError(w.t, err)
				for _, manifest := range manifests {
					add(manifest.FilePath())
					for entry, err := range manifest.Entries(fs, true) {
						require.NoError(w.t, err)
						add(entry.DataFile().FilePath())
					}
				}
			}
		}
	}
	require.Equal(w.t, named.Sorted(), model.SetOf(w.Files()...).Sorted())
}
