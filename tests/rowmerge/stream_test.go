package rowmerge_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// streamedSince is Iceberg's incremental append scan: it reads the files that each append added, and applies no delete.
// It cannot go on from a snapshot that is no ancestor.
func (v *version) streamedSince(earlier *version) (rows []row, goesOn bool) {
	start := earlier.metadata.CurrentSnapshot()
	for s := v.metadata.CurrentSnapshot(); s != nil; s = v.metadata.SnapshotByID(*s.ParentSnapshotID) {
		if start != nil && s.SnapshotID == start.SnapshotID {
			return rows, true
		}
		if s.Summary.Operation == table.OpAppend {
			rows = append(rows, v.appendedIn(s)...)
		}
		if s.ParentSnapshotID == nil {
			return rows, start == nil
		}
	}
	return nil, false
}

func (v *version) appendedIn(s *table.Snapshot) (rows []row) {
	manifests, err := iceberg.ReadManifestList(contentsOf(v, s.ManifestList))
	require.NoError(v, err)
	withoutDeletes := version{engine: v.engine, metadata: v.metadata}
	for _, manifest := range manifests {
		for _, entry := range v.entriesOf(manifest) {
			if manifest.SnapshotID() != s.SnapshotID || entry.Status() != iceberg.EntryStatusADDED {
				continue
			}
			require.Equal(v, iceberg.EntryContentData, entry.DataFile().ContentType(), "an append adds deletes")
			for _, stored := range withoutDeletes.liveRowsOf(entry) {
				rows = append(rows, stored.row)
			}
		}
	}
	return rows
}

// checkStream requires that a merge streams the appended rows that the branch gets for the first time. With a key,
// it also requires that no row is streamed twice.
func (h *history) checkStream(b *branch, before *version) {
	streamed, goesOn := b.streamedSince(before)
	if !goesOn {
		return
	}
	var had []row
	for commit := b.head; len(commit.Parents) > 0; commit = commit.Parents[0] {
		had = append(had, h.facts[commit].rows...)
	}
	for _, id := range idsOf(b.content().rows) {
		count := len(where(streamed, "id", id))
		isNew := len(where(had, "id", id)) == 0
		if isNew && h.isAppended[id] {
			h.tally.events["row that a stream has to get"]++
			require.NotZero(h, count, "a stream misses the row %s", id)
		}
		if h.shape.Key != noKey && h.isAppended[id] {
			require.LessOrEqual(h, count+len(where(before.content().rows, "id", id)), 1, "a stream gets the row %s twice", id)
		}
	}
}

func newRow(id, part string) []row { return []row{{"id": id, "part": part}} }

func (h *history) update(b *branch, mode, id, column string) {
	old := where(b.scan(), "id", id)
	h.change(b, "update", mode, old, []row{old[0].with(column, "changed")})
}

// requireStreamed merges, and requires that a reader of the target gets each of these ids once, and no other.
func (h *history) requireStreamed(target, source *branch, prefer client.Side, ids ...string) {
	before, head := target.version, target.head
	h.merge(target, source.name, source.head, step{Prefer: prefer})
	require.NotEqual(h, head, target.head, "the merge was refused")
	streamed, goesOn := target.streamedSince(before)
	require.True(h, goesOn)
	require.Equal(h, ids, idsOf(streamed))
	require.Len(h, streamed, len(ids))
}

func TestAStreamGetsTheRowsThatAMergeByRowsInserts(t *testing.T) {
	server := stack.New(t)
	afterwards := map[string]func(h *history, target, source *branch){
		"nothing":    func(*history, *branch, *branch) {},
		"compaction": func(h *history, _, _ *branch) { h.play(step{Kind: "compact", Branch: 1}) },
		"expiry": func(h *history, _, _ *branch) {
			h.play(step{Kind: "compact", Branch: 1})
			h.play(step{Kind: "expire", Branch: 1})
		},
		"columns on both sides": func(h *history, _, _ *branch) {
			h.play(step{Kind: "column"})
			h.play(step{Kind: "column", Branch: 1})
		},
		"one insert on both sides": func(h *history, target, source *branch) {
			h.change(target, "append", "", nil, newRow("1000", "q"))
			h.change(source, "append", "", nil, newRow("1000", "q"))
			h.play(step{Kind: "compact", Branch: 1})
		},
	}
	for name, then := range afterwards {
		for mode, s := range map[string]shape{
			copyOnWrite: {2, true, keyByProperty, copyOnWrite},
			byPosition:  {3, true, noKey, "merge-on-read"},
			byEquality:  {2, false, keyByIdentifier, "merge-on-read"},
		} {
			t.Run(name+" "+mode, func(t *testing.T) {
				h := start(stack.Connect(t, server.URL), t, origin{Shape: s, Branches: 2, Appends: 1}, newTally())
				target, source := h.branches[0], h.branches[1]
				h.change(source, "append", "", nil, slices.Concat(newRow("11", "p"), newRow("12", "q")))
				h.update(source, mode, "1", "x")
				h.change(source, "append", "", nil, newRow("13", "q"))
				h.update(target, mode, "2", "y")
				then(h, target, source)
				if s.Key == noKey && (name == "expiry" || name == "one insert on both sides") {
					h.shape.Key = keyByRequest // row ids do not settle these
				}
				h.requireStreamed(target, source, "", "11", "12", "13")

				// Neither a merge back nor a revert streams any of those rows again.
				merge := target.head
				h.change(target, "append", "", nil, newRow("14", "p"))
				before := source.version
				h.merge(source, target.name, target.head, step{})
				if streamed, goesOn := source.streamedSince(before); goesOn {
					require.Equal(t, []string{"14"}, idsOf(streamed))
				}
				before = target.version
				h.revert(target, merge, step{})
				streamed, _ := target.streamedSince(before)
				require.Empty(t, streamed)
				require.Empty(t, where(target.scan(), "id", "11"))
			})
		}
	}
}

