package sqlmerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
)

const (
	droppedTable = "dropped"
	resultTable  = "result"
	insertsTable = "inserts"
)

// Written is the data files of a result. They lie in a folder of their own among the table's, where collection finds
// them if the server dies.
type Written struct {
	Files []manifest.NewFile
	// InsertFiles is how many of the first have the inserted rows, if those are kept apart.
	InsertFiles int

	engine *Engine
	folder string
	// isSettled means that the files have been kept or removed.
	isSettled bool
}

// Keep comes before a commit names the files. It fails if any is gone, as after a wait longer than collection's grace.
func (w *Written) Keep(ctx context.Context) error {
	paths := make([]string, len(w.Files))
	for i, file := range w.Files {
		paths[i] = file.Path
	}
	if err := format.RequireFiles(ctx, w.engine.Storage, paths); err != nil {
		return err
	}
	w.isSettled = true
	return nil
}

// Close removes the files, unless they have been kept. A nil Written has none.
func (w *Written) Close() {
	if w != nil && !w.isSettled {
		w.isSettled = true
		w.engine.remove(w.folder)
	}
}

// Equal rows cannot be told apart in SQL. So if any copy of a row leaves, every file that has one is dropped, and the
// copies that stay are written like the rows that come.
const (
	fatesQuery = `
WITH fates AS (SELECT *, {coming} AS coming, {leaving} AS leaving FROM {changed} JOIN {verdicts} USING (key_hash))`

	// Trino fails if a join hands it a filter on "$path". So this is a union, and the dropped files get a table.
	droppedQuery = fatesQuery + `
SELECT file_path, sum(live_rows) FROM (
	SELECT file_path, 0 AS live_rows, true AS is_dropped FROM fates WHERE leaving > 0 AND live_here > 0
	UNION ALL SELECT "$path", count(*), false FROM {target} GROUP BY 1)
GROUP BY file_path HAVING bool_or(is_dropped)`

	// How many copies of a row are written, and how many of those are inserted ones.
	amountSQL   = `coming + IF(leaving > 0, live - leaving, 0)`
	insertedSQL = `IF(is_insert, coming, 0)`

	insertsQuery = `SELECT coalesce(sum(rows_coming), 0) FROM {verdicts} WHERE is_insert`

	// A sequence has at most 10,000 elements.
	resultQuery = fatesQuery + `,
copies AS (SELECT *, {amount} AS amount FROM fates WHERE is_first),
versions AS (SELECT * FROM {changed} WHERE is_first)
SELECT {values} FROM (SELECT * FROM copies WHERE amount > 0)
CROSS JOIN UNNEST(sequence(0, amount - 1, 10000)) AS b (made)
CROSS JOIN UNNEST(sequence(1, least(amount - made, 10000))) AS c (nth)`
	combinedQuery = `
UNION ALL SELECT {combined} FROM {verdicts}
JOIN versions theirs ON theirs.row_hash = source_hash JOIN versions ours ON ours.row_hash = target_hash
WHERE verdict = 'combine'`
	restQuery = `
UNION ALL SELECT {values} FROM {dropped}
WHERE {row hash} NOT IN (SELECT row_hash FROM fates WHERE leaving > 0)`
)

// write carries out the verdicts, and tells merged which files leave.
func (m *merge) write(ctx context.Context, merged *rows.Merged) (*Written, error) {
	expected, query := merged.Added, resultQuery
	if m.hasKey() {
		query += combinedQuery
	}
	if merged.Removed > 0 {
		dropped, liveRows, err := m.findDropped(ctx)
		if err != nil {
			return nil, err
		}
		merged.Dropped, expected, query = dropped, expected+liveRows-merged.Removed, query+restQuery
	}
	if expected == 0 {
		return nil, nil
	}
	inserted, err := m.countInserts(ctx, *merged)
	if err != nil {
		return nil, err
	}
	written := &Written{engine: m.Engine, folder: metafile.NewDataPath(m.Result, "merged")}
	amount := amountSQL
	if inserted > 0 {
		err = m.writeRows(ctx, written, insertsTable, resultQuery, insertedSQL, inserted)
		written.InsertFiles, amount = len(written.Files), amountSQL+" - "+insertedSQL
	}
	if err == nil && expected > inserted {
		err = m.writeRows(ctx, written, resultTable, query, amount, expected-inserted)
	}
	if err != nil {
		written.Close()
		return nil, err
	}
	return written, nil
}

