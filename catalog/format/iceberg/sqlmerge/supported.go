package sqlmerge

import (
	"context"
	"slices"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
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
	isFormat3 := func(version rowdelta.Version) bool { return version.Table.FormatVersion >= 3 }
	if m.Result.FormatVersion >= 3 || slices.ContainsFunc(m.Delta.Versions, isFormat3) {
		return catalog.Invalidf("it does not keep the row ids and deletion vectors of format version 3")
	}
	if len(m.indexOf) != len(m.Files) {
		return catalog.Invalidf("it cannot tell apart the rows of a file that is listed in two partitions")
	}
	for _, column := range datatype.Columns(m.Delta.Fields) {
		t := column.Field.Type
		isExact := slices.Contains(exactTypes, datatype.Parse(t.Primitive).Base)
		if len(t.Fields) == 0 && !isExact {
			return catalog.Invalidf("it lacks the type %s of the column %s", t, column.Path)
		}
	}
	for version := range m.Delta.Versions {
		data, deletes := m.Delta.Listed(version, m.Files)
		for _, entry := range slices.Concat(data, deletes) {
			if err := m.Guard.CheckRead(ctx, entry.Path); err != nil {
				return err
			}
			if err := m.checkColumnsOf(version, entry); err != nil {
				return err
			}
		}
	}
	return m.checkFieldIDs(ctx)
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
