package gc

import (
	"flag"
	"fmt"
	"math/rand/v2"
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

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random test")
	rounds = flag.Int("rounds", 8, "how many collections it runs")
)

const (
	keep      = 5 * day
	workers   = 3
	stepsEach = 5
)

var tables = []string{orders, "sales.items"}

// sighting is the rows of a commit, as they were read while a ref stood there.
type sighting struct {
	commit string
	rows   [][]string
	round  int
}

type world struct {
	*lake
	ids atomic.Int64
	mu  sync.Mutex
	// clock has the time at each round, during which it stands still but for real time.
	clock []time.Duration
	seen  []sighting
}

// Within a round, workers and a collection race. Many steps are refused, which is fine as long as no row is lost.
func TestRandomWorkAndCollectionsAtOnce(t *testing.T) {
	w := &world{lake: start(t, "commit.retry.num-retries", "0")}
	w.retain("*", keep)
	collector, pace, deleted := w.Another(), rand.New(rand.NewPCG(*seed, 0)), int64(0)
	for round := range *rounds {
		w.clock = append(w.clock, time.Duration(w.ahead.Load()))
		var all sync.WaitGroup
		for i := range workers {
			all.Go(func() {
				random := rand.New(rand.NewPCG(*seed, uint64(1+round*workers+i)))
				for range stepsEach {
					w.step(random, round)
				}
			})
		}
		collection, err := collector.API.Collect(t.Context(), client.CollectRequest{Confirm: true})
		all.Wait()
		require.NoError(t, err)
		require.Equal(t, client.CollectionDone, collection.State, collection.Error)
		require.Empty(t, collection.Notes)
		deleted += collection.Deleted.Files
		w.checkSightings(round)
		w.isWhole()
		w.wait(time.Duration(2+pace.IntN(5))*day + time.Hour)
	}
	require.Positive(t, deleted, "no collection has raced with anything")
	w.age()
	w.checkSightings(-1)
	reachable := w.reachable()
	require.Empty(t, slices.DeleteFunc(w.Files(), func(path string) bool { return slices.Contains(reachable, path) }))
}

func (w *world) step(random *rand.Rand, round int) {
	ctx, branches := w.t.Context(), []string{"main", "main", "a", "b"}
	branch, other, name := branches[random.IntN(4)], branches[random.IntN(4)], tables[random.IntN(2)]
	past := "main"
	if w.mu.Lock(); len(w.seen) > 0 {
		past = w.seen[len(w.seen)-1-random.IntN(min(len(w.seen), 4*workers*stepsEach))].commit
	}
	w.mu.Unlock()
	rest, rows := w.REST("main"), w.Rows("main", name+"@"+branch)
	var err error
	switch choice := random.IntN(20); {
	case choice < 6:
		if _, missing := rows.TryLoad(); missing != nil {
			_, _ = rest.Try(http.MethodPost, stack.NamespacePath("sales@"+branch)+"/tables", stack.Object{"name": name[len("sales."):], "schema": stack.Schema()})
		}
		_ = rows.TryAppend(fmt.Sprintf(`{"id":%d}`, 1+w.ids.Add(1)))
	case choice < 9:
		if ids, _ := rows.TryRead(); len(ids) > 0 {
			id, _ := strconv.ParseInt(ids[random.IntN(len(ids))], 10, 64)
			_ = rows.TryDelete(iceberg.EqualTo(iceberg.Reference("id"), id))
		}
	case choice < 10:
		_, err = rest.Try(http.MethodDelete, stack.TablePath(name+"@"+branch), nil)
	case choice < 13:
		_, err = w.API.Merge(ctx, client.MergeRequest{Source: other, Target: branch})
	case choice < 15:
		_, err = w.API.Restore(ctx, client.RestoreRequest{Name: name, From: past, Branch: branch})
	case choice < 17:
		_, err = w.API.CreateRef(ctx, client.Branch, client.NewRef{Name: branches[2+random.IntN(2)], From: []string{other, past}[random.IntN(2)]})
	case choice < 18:
		_, err = w.API.DeleteRef(ctx, client.Branch, branch)
	case choice < 19:
		_, _ = w.API.DeleteRef(ctx, client.Tag, "t")
		_, err = w.API.CreateRef(ctx, client.Tag, client.NewRef{Name: "t", From: past})
	default:
		_, err = w.API.Reset(ctx, client.ResetRequest{Branch: branch, To: past})
	}
	if refusal, ok := err.(*client.Error); err != nil { //nolint:errorlint // the client does not wrap it
		assert.True(w.t, ok && refusal.Code < http.StatusInternalServerError, "%v", err)
	}
	if head, err := w.API.Ref(ctx, client.Branch, branch); err == nil {
		seen, err := w.read(head.Head.ID)
		if err != nil { // a ref has reached it just as it expired, and the collection will take that back
			assert.ErrorContains(w.t, err, "has expired")
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.seen = append(w.seen, sighting{head.Head.ID, seen, round})
	}
}

func (w *world) read(commit string) (all [][]string, err error) {
	for _, name := range tables {
		rows, err := w.Rows("main", name+"@"+commit).TryRead()
		if err != nil && strings.Contains(err.Error(), "does not exist") {
			rows = []string{"no table"}
		} else if err != nil {
			return nil, err
		}
		all = append(all, rows)
	}
	return all, nil
}

// checkSightings lets a commit expire only once its retention is over, and never be anything but whole or expired.
func (w *world) checkSightings(round int) {
	checked := map[string]bool{}
	for i, then := range slices.Backward(w.seen) {
		if checked[then.commit] {
			continue
		}
		rows, err := w.read(then.commit)
		if checked[then.commit] = true; err != nil && (round < 0 || w.clock[round]-w.clock[then.round] > keep) {
			require.ErrorContains(w.t, err, "has expired")
			continue
		}
		require.NoError(w.t, err, "sighting %d", i)
		if then.rows != nil {
			require.Equal(w.t, then.rows, rows, "sighting %d", i)
		}
	}
}

// reachable has iceberg-go list the files of every commit that has not expired.
func (w *world) reachable() (paths []string) {
	add := func(location string) { paths = append(paths, stack.LocalPath(location)) }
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
	for _, path := range paths {
		require.FileExists(w.t, path)
	}
	return paths
}
