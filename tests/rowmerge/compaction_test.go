package rowmerge_test

import (
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func startWithUpkeep(t *testing.T, server *stack.Server, from origin) (*history, *branch) {
	from.Branches, from.Appends = 2, 2
	h := start(server.Client, t, from, newTally())
	h.backend = server
	return h, h.branches[0]
}

func TestTheDeletesOfLargeFilesAreFoldedWithoutRewritingThem(t *testing.T) {
	server := stack.New(t)
	for _, format := range []int{2, 3} {
		h, a := startWithUpkeep(t, server, origin{Shape: shape{format, false, keyByIdentifier, copyOnWrite}, TargetFileBytes: "1"})
		for _, id := range []string{"1", "2", "3"} {
			h.change(a, "delete", byEquality, where(a.scan(), "id", id), nil)
		}
		h.change(a, "delete", byPosition, where(a.scan(), "id", "5"), nil)
		h.upkeep(a, false)

		after := a.load(a.rest)
		require.Len(t, after.data, 2)
		require.Len(t, after.deletes, 2)
		for _, entry := range after.data {
			require.NotContains(t, entry.DataFile().FilePath(), "compacted")
		}
	}
}

func TestMoreEqualityDeletesThanFitInMemoryAreFolded(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
	d, key := a.draft(), a.metadata.CurrentSchema().Fields()[:1]
	d.addFile(iceberg.EntryContentEqDeletes, place{}, key, slices.Repeat([]record{{idField: "1000"}}, 100_000))
	first := d.added[0]
	for range 40 {
		path := d.newPath("data", "parquet")
		require.NoError(t, os.Link(stack.LocalPath(first.FilePath()), stack.LocalPath(path)))
		file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, first.ContentType(), path, iceberg.ParquetFile, nil, nil, nil, first.Count(), first.FileSizeBytes())
		require.NoError(t, err)
		d.added = append(d.added, file.EqualityFieldIDs([]int{idField}).Build())
	}
	d.addFile(iceberg.EntryContentEqDeletes, place{}, key, []record{{idField: "2"}, {idField: "6"}})
	d.send("delete").OK()

	_, err := h.server.API.Compact(t.Context(), client.CompactRequest{Table: "db.t", Branch: a.name})
	require.NoError(t, err)
	after := a.load(a.rest)
	require.Empty(t, after.deletes)
	require.Equal(t, []string{"1", "3", "4", "5", "7", "8"}, idsOf(after.scan()))
}

func TestAnEnginesRewriteCannotLoseDeletesThatWereFoldedMeanwhile(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}, TargetFileBytes: "1"})
	rewrite := a.draft()
	rewrite.sequenceNumber = &a.metadata.CurrentSnapshot().SequenceNumber
	rewrite.addRows(rewrite.removeFile(a.data[0].DataFile()))
	h.change(a, "delete", byEquality, []row{rewrite.live[0].row}, nil)
	h.upkeep(a, false)

	require.True(t, rewrite.refresh())
	rewrite.send("replace").Fails(http.StatusBadRequest, "BadRequestException", "the rewrite would lose deletes")
}

func TestDeletesAreNeverLostOnFilesThatCannotBePutBack(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
	slow := a.draft()
	slow.deleteByPosition(a.live[:1])
	h.upkeep(a, true)
	a.version = a.load(a.rest)
	h.change(a, "delete", byPosition, []row{slow.live[1].row}, nil)

	require.True(t, slow.refresh())
	slow.send("delete").Fails(http.StatusBadRequest, "BadRequestException", "another writer has changed their rows since")
}

func TestTheRetryOfACommitThatWasMovedPastACompactionIsKnown(t *testing.T) {
	server := stack.New(t)
	h, a := startWithUpkeep(t, server, origin{Shape: shape{3, true, keyByIdentifier, copyOnWrite}})
	late := a.draft()
	late.addRows([]storedRow{{row: row{"id": "99", "part": "p"}}})
	request := late.request("append")
	_, err := server.API.Compact(t.Context(), client.CompactRequest{Table: a.table, Branch: a.name})
	require.NoError(t, err)

	for range 2 {
		after := a.open(a.rest, a.rest.Do(http.MethodPost, stack.TablePath(a.table), request))
		require.Equal(t, late.id, after.metadata.CurrentSnapshot().SnapshotID)
		require.Len(t, after.scan(), len(h.facts[a.head].rows)+1)
	}
}

func TestDeletesAreNotLostOnceTheSnapshotBeforeACompactionHasExpired(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
	slow := a.draft()
	slow.deleteByPosition(a.live[:1])
	h.upkeep(a, true)
	a.load(a.rest).expire()

	require.True(t, slow.refresh())
	slow.send("delete").Fails(http.StatusBadRequest, "BadRequestException", "Run the statement again")
}

