package bench_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

var smallCommits = flag.Int("small-commits", 10_000, "how many commits the stream makes, for a trial")

// BenchmarkSmallCommits appends one file every quarter of an hour, on a clock that it advances.
func BenchmarkSmallCommits(b *testing.B) {
	for _, upkeep := range []string{"on", "off"} {
		b.Run(upkeep, func(b *testing.B) {
			var ahead atomic.Int64
			now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
			server := stack.Start(b, stack.Config{Now: now, Log: io.Discard})
			s := newStream(b, server)
			for commit := 1; commit <= *smallCommits; commit++ {
				ahead.Add(int64(15 * time.Minute))
				earlier := s.table
				s.append(now())
				if commit%(*smallCommits/10) == 0 { // before upkeep, when the table is at its worst
					s.report(commit)
				}
				if upkeep == "on" {
					head := server.Head("main").ID
					require.NoError(b, server.Upkeep.Round(b.Context()))
					require.NoError(b, server.GC.CollectIfDue(b.Context()))
					if server.Head("main").ID != head {
						s.load()
					}
				} else { // they would fill the disk
					s.remove(earlier.MetadataLocation)
					s.remove(earlier.list)
				}
			}
			require.Len(b, s.rows.Read(), *smallCommits+1)
		})
	}
}

// stream commits as Flink and Spark do: a manifest for each file, and a list of all manifests.
type stream struct {
	b      *testing.B
	server *stack.Server
	rest   *stack.REST
	rows   *stack.Rows
	folder string
	schema *iceberg.Schema
	// content is that of each data file.
	content []byte
	table   streamed
	// removedBytes are of files that the warehouse would still have.
	removedBytes int64
}

// streamed is what the next commit needs to know of the table.
type streamed struct {
	MetadataLocation string `json:"metadata-location"`
	list             string
	head, sequence   int64
	manifests        []iceberg.ManifestFile
}

func newStream(b *testing.B, server *stack.Server) *stream {
	s := &stream{b: b, server: server, rest: server.REST("main")}
	s.rest.CreateNamespace("db")
	s.rows = server.Rows("main", "db.events").Create("id long, event string").Append(`{"id":1,"event":"click"}`)
	s.folder, s.schema = s.rows.Folder(), s.rows.Load().Schema()
	tasks, err := s.rows.Load().Scan().PlanFiles(b.Context())
	require.NoError(b, err)
	s.content = s.read(tasks[0].File.FilePath())
	s.load()
	return s
}

func (s *stream) read(location string) []byte {
	data, err := os.ReadFile(stack.LocalPath(location))
	require.NoError(s.b, err)
	return data
}

func (s *stream) remove(location string) {
	info, err := os.Stat(stack.LocalPath(location))
	require.NoError(s.b, err)
	s.removedBytes += info.Size()
	require.NoError(s.b, os.Remove(stack.LocalPath(location)))
}

func (s *stream) load() {
	var table stack.Table
	reply := s.rest.Do(http.MethodGet, stack.TablePath("db.events")+"?snapshots=refs", nil)
	reply.Into(&table)
	reply.Into(&s.table)
	head := table.Metadata.Snapshots[0]
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(s.read(head.ManifestList)))
	require.NoError(s.b, err)
	s.table.list, s.table.head, s.table.sequence, s.table.manifests = head.ManifestList, head.ID, head.SequenceNumber, manifests
}

func (s *stream) append(now time.Time) {
	id := rand.Int64()
	path := fmt.Sprintf("%s/data/%d.parquet", s.folder, id)
	require.NoError(s.b, stack.WriteFile(path, s.content))
	file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, path, iceberg.ParquetFile, nil, nil, nil, 1, int64(len(s.content)))
	require.NoError(s.b, err)
	var entries, list bytes.Buffer
	added := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, file.Build())}
	manifest, err := iceberg.WriteManifest(fmt.Sprintf("%s/metadata/%d.avro", s.folder, id), &entries, 2, *iceberg.UnpartitionedSpec, s.schema, id, added)
	require.NoError(s.b, err)
	require.NoError(s.b, stack.WriteFile(manifest.FilePath(), entries.Bytes()))
	snapshot := stack.Snapshot{
		ID: id, Parent: &s.table.head, SequenceNumber: s.table.sequence + 1, TimestampMS: now.UnixMilli(),
		ManifestList: fmt.Sprintf("%s/metadata/snap-%d.avro", s.folder, id),
		Summary:      map[string]string{"operation": "append", "added-data-files": "1", "added-records": "1"},
	}
	manifests := append([]iceberg.ManifestFile{manifest}, s.table.manifests...)
	require.NoError(s.b, iceberg.WriteManifestList(2, &list, id, snapshot.Parent, &snapshot.SequenceNumber, 0, manifests))
	require.NoError(s.b, stack.WriteFile(snapshot.ManifestList, list.Bytes()))
	s.rest.Do(http.MethodPost, "/transactions/commit", stack.Transaction(stack.Commit{
		Requirements: []stack.Object{{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": s.table.head}},
		Updates: []stack.Object{
			{"action": "add-snapshot", "snapshot": snapshot},
			{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id},
		},
	}.To("db.events"))).OK()
	s.load()
}

func (s *stream) report(commits int) {
	var took []time.Duration
	var files, snapshots int
	for range 5 {
		began := time.Now()
		table := s.rows.Load()
		tasks, err := table.Scan().PlanFiles(s.b.Context())
		require.NoError(s.b, err)
		took, files, snapshots = append(took, time.Since(began)), len(tasks), len(table.Metadata().Snapshots())
	}
	slices.Sort(took)
	stored := s.removedBytes
	require.NoError(s.b, filepath.WalkDir(stack.LocalPath(s.folder), func(_ string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil {
			stored += info.Size()
		}
		return err
	}))
	fmt.Printf("%6d commits: %5d live files, %5d manifests, %5d snapshots, metadata file %5d kB, load and plan %4d ms, warehouse %5d MB\n",
		commits, files, len(s.table.manifests), snapshots, len(s.read(s.table.MetadataLocation))/1000, took[2].Milliseconds(), stored/1e6)
}
