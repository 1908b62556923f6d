// Package datafile reads the data files of an Iceberg table. It turns metadata and manifests into the descriptions
// that catalog/rows works on. It may import that package, and Iceberg's others but the root.
package datafile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
	"github.com/tarn-catalog/tarn/storage/files"
)

// Table is one version of a table, with the methods of rows.Reader for its files. It is safe for concurrent use.
type Table struct {
	table   *metadata.Table
	storage *files.Store
	reader  *rows.Reader
	// orcReason is why any ORC file may be misread.
	orcReason string
	// reasons holds what Misread has said, by the Hive partitions and the stored schema.
	reasons sync.Map
}

// Open does no I/O.
func Open(ctx context.Context, storage *files.Store, file *metafile.File) *Table {
	reader := rows.NewReader(ctx, storage)
	return &Table{table: file.Table, storage: storage, reader: reader, orcReason: orcReason(file.Table)}
}

// Close ends the child process.
func (t *Table) Close() { t.reader.Close() }

// Misread says why a Hive reader that has the table's current schema would get other rows from a file, or returns "".
func (t *Table) Misread(ctx context.Context, data *manifest.Entry, hivePartitions []int) (reason string, err error) {
	if data.Format == manifest.ORC && !data.IsEncrypted {
		return t.orcReason, nil
	}
	return withFile(t, "inspect", data, nil, func(file rows.File) (string, error) {
		isFromFile := func(id int) bool { return !slices.Contains(hivePartitions, id) }
		schema := ""
		if !slices.ContainsFunc(slices.Collect(maps.Keys(file.Constants)), isFromFile) { // so the schema alone decides
			schema = rows.StoredSchema(ctx, t.storage, file.Path)
		}
		key := [2]string{fmt.Sprint(hivePartitions), schema}
		if known, isKnown := t.reasons.Load(key); isKnown {
			return known.(string), nil
		}
		reason, err := t.reader.Misread(ctx, file, hivePartitions)
		if err == nil && schema != "" {
			t.reasons.Store(key, reason)
		}
		return reason, err
	})
}

// Rewrite gives emit the live rows of a file as Parquet files, under the current schema, and counts them.
func (t *Table) Rewrite(
	ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, emit func(parquet []byte) error,
) (int64, error) {
	return withFile(t, "rewrite", data, deletes, func(file rows.File) (int64, error) {
		return t.reader.Rewrite(ctx, file, nil, 0, emit)
	})
}

// Label is a column of strings that the table lacks, with one value.
type Label struct {
	Field *metadata.Field
	Value string
}

// Part is the rows of a file that rows.Reader.Rewrite chooses by some rules, and what is written beside them.
type Part struct {
	Rules       []rows.Rule
	Judged      rows.Positions
	FirstBroken int
	Labels      []Label
	// KeepsRowIDs copies those that the file stores.
	KeepsRowIDs bool
	// It has no row outside Chosen, and none that Deletes hide.
	Chosen  rows.Positions
	Deletes []*manifest.Entry
}

// RewritePart is Rewrite for some rows of a file.
func (t *Table) RewritePart(
	ctx context.Context, data *manifest.Entry, part Part, emit func(parquet []byte) error,
) (int64, error) {
	return withFile(t, "rewrite", data, part.Deletes, func(file rows.File) (int64, error) {
		file.Judged, file.Chosen = part.Judged, part.Chosen
		if part.KeepsRowIDs {
			file.Fields = rows.WithLineage(file.Fields)
		}
		for _, label := range part.Labels {
			file.Fields = append(slices.Clip(file.Fields), label.Field)
			file.Constants[label.Field.ID] = rows.Constant{Text: label.Value}
		}
		return t.reader.Rewrite(ctx, file, part.Rules, part.FirstBroken, emit)
	})
}

// Examine holds the live rows of a file to some rules.
func (t *Table) Examine(
	ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, rules []rows.Rule,
) (rows.Examined, error) {
	return t.ExamineSome(ctx, data, deletes, rules, nil)
}

// ExamineSome is Examine where only some rows can break a rule.
func (t *Table) ExamineSome(
	ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, rules []rows.Rule, judged rows.Positions,
) (rows.Examined, error) {
	return withFile(t, "read", data, deletes, func(file rows.File) (rows.Examined, error) {
		file.Judged = judged
		return t.reader.Examine(ctx, file, rules)
	})
}

// Head reads the first live rows of a file.
func (t *Table) Head(
	ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, maxRows, maxBytes int,
) (rows.Head, error) {
	return withFile(t, "read", data, deletes, func(file rows.File) (rows.Head, error) {
		return t.reader.Head(ctx, file, maxRows, maxBytes)
	})
}

// LacksIDs reports whether a file has no field ids. The name mapping then decides what it holds, and may
// have changed since the file's statistics were taken.
func (t *Table) LacksIDs(ctx context.Context, data *manifest.Entry) (bool, error) {
	return withFile(t, "read", data, nil, func(file rows.File) (bool, error) { return t.reader.LacksIDs(ctx, file) })
}

func withFile[T any](
	t *Table, verb string, data *manifest.Entry, deletes []*manifest.Entry, use func(rows.File) (T, error),
) (result T, err error) {
	file, err := Describe(t.table, data, deletes)
	if err == nil {
		result, err = use(file)
	}
	if err != nil {
		return result, fmt.Errorf("cannot %s %s: %w", verb, data.Path, err)
	}
	return result, nil
}

// orcReason says why an ORC file may be misread by position, or returns "".
func orcReason(table *metadata.Table) string {
	const byPosition = ", and Hive readers match the columns of ORC files by position"
	current := table.CurrentSchema()
	for _, old := range table.Schemas {
		if change := old.ChangeBeyondAppending(current); change != "" {
			return change + byPosition
		}
	}
	for _, column := range current.Columns() {
		switch {
		case column.Field.InitialDefault != nil:
			return fmt.Sprintf("the column %s has a default, which ORC files may not hold", column.Path)
		case column.Field.Type.Primitive == "unknown":
			return "the column " + column.Path + " is of unknown type, so that files leave it out" + byPosition
		}
	}
	switch {
	case table.Properties[datatype.NameMappingProperty] != "":
		return "the table has a name mapping, so that its files may have any columns" + byPosition
	case table.MayLackSchemas():
		return "the table no longer has every schema that its files may have been written with" + byPosition
	}
	return ""
}
