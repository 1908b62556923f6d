package sqlmerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/internal/parallel"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// exactTypes are those that Trino reads and writes without changing a value or how it is stored.
var exactTypes = []string{
	"boolean", "int", "long", "float", "double", "decimal", "date", "time", "timestamp", "timestamptz", "string",
	"uuid", "binary",
}

const parallelFiles = 8

// checkSupported refuses what Trino would not merge exactly, and any file that the caller may not read: Trino has
// rights of its own.
func (m *merge) checkSupported(ctx context.Context) error {
	// Row ids would stand in for the key, but not for appended rows, whose ids are new.
	if m.Comparison.HasRowIDs && !m.hasKey() && !m.Options.Sides[rows.Source].OnlyAppended {
		return catalog.Invalidf("it cannot read the row ids of format version 3, and the table has no other key")
	}
	if len(m.indexOf) != len(m.Files) {
		return catalog.Invalidf("it cannot tell apart the rows of a file that is listed in two partitions")
	}
	for version := range m.Delta.Versions {
		if err := m.checkFiles(ctx, version, slices.Concat(m.Delta.Listed(version, m.Files))); err != nil {
			return err
		}
	}
	return m.checkColumns(ctx)
}

func (m *merge) checkColumns(ctx context.Context) error {
	for _, column := range datatype.Columns(m.Delta.Fields) {
		t := column.Field.Type
		isExact := slices.Contains(exactTypes, datatype.Parse(t.Primitive).Base)
		if len(t.Fields) == 0 && !isExact {
			return catalog.Invalidf("it lacks the type %s of the column %s", t, column.Path)
		}
		if initial := string(column.Field.InitialDefault); initial != "" && initial != "null" {
			return catalog.Invalidf("it cannot read the initial default of the column %s", column.Path)
		}
	}
	return m.checkFieldIDs(ctx)
}

func (m *merge) checkFiles(ctx context.Context, version int, entries []*manifest.Entry) error {
	for _, entry := range entries {
		if err := m.Guard.CheckRead(ctx, entry.Path); err != nil {
			return err
		}
		if entry.IsVector {
			return catalog.Invalidf("it cannot apply the deletion vectors in %s", entry.Path)
		}
		if err := m.checkColumnsOf(version, entry); err != nil {
			return err
		}
	}
	return nil
}

// checkWritable refuses a result that Trino must not write, also in a dry run.
func (m *merge) checkWritable(ctx context.Context, merged rows.Merged) error {
	// Most row ids follow from a row's position in its file, which Trino does not show.
	if m.Comparison.HasRowIDs && merged.Removed > 0 {
		return catalog.Invalidf("it cannot remove or change rows and keep the row ids of format version 3")
	}
	// The rows become the table's own, so the files that they come from must be ones that all its readers may read.
	for _, file := range m.Files {
		if err := m.Guard.CheckRewrite(ctx, file.Path); err != nil {
			return err
		}
	}
	return nil
}

// checkColumnsOf refuses a file that depends on a column which a version's table will not have.
func (m *merge) checkColumnsOf(version int, entry *manifest.Entry) error {
	fields := m.Comparison.Schemas[version].Fields
	for _, id := range entry.EqualityIDs {
		if !slices.ContainsFunc(fields, func(field *datatype.Field) bool { return field.ID == id }) {
			return catalog.Invalidf("it cannot apply the equality deletes in %s, whose column is nested or dropped",
				entry.Path)
		}
	}
	spec := m.Delta.Versions[version].Table.Spec(int(entry.Partition.SpecID))
	if spec == nil {
		return catalog.Invalidf("the table lacks the partition spec of %s", entry.Path)
	}
	for _, field := range spec.Fields {
		if source, _ := rows.PathTo(fields, field.SourceID); source == nil {
			return catalog.Invalidf("it cannot read %s, whose partition %s is of a dropped column",
				entry.Path, field.Name)
		}
	}
	return nil
}

// checkFieldIDs refuses a file whose columns Trino would not find, and so read as nulls.
func (m *merge) checkFieldIDs(ctx context.Context) error {
	var unmapped rows.Versions
	for i, schema := range m.Comparison.Schemas {
		if schema.NameMapping == "" {
			unmapped |= 1 << i
		}
	}
	storage := m.Guard.ForReading()
	schemas := make([]string, len(m.Files))
	err := parallel.For(ctx, parallelFiles, len(m.Files), func(ctx context.Context, i int) error {
		if m.Files[i].In&unmapped != 0 {
			schemas[i] = rows.StoredSchema(ctx, storage, m.Files[i].Path)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	reader := rows.NewReader(ctx, storage)
	defer reader.Close()
	hasIDs := map[string]bool{}
	for i, file := range m.Files {
		if file.In&unmapped == 0 || hasIDs[schemas[i]] {
			continue
		}
		lacksIDs, err := reader.LacksIDs(ctx, rows.File{Path: file.Path})
		if err != nil {
			return err
		}
		if lacksIDs {
			return catalog.Invalidf("it cannot read %s, which has no field ids, without the property %s",
				file.Path, datatype.NameMappingProperty)
		}
		hasIDs[schemas[i]] = schemas[i] != ""
	}
	return nil
}
