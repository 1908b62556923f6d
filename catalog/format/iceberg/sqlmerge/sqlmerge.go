// Package sqlmerge has Trino do the work of rows.Reader.Merge, by the same rules, for changes that are too large for
// the server.
//
// A hidden branch gets a table for each version, with only the files to compare. Trino fills further tables there with
// the changed rows and with a verdict for each key, and then writes the new data files. It only ever inserts: a file
// that loses rows is replaced whole, which every reader of every table understands.
//
// A compaction that is too large uses the same means.
//
// It may import catalog/rows, catalog/trino, and Iceberg's packages of metadata and files.
package sqlmerge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/hidden"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/trino"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Trino is a coordinator, and its Iceberg catalog that points at this server.
type Trino struct {
	trino.Server
	Catalog string
}

// Engine is safe for concurrent use.
type Engine struct {
	Trino   Trino
	Hidden  *hidden.Store
	Storage *files.Store
	Logger  *slog.Logger
}

// Input is the row work on one table.
type Input struct {
	Delta *rowdelta.Delta
	// Files are those of the delta to read, and Comparison describes them.
	Files      []*rowdelta.File
	Comparison *rows.Comparison
	Options    rows.MergeOptions
	// Result has the merged definition.
	Result   *metadata.Table
	Guard    *fileaccess.Guard
	Progress rows.Progress
}

// merge is one run, on a branch of its own.
type merge struct {
	*Engine
	Input
	branch hidden.Branch
	// versions has the indexes of those that have any of the files, and so a table.
	versions []int
	indexOf  map[string]int
	// done is the share of the work that has been reported.
	done float64
	// session has the properties of its statements.
	session []string
}

// Merge decides what becomes of each changed row. Written is nil if there are no new files, and the caller closes it.
func (e *Engine) Merge(ctx context.Context, in Input) (rows.Merged, *Written, error) {
	m := &merge{Engine: e, Input: in, branch: e.Hidden.Create(in.Result.UUID), indexOf: map[string]int{}}
	for i, file := range in.Files {
		m.indexOf[file.Path] = i
	}
	if err := m.checkSupported(ctx); err != nil {
		return rows.Merged{}, nil, err
	}
	defer e.remove(m.branch.Folder())
	if err := m.addVersions(ctx); err != nil {
		return rows.Merged{}, nil, err
	}
	merged, err := m.decide(ctx)
	if err != nil || merged.Added+merged.Removed == 0 {
		return merged, nil, err
	}
	if err := m.checkWritable(ctx, merged); err != nil || m.Options.Output == nil {
		return merged, nil, err
	}
	written, err := m.write(ctx, &merged)
	return merged, written, err
}

// remove also serves work that has been cancelled. What it leaves is for the sweep, or for collection.
func (e *Engine) remove(folder string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := hidden.RemoveFolder(ctx, e.Storage, folder); err != nil {
		e.Logger.Warn("cannot remove the files of row work on Trino", "folder", folder, "error", err)
	}
}

// table returns the SQL for one of the branch's tables.
func (m *merge) table(name string) string {
	catalogName := strings.ReplaceAll(m.Trino.Catalog, `"`, `""`)
	return fmt.Sprintf(`"%s"."%s@%s"."%s"`, catalogName, hidden.Namespace, m.branch.Name, name)
}

// run sends a statement that stands for a share of all the work. No result has more than a few rows for each file.
func (m *merge) run(ctx context.Context, share float64, sql string) ([][]json.RawMessage, error) {
	start, total := m.done, rowdelta.Bytes(m.Files)
	report := func(part float64) {
		m.done = max(m.done, start+share*part)
		if m.Progress != nil {
			m.Progress(int64(m.done*float64(total)), total)
		}
	}
	_, result, err := m.Trino.Run(ctx, trino.Statement{
		SQL: sql, Timeout: hidden.Lifetime, MaxRows: 100 + 2*len(m.Files), Progress: report, Session: m.session,
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), m.explain(err))
	}
	report(1)
	return result, nil
}

// explain blames the table only where Trino does. Any other failure must not become a conflict, whose hints would have
// the user give up a side's rows, or merge them unread.
func (m *merge) explain(err error) error {
	if failure, ok := errors.AsType[*trino.Failure](err); ok {
		switch failure.ErrorName {
		case "ICEBERG_BAD_DATA", "ICEBERG_MISSING_DATA", "NOT_SUPPORTED":
			return catalog.Invalidf("%w", err)
		case "CATALOG_NOT_FOUND", "SCHEMA_NOT_FOUND", "TABLE_NOT_FOUND":
			err = fmt.Errorf("%w. Its catalog %s must point at this server, and with --auth have a token of "+
				"the --trino-principal", err, m.Trino.Catalog)
		}
	}
	return catalog.Errorf(catalog.Unavailable, "%w", err)
}

// scan decodes the cells of a row.
func scan(row []json.RawMessage, into ...any) error {
	if len(row) != len(into) {
		return fmt.Errorf("it answered with %d columns, and not %d", len(row), len(into))
	}
	for i, cell := range row {
		if err := json.Unmarshal(cell, into[i]); err != nil {
			return fmt.Errorf("its answer cannot be read: %w", err)
		}
	}
	return nil
}

// fileAt returns the index of a file that Trino has named.
func (m *merge) fileAt(path string) (int, error) {
	index, isKnown := m.indexOf[path]
	if !isKnown {
		return 0, catalog.Invalidf("it has read %s, which is spelled as none of the table's files is", path)
	}
	return index, nil
}