func TestAStreamOfATableWithoutAKeyGetsAppendsAndNoUpdates(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, noKey, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
	target, source := h.branches[0], h.branches[1]
	h.play(step{Kind: "append", Branch: 1})
	h.update(source, copyOnWrite, "1", "x")
	h.play(step{Kind: "compact", Branch: 1})
	h.change(target, "delete", copyOnWrite, where(target.scan(), "id", "2"), nil)
	h.requireStreamed(target, source, "", "5", "6")
}

func TestAStreamNeverGetsAnInsertThatGaveWayToTheTargets(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
	main, dev := h.branches[0], h.branches[1]
	h.change(main, "append", "", nil, newRow("1000", "p"))
	h.change(dev, "append", "", nil, slices.Concat(newRow("1000", "q"), newRow("11", "q")))
	h.update(dev, copyOnWrite, "1", "x")
	h.merge(dev, main.name, main.head, step{Prefer: client.Source})
	h.requireStreamed(main, dev, "", "11")
}

func TestAStreamGetsTheAppendsAmongManyEqualityDeletes(t *testing.T) {
	server := stack.New(t)
	for _, format := range []int{2, 3} {
		h := start(server.Client, t, origin{Shape: shape{format, true, keyByProperty, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
		target, source := h.branches[0], h.branches[1]
		ids := []string{"11", "12", "13", "14", "15", "16", "17", "18", "19"}
		for _, id := range ids {
			h.change(source, "append", "", nil, newRow(id, "p"))
			h.update(source, byEquality, id, "x")
		}
		h.change(target, "delete", copyOnWrite, where(target.scan(), "id", "3"), nil)
		h.requireStreamed(target, source, "", ids...)
	}
}

func TestAStreamGetsTheAppendsOfACherryPickOnce(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{2, false, keyByProperty, copyOnWrite}, Branches: 3, Appends: 1}, newTally())
	target, source, feature := h.branches[0], h.branches[1], h.branches[2]
	h.change(feature, "append", "", nil, newRow("11", "p"))
	h.update(feature, copyOnWrite, "1", "x")
	h.update(source, copyOnWrite, "2", "x")
	h.merge(source, feature.name, feature.head, step{Variant: true})
	h.update(target, copyOnWrite, "3", "x")

	_, err := h.server.API.CherryPick(t.Context(), client.CherryPickRequest{Commit: source.head.ID, Branch: target.name})
	require.NoError(t, err)
	streamed, _ := target.load(target.rest).streamedSince(target.version)
	require.Equal(t, newRow("11", "p"), streamed)

	h.change(source, "append", "", nil, newRow("12", "p"))
	_, err = h.server.API.Merge(t.Context(), client.MergeRequest{Source: source.name, Target: target.name})
	require.NoError(t, err)
	streamed, _ = target.load(target.rest).streamedSince(target.version)
	require.ElementsMatch(t, slices.Concat(newRow("11", "p"), newRow("12", "p")), streamed)
}

func TestAStreamGetsAnAppendThatWasRevertedAndRestoredOnce(t *testing.T) {
	server := stack.New(t)
	for _, between := range []string{"nothing", "a merge of the revert", "a merge of each"} {
		for _, format := range []int{2, 3} {
			t.Run(fmt.Sprint(between, " in format ", format), func(t *testing.T) {
				h := start(stack.Connect(t, server.URL), t, origin{Shape: shape{format, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
				target, source, want := h.branches[0], h.branches[1], []string{"11"}
				h.update(target, copyOnWrite, "2", "y")
				h.update(source, copyOnWrite, "1", "x")
				h.change(source, "append", "", nil, newRow("11", "p"))
				if between == "a merge of each" {
					h.requireStreamed(target, source, "", "11")
					want = nil
				}
				h.revert(source, source.head, step{})
				if between != "nothing" {
					h.requireStreamed(target, source, "")
				}
				h.revert(source, source.head, step{})
				h.requireStreamed(target, source, "", want...)
				require.Len(t, where(target.scan(), "id", "11"), 1)
			})
		}
	}
}

func TestAMergeSaysSoIfItCannotReadForInserts(t *testing.T) {
	for _, why := range []string{"--max-compare-size", ".parquet"} {
		t.Run(why, func(t *testing.T) {
			server := stack.Start(t, stack.Config{MaxRowBytes: 50_000})
			h := start(server.Client, t, origin{Shape: shape{2, true, keyByProperty, copyOnWrite}, Branches: 2, Appends: 2}, newTally())
			target, source := h.branches[0], h.branches[1]
			h.update(target, copyOnWrite, "2", "y")
			h.update(source, copyOnWrite, "1", "x")
			// The target leaves this partition alone, so the merge itself need not read it.
			large := row{"id": "9", "part": "r", "x": "x"}
			for why == "--max-compare-size" && len(large["x"]) < 200_000 {
				large["x"] += rand.Text()
			}
			h.change(source, "append", "", nil, []row{large})
			h.play(step{Kind: "compact", Branch: 1})
			h.play(step{Kind: "expire", Branch: 1})
			path := source.live[slices.IndexFunc(source.live, func(r storedRow) bool { return r.row["id"] == "9" })].file.FilePath()
			path = strings.TrimPrefix(path, "file://")
			contents, err := os.ReadFile(path)
			require.NoError(t, err)
			if why == ".parquet" {
				require.NoError(t, os.WriteFile(path, make([]byte, len(contents)), 0o600))
			}

			result, err := server.API.Merge(t.Context(), client.MergeRequest{Source: source.name, Target: target.name})
			require.NoError(t, err)
			notes := fmt.Sprint(result.Notes)
			require.Contains(t, notes, "streaming readers may miss rows")
			require.Contains(t, notes, why)
			require.NoError(t, os.WriteFile(path, contents, 0o600))
			merged := target.load(target.rest)
			want := slices.Concat(minus(source.scan(), where(source.scan(), "id", "2")), where(target.scan(), "id", "2"))
			require.Equal(t, texts(want), texts(merged.scan()))
			streamed, _ := merged.streamedSince(target.version)
			require.Empty(t, streamed, "it gets no old row")
		})
	}
}

func TestFilesThatOnlyAStreamReadsAreKeptAndErased(t *testing.T) {
	for _, format := range []int{2, 3} {
		server := stack.New(t)
		h := start(server.Client, t, origin{Shape: shape{format, false, keyByProperty, copyOnWrite}, Branches: 2, Appends: 1}, newTally())
		target, source := h.branches[0], h.branches[1]
		h.change(source, "append", "", nil, []row{{"id": "11", "part": "p", "x": "secret"}, {"id": "12", "part": "p"}})
		h.update(source, copyOnWrite, "11", "x")
		h.update(source, copyOnWrite, "1", "x")
		h.update(target, copyOnWrite, "2", "y")
		before := target.update(stack.SetProperties("history.expire.min-snapshots-to-keep", "100"))
		_, err := server.API.Merge(t.Context(), client.MergeRequest{Source: source.name, Target: target.name, Squash: true})
		require.NoError(t, err)
		_, err = server.API.DeleteRef(t.Context(), client.Branch, source.name)
		require.NoError(t, err)
		_, err = server.API.Collect(t.Context(), client.CollectRequest{KeepSeconds: new(int64), GraceSeconds: new(int64), Confirm: true})
		require.NoError(t, err)
		clear(target.records)
		streamed, _ := target.load(target.rest).streamedSince(before)
		require.Len(t, where(streamed, "x", "secret"), 1)

		_, err = server.API.Erase(t.Context(), client.EraseRequest{Table: "db.t", Where: new("x = 'secret'"), Confirm: true})
		require.NoError(t, err)
		for _, path := range server.Files() {
			if strings.HasSuffix(path, ".parquet") {
				for _, r := range readParquet(t, path) {
					require.NotContains(t, slices.Collect(maps.Values(r)), "secret", path)
				}
			}
		}
		require.Equal(t, []string{"1", "11", "12", "2", "3", "4"}, idsOf(target.load(target.rest).scan()))
	}
}

func TestAStreamGetsTheFirstLoadAfterItsOwnWasReverted(t *testing.T) {
	h := start(stack.New(t).Client, t, origin{Shape: shape{3, false, keyByProperty, copyOnWrite}, Branches: 2}, newTally())
	target, source := h.branches[0], h.branches[1]
	h.play(step{Kind: "append", Branch: 1})
	h.update(source, byPosition, "2", "x")
	h.play(step{Kind: "append"})
	h.revert(target, target.head, step{})
	h.requireStreamed(target, source, "", "1", "2")
}
