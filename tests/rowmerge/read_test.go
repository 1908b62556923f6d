package rowmerge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/dv"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

const (
	idField, partField, partitionField = 1, 2, 1000
	pathField, positionField           = 2147483546, 2147483545
)

// engine reads and writes one table on any branch. It costs a fraction of iceberg-go's transactions, and unlike
// those it applies delete files when it rewrites a data file.
type engine struct {
	testing.TB
	table string
	// records and entries hold the files and the manifests that it has seen.
	records map[string][]record
	entries map[string][]iceberg.ManifestEntry
	// targetFileBytes is the table's property, if it is set.
	targetFileBytes string
	// beforeCommit, unless nil, runs once a statement has written its files.
	beforeCommit func(*draft)
}

// version is the table as a branch has it.
type version struct {
	*engine
	rest      *stack.REST
	metadata  table.Metadata
	manifests []iceberg.ManifestFile
	// data and deletes are the live files.
	data, deletes []iceberg.ManifestEntry
	live          []storedRow
}

type storedRow struct {
	row
	file     iceberg.DataFile
	position int
	// rowID is empty before format 3, and for a row that is new.
	rowID string
}

func (e *engine) load(rest *stack.REST) *version {
	return e.open(rest, rest.Do(http.MethodGet, stack.TablePath(e.table), nil))
}

func (e *engine) open(rest *stack.REST, reply stack.Reply) *version {
	var loaded struct{ Metadata json.RawMessage }
	reply.Into(&loaded)
	metadata, err := table.ParseMetadataBytes(loaded.Metadata)
	require.NoError(e, err)
	v := &version{engine: e, rest: rest, metadata: metadata}
	if snapshot := metadata.CurrentSnapshot(); snapshot != nil {
		v.manifests, err = iceberg.ReadManifestList(contentsOf(e, snapshot.ManifestList))
		require.NoError(e, err)
	}
	for _, manifest := range v.manifests {
		if manifest.ManifestContent() == iceberg.ManifestContentData {
			v.data = append(v.data, e.entriesOf(manifest)...)
		} else {
			v.deletes = append(v.deletes, e.entriesOf(manifest)...)
		}
	}
	for _, entry := range v.data {
		v.live = append(v.live, v.liveRowsOf(entry)...)
	}
	v.checkRowIDs()
	return v
}

func (e *engine) entriesOf(manifest iceberg.ManifestFile) []iceberg.ManifestEntry {
	// Entries inherit from the list, which may give one manifest other numbers on another branch.
	key := fmt.Sprint(manifest.FilePath(), manifest.SequenceNum(), manifest.SnapshotID(), manifest.PartitionSpecID())
	if first := manifest.FirstRowID(); first != nil {
		key += fmt.Sprint(" ", *first)
	}
	if _, isKnown := e.entries[key]; !isKnown {
		entries, err := iceberg.ReadManifest(manifest, contentsOf(e, manifest.FilePath()), true)
		require.NoError(e, err)
		e.entries[key] = entries
	}
	return e.entries[key]
}

func (e *engine) recordsOf(file iceberg.DataFile) []record {
	if _, isKnown := e.records[file.FilePath()]; !isKnown {
		e.records[file.FilePath()] = readParquet(e, file.FilePath())
	}
	require.Len(e, e.records[file.FilePath()], int(file.Count()))
	return e.records[file.FilePath()]
}

func (v *version) liveRowsOf(entry iceberg.ManifestEntry) (live []storedRow) {
	file := entry.DataFile()
	isDeleted := v.deletedPositions(entry)
	for position, r := range v.recordsOf(file) {
		if isDeleted[position] {
			continue
		}
		stored := storedRow{row: row{}, file: file, position: position, rowID: r[iceberg.RowIDFieldID]}
		if stored.rowID == "" && file.FirstRowID() != nil {
			stored.rowID = fmt.Sprint(*file.FirstRowID() + int64(position))
		}
		for _, field := range v.metadata.CurrentSchema().Fields() {
			if value, isSet := r[field.ID]; isSet {
				stored.row[field.Name] = value
			}
		}
		if part, isPartitioned := file.Partition()[partitionField]; isPartitioned {
			require.Equal(v, stored.row["part"], part, "a row is in the wrong partition")
		}
		live = append(live, stored)
	}
	return live
}

func isVectorOf(deletes, data iceberg.DataFile) bool {
	return deletes.FileFormat() == iceberg.PuffinFile && *deletes.ReferencedDataFile() == data.FilePath()
}

func (v *version) deletedPositions(entry iceberg.ManifestEntry) map[int]bool {
	data, deleted, vectors := entry.DataFile(), map[int]bool{}, 0
	for _, other := range v.deletes {
		deletes := other.DataFile()
		isBeside := deletes.SpecID() == data.SpecID() && maps.Equal(deletes.Partition(), data.Partition())
		switch {
		case other.SequenceNum() < entry.SequenceNum():
		case deletes.ContentType() == iceberg.EntryContentEqDeletes:
			if other.SequenceNum() == entry.SequenceNum() || !isBeside && len(deletes.Partition()) > 0 {
				continue
			}
			for position, r := range v.recordsOf(data) {
				matches := func(key record) bool { return key[idField] == r[idField] }
				deleted[position] = deleted[position] || slices.ContainsFunc(v.recordsOf(deletes), matches)
			}
		case isVectorOf(deletes, data):
			vectors++
			for position := range v.readVector(deletes).Positions() {
				deleted[int(position)] = true
			}
		case deletes.FileFormat() == iceberg.ParquetFile && isBeside:
			for _, r := range v.recordsOf(deletes) {
				if r[pathField] == data.FilePath() {
					deleted[int(number(r[positionField]))] = true
				}
			}
		}
	}
	require.LessOrEqual(v, vectors, 1, "a file has several deletion vectors")
	return deleted
}

func (e *engine) readVector(file iceberg.DataFile) *dv.RoaringPositionBitmap {
	positions, err := dv.ReadDV(iceio.LocalFS{}, file)
	require.NoError(e, err)
	return positions
}

func (v *version) checkRowIDs() {
	if v.metadata.Version() < 3 {
		return
	}
	owners := map[string]row{}
	for _, stored := range v.live {
		require.NotEmpty(v, stored.rowID, "%v has no row id", stored.row)
		require.Nil(v, owners[stored.rowID], "%v shares the row id %s", stored.row, stored.rowID)
		require.Less(v, number(stored.rowID), v.metadata.NextRowID(), "the row id of %v will be given out again", stored.row)
		owners[stored.rowID] = stored.row
	}
}

func (v *version) content() (c content) {
	for _, field := range v.metadata.CurrentSchema().Fields() {
		c.columns = append(c.columns, field.Name)
	}
	for _, stored := range v.live {
		c.rows = append(c.rows, stored.row)
	}
	return c
}

// scan reads the rows with iceberg-go, which also prunes delete files by their statistics.
func (v *version) scan() (rows []row) {
	if v.metadata.CurrentSnapshot() == nil {
		return nil
	}
	local := func(context.Context) (iceio.IO, error) { return iceio.LocalFS{}, nil }
	_, batches, err := table.New(strings.Split(v.table, "."), v.metadata, "", local, nil).Scan().ToArrowRecords(v.Context())
	require.NoError(v, err)
	for batch, err := range batches {
		require.NoError(v, err)
		for i := range int(batch.NumRows()) {
			r := row{}
			for j, values := range batch.Columns() {
				if values.IsValid(i) {
					r[batch.ColumnName(j)] = strings.Clone(values.ValueStr(i))
				}
			}
			rows = append(rows, r)
		}
	}
	return rows
}