// countInserts returns how many rows are to be written apart from the others.
func (m *merge) countInserts(ctx context.Context, merged rows.Merged) (count int64, _ error) {
	if !m.Options.Inserts.AppliesTo(merged) {
		return 0, nil
	}
	sums, err := m.run(ctx, 0, m.expand(insertsQuery))
	if err != nil || len(sums) == 0 {
		return 0, err
	}
	err = scan(sums[0], &count)
	return count, err
}

// writeRows adds to written the files of a query that comes to so many rows. amount is its SQL for the copies of each.
func (m *merge) writeRows(ctx context.Context, written *Written, name, query, amount string, expected int64) error {
	query = m.expand(query, "{coming}", comingSQL, "{leaving}", leavingSQL, "{dropped}", m.table(droppedTable),
		"{amount}", amount,
		"{combined}", m.eachColumn("IF(contains(from_source, {number}), theirs.{name}, ours.{name})"))
	if err := m.fill(ctx, 0.15, name, m.resultTable(name, written.folder), query); err != nil {
		return err
	}
	files, err := m.describeResult(ctx, name, written.folder, expected)
	written.Files = append(written.Files, files...)
	return err
}

// findDropped returns the target's files that lose rows, and how many rows they have before that.
// It gives them a table.
func (m *merge) findDropped(ctx context.Context) (dropped []int, liveRows int64, _ error) {
	counts, err := m.run(ctx, 0.05, m.expand(droppedQuery, "{coming}", comingSQL, "{leaving}", leavingSQL))
	if err != nil {
		return nil, 0, err
	}
	for _, row := range counts {
		var path string
		var count int64
		if err := scan(row, &path, &count); err != nil {
			return nil, 0, err
		}
		file, err := m.fileAt(path)
		if err != nil {
			return nil, 0, err
		}
		dropped, liveRows = append(dropped, file), liveRows+count
	}
	slices.Sort(dropped)
	files := make([]*rowdelta.File, len(dropped))
	for i, index := range dropped {
		files[i] = m.Files[index]
	}
	return dropped, liveRows, m.addFiles(ctx, droppedTable, targetVersion, files)
}

// resultTable has the merged columns and partitioning, and no rows.
func (m *merge) resultTable(name, folder string) *metadata.Table {
	table := m.newTable(name, m.Result.CurrentSchema().Fields)
	table.Specs, table.DefaultSpecID = []*metadata.Spec{m.Result.DefaultSpec()}, m.Result.DefaultSpecID
	table.LastPartitionID = m.Result.LastPartitionID
	table.Properties["write.data.path"] = folder
	return table
}

// describeResult refuses files that do not hold as many rows as the verdicts come to.
func (m *merge) describeResult(ctx context.Context, name, folder string, expected int64) ([]manifest.NewFile, error) {
	entries, workspace, err := m.filesOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if count := manifest.Sum(entries).Rows; count != expected {
		return nil, catalog.Invalidf("it has written %d rows, and not %d", count, expected)
	}
	var ids []int
	for _, column := range m.Result.CurrentSchema().Columns() {
		if len(column.Field.Type.Fields) == 0 {
			ids = append(ids, column.Field.ID)
		}
	}
	statistics, err := workspace.Statistics(ctx, entries, ids)
	if err != nil {
		return nil, err
	}
	files := make([]manifest.NewFile, len(entries))
	for i, entry := range entries {
		if entry.Content != manifest.Data || entry.Format != manifest.Parquet {
			return nil, catalog.Invalidf("it has written %s, which is no Parquet file of rows", entry.Path)
		}
		if err := checkWithin(folder, entry.Path); err != nil {
			return nil, err
		}
		files[i] = manifest.NewFile{
			Path: entry.Path, Rows: entry.Rows, Bytes: entry.Bytes, Partition: entry.Partition,
			Columns: statistics[entry],
		}
	}
	return files, nil
}