func TestAChangeOffTheTablesMainGetsItsFilesBack(t *testing.T) {
	server := stack.New(t)
	for _, format := range []int{2, 3} {
		for _, isStaged := range []bool{true, false} {
			h, a := startWithUpkeep(t, server, origin{Shape: shape{format, false, keyByIdentifier, copyOnWrite}})
			before := idsOf(a.scan())
			slow := a.draft()
			live := slices.DeleteFunc(slices.Clone(a.live), func(r storedRow) bool { return r.row["id"] != "1" })
			if format == 2 {
				slow.deleteByPosition(live)
			} else {
				slow.deleteByVector(live)
			}
			h.upkeep(a, true)

			require.True(t, slow.refresh())
			request := slow.request("delete")
			publish := request.Updates[1]
			request.Updates = request.Updates[:1]
			if !isStaged {
				request.Updates = append(request.Updates, stack.Object{"action": "set-snapshot-ref", "ref-name": "audit", "type": "branch", "snapshot-id": slow.id})
			}
			after := a.open(a.rest, a.rest.Do(http.MethodPost, stack.TablePath(a.table), request))
			require.Equal(t, before, idsOf(after.scan()))

			// Iceberg publishes a staged change on its parent, and fast-forwards from an ancestor.
			ancestor := after.metadata.SnapshotByID(*after.metadata.SnapshotByID(slow.id).ParentSnapshotID)
			if !isStaged {
				ancestor = after.metadata.SnapshotByID(*ancestor.ParentSnapshotID)
			}
			require.Equal(t, ancestor.SnapshotID, after.metadata.CurrentSnapshot().SnapshotID)
			require.Equal(t, before[1:], idsOf(after.update(publish).scan()))
		}
	}
}

func TestAFileNeverGetsTwoDeletionVectors(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{3, false, keyByIdentifier, copyOnWrite}, TargetFileBytes: "1"})
	h.change(a, "delete", byPosition, where(a.scan(), "id", "1"), nil)
	h.change(a, "delete", byEquality, where(a.scan(), "id", "2"), nil)
	before := a.version
	h.upkeep(a, false)
	folded := a.load(a.rest)
	slow := folded.draft()
	slow.deleteByVector(slices.DeleteFunc(slices.Clone(folded.live), func(r storedRow) bool { return r.row["id"] != "3" }))
	before.reportScan("")

	// Spark's DELETE does not mind that the vector which it replaces has gone.
	slow.version = a.load(a.rest)
	slow.send("delete").Fails(http.StatusBadRequest, "BadRequestException", "Run the statement again")
}

func TestAStagedChangeCanStillBePublished(t *testing.T) {
	server := stack.New(t)
	_, a := startWithUpkeep(t, server, origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
	staged := a.draft()
	staged.summary["wap.id"] = "nightly"
	staged.deleteByPosition(a.live[:1])
	request := staged.request("delete")
	request.Updates = request.Updates[:1]
	a.rest.Do(http.MethodPost, stack.TablePath(a.table), request).OK()

	described, err := server.API.Table(t.Context(), a.name, a.table)
	require.NoError(t, err)
	require.Contains(t, described.Health.Compaction, "could no longer be published")
	// One that had begun before does not land.
	head := server.Head(a.name)
	compactEagerly(t.Context(), t, server, a.name)
	require.Equal(t, head, server.Head(a.name))
}

func TestAnEnginesRewriteCannotLoseDeletesThatAMergeHasBroughtFolded(t *testing.T) {
	server := stack.New(t)
	h, a := startWithUpkeep(t, server, origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}, TargetFileBytes: "1"})
	b := h.branches[1]
	b.version = b.update(stack.SetProperties("owner", "b")) // so that a merge copies snapshots
	rewrite := b.draft()
	rewrite.sequenceNumber = &b.metadata.CurrentSnapshot().SequenceNumber
	rewrite.addRows(rewrite.removeFile(rewrite.live[len(rewrite.live)-1].file))
	h.change(a, "delete", byEquality, []row{rewrite.live[len(rewrite.live)-1].row}, nil)
	for range 2 {
		_, err := server.API.Merge(t.Context(), client.MergeRequest{Source: a.name, Target: b.name})
		require.NoError(t, err)
		h.upkeep(a, false)
	}

	require.True(t, rewrite.refresh())
	rewrite.send("replace").Fails(http.StatusBadRequest, "BadRequestException", "the rewrite would lose deletes")
}

func TestDeletesThatCannotBeReadCannotBeLostToACompaction(t *testing.T) {
	h, a := startWithUpkeep(t, stack.New(t), origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
	slow := a.draft()
	orc, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentPosDeletes, slow.newPath("data", "orc"), iceberg.OrcFile, nil, nil, nil, 1, 100)
	require.NoError(t, err)
	slow.added = append(slow.added, orc.Build())
	h.upkeep(a, true)

	require.True(t, slow.refresh())
	slow.send("delete").Fails(http.StatusBadRequest, "BadRequestException", "cannot tell which files these ORC deletes are for")
}

func TestAStatementOutlastsAMergeThatBringsACompaction(t *testing.T) {
	server := stack.New(t)
	for _, statement := range []string{"copy-on-write, first on its branch", "copy-on-write", "position deletes"} {
		h, a := startWithUpkeep(t, server, origin{Shape: shape{2, false, keyByIdentifier, copyOnWrite}})
		b := h.branches[1]
		if statement != "copy-on-write, first on its branch" {
			b.version = b.update(stack.SetProperties("owner", "b")) // so that a merge copies snapshots
		}
		slow := b.draft()
		gone := slow.live[0]
		want := slices.DeleteFunc(idsOf(b.scan()), func(id string) bool { return id == gone.row["id"] })
		if statement == "position deletes" {
			slow.deleteByPosition(slow.live[:1])
		} else {
			b.reportScan("")
			slow.addRows(slow.removeFile(gone.file)[1:])
		}
		h.upkeep(a, true)
		_, err := server.API.Merge(t.Context(), client.MergeRequest{Source: a.name, Target: b.name})
		require.NoError(t, err)

		require.True(t, slow.refresh(), statement)
		require.Equal(t, want, idsOf(b.open(b.rest, slow.send("overwrite")).scan()), statement)
	}
}
