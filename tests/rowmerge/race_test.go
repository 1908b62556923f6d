package rowmerge_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	icebergformat "github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
	"github.com/tarn-catalog/tarn/versioning"
)

// A stale writer commits on the snapshot that it read, as PyIceberg does. Java's library loads the table again first.
const stale, refreshed = "stale", "refreshed"

// upkeep has Tarn compact the table. Unasked, it also takes inherited files, and folds the deletes of large ones.
func (h *history) upkeep(b *branch, isAsked bool) {
	if h.backend == nil {
		return
	}
	h.Logf("%.1s: upkeep, asked %v", b.name, isAsked)
	before := b.load(b.rest)
	if isAsked {
		_, err := h.server.API.Compact(h.Context(), client.CompactRequest{Table: b.table, Branch: b.name})
		require.NoError(h, err)
	} else {
		compactEagerly(h.Context(), h, h.backend, b.name)
	}
	after := b.load(b.rest)
	require.ElementsMatch(h, rowsWithIDs(before), rowsWithIDs(after))
	require.Equal(h, texts(before.content().rows), texts(after.scan()), "as iceberg-go reads it")
	if h.server.Head(b.name).ID != b.head.ID {
		h.tally.events["compaction by Tarn"]++
	}
	h.settle(b, facts{content: h.facts[b.head].content, isCompaction: true})
}

func rowsWithIDs(v *version) (rows []string) {
	for _, r := range v.live {
		rows = append(rows, fmt.Sprint(r.rowID, r.row))
	}
	return rows
}

// compactEagerly does what the server does by itself, but for one small file or delete file and not for many.
func compactEagerly(ctx context.Context, tb require.TestingT, s *stack.Server, branch string) {
	rev, err := versioning.ParseRevision(branch)
	require.NoError(tb, err)
	reader, err := s.Catalog.Read(ctx, catalog.Server, rev)
	require.NoError(tb, err)
	entry, err := reader.Get(ctx, catalog.Table, catalog.Name{"db", "t"})
	require.NoError(tb, err)
	compacted, err := icebergformat.NewFormat(s.Iceberg).Facts().Compactor.Compact(ctx, format.CompactionInput{
		Table: format.Version{Reader: reader, Entry: entry}, MinFiles: 1, FollowsStatement: true,
		Guard: fileaccess.Policy{Catalog: s.Catalog, Storage: s.Storage}.Guard(catalog.Server, reader, entry.Name),
		Commit: func(ctx context.Context, fn func(context.Context, *catalog.Writer) error) (string, error) {
			commit, err := s.Catalog.Amend(ctx, catalog.Server, rev, fn)
			if commit == nil {
				return "", err
			}
			return commit.ID.String(), err
		},
	})
	require.NoError(tb, err)
	require.Empty(tb, compacted.Waits)
}

// race lands one compaction or two between a statement's read and its commit.
func (h *history) race(b *branch, d *draft, s step) {
	read := d.version
	h.upkeep(b, s.Variant)
	if s.Detail%2 == 1 {
		h.upkeep(b, !s.Variant)
	}
	h.Log("    the statement is", s.Race)
	if s.Race == stale || h.backend == nil {
		return
	}
	if !d.refresh() {
		h.Log("    and reports its scan")
		read.reportScan("")
		h.settle(b, facts{content: h.facts[b.head].content, isCompaction: true})
		require.True(h, d.refresh(), "Spark would give up")
	}
}

// reportScan tells the catalog what Spark does as it starts to change rows.
func (v *version) reportScan(application string) {
	v.rest.Do(http.MethodPost, stack.TablePath(v.table)+"/metrics", stack.Object{
		"report-type": "scan-report", "snapshot-id": v.metadata.CurrentSnapshot().SnapshotID,
		"projected-field-ids": []int{2147483646, 2147483645}, "metadata": stack.Object{"app-id": application},
	}).OK()
}

// refresh moves a draft to the table's head, unless a file to remove is gone, or a vector to replace is new.
func (d *draft) refresh() bool {
	head := d.load(d.rest)
	nameOf := func(file iceberg.DataFile) string {
		if file.ContentOffset() == nil {
			return file.FilePath()
		}
		return fmt.Sprint(file.FilePath(), *file.ContentOffset())
	}
	names, removed := map[string]bool{}, map[iceberg.DataFile]bool{}
	for file := range d.removed {
		names[nameOf(file)] = true
	}
	for _, entry := range slices.Concat(head.data, head.deletes) {
		file := entry.DataFile()
		sharesTarget := func(own iceberg.DataFile) bool {
			return own.FileFormat() == iceberg.PuffinFile && file.FileFormat() == iceberg.PuffinFile && *own.ReferencedDataFile() == *file.ReferencedDataFile()
		}
		if names[nameOf(file)] {
			removed[file] = true
		} else if slices.ContainsFunc(d.added, sharesTarget) {
			return false
		}
	}
	if len(removed) < len(names) {
		return false
	}
	d.version, d.removed = head, removed
	return true
}
