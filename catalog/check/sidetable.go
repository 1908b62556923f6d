package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
)

// A side table has its table's columns under the same field ids, and so follows every change of them. Its own
// columns have ids that no table reaches. These names and ids are a stored format.
const (
	// SideSuffix follows its table's name.
	SideSuffix = catalog.QuarantineSuffix
	// SideProperty holds, on a side table, the UUID of the table whose offenders it takes.
	SideProperty = "tarn.quarantine-of"
	firstOwnID   = 100_000_001
)

func labelsOf(check, run string) []datafile.Label {
	label := func(id int, name, value string) datafile.Label {
		return datafile.Label{Field: &metadata.Field{ID: id, Name: name, Type: &metadata.Type{Primitive: "string"}}, Value: value}
	}
	return []datafile.Label{label(firstOwnID, "tarn_check", check), label(firstOwnID+1, "tarn_run", run)}
}

// sideTable is the next version of a side table, before the offenders are added.
type sideTable struct {
	name  catalog.Name
	table *metadata.Table
	// entry is nil, and previous empty, if it is yet to be created.
	entry    *catalog.Entry
	previous *metafile.File
}

func (in *inspection) openSideTable(ctx context.Context, w *catalog.Writer, name catalog.Name, of *metadata.Table) (side *sideTable, err error) {
	if of.Properties[SideProperty] != "" {
		return nil, errors.New("it is a quarantine itself: name it under except")
	}
	for _, label := range labelsOf("", "") {
		if _, err := findColumn(of.CurrentSchema(), label.Field.Name); err == nil {
			return nil, fmt.Errorf("it has a column %s of its own", label.Field.Name)
		}
	}
	side = &sideTable{name: name.Parent().Child(name.Last() + SideSuffix), previous: &metafile.File{}}
	if side.entry, err = w.Find(ctx, side.name); err != nil {
		return nil, err
	}
	if side.entry == nil {
		// Every attempt takes the same folder, where the first has put the offenders.
		if in.sideDrafts[of.UUID] == nil {
			properties := map[string]string{SideProperty: of.UUID, "format-version": strconv.Itoa(max(2, of.FormatVersion))}
			if in.sideDrafts[of.UUID], err = in.config.Iceberg.Draft(ctx, w, side.name, properties); err != nil {
				return nil, err
			}
		}
		side.table = in.sideDrafts[of.UUID].Clone()
		side.table.Schemas = nil
		return side, follow(side, of)
	}
	if side.entry.Kind == catalog.Table && side.entry.Format == catalog.Iceberg {
		if side.previous, err = in.config.Iceberg.Files().Of(ctx, side.entry); err != nil {
			return nil, err
		}
	}
	if t := side.previous.Table; t == nil || t.Properties[SideProperty] != of.UUID || len(t.DefaultSpec().Fields) > 0 {
		return nil, fmt.Errorf("%s is not this table's quarantine, or was partitioned: rename or drop it", side.name)
	}
	side.table = side.previous.Table.Clone()
	return side, follow(side, of)
}

// follow gives a side table the present columns of its table, and keeps those that users have added.
func follow(side *sideTable, of *metadata.Table) error {
	t := side.table
	schema := &metadata.Schema{Fields: lenient(of.CurrentSchema().Fields, metadata.Struct)}
	for _, label := range labelsOf("", "") {
		schema.Fields = append(schema.Fields, label.Field)
	}
	types := map[int]*metadata.Type{}
	for _, c := range schema.Columns() {
		types[c.Field.ID] = c.Field.Type
	}
	for _, old := range t.Schemas {
		schema.ID = max(schema.ID, old.ID+1)
		for _, c := range old.Columns() {
			then, now := c.Field.Type, types[c.Field.ID]
			if now != nil && (now.Kind != then.Kind || now.Primitive != then.Primitive && !widens(then.Primitive, now.Primitive)) {
				return fmt.Errorf("%s has the column %s as %s, not %s: rename or drop that table", side.name, c.Path, then, now)
			} else if old.ID == t.CurrentSchemaID && now == nil && c.ParentID < 0 && c.Field.ID > firstOwnID {
				schema.Fields = append(schema.Fields, lenient([]*metadata.Field{c.Field}, metadata.Struct)...)
			}
		}
	}
	if i := slices.IndexFunc(t.Schemas, schema.Same); i >= 0 {
		schema = t.Schemas[i]
	} else {
		t.Schemas = append(t.Schemas, schema)
	}
	t.CurrentSchemaID, t.LastColumnID, t.FormatVersion = schema.ID, max(t.LastColumnID, schema.HighestFieldID()), max(t.FormatVersion, of.FormatVersion)
	return nil
}

// lenient returns fields without defaults, and optional but for the keys of maps.
func lenient(fields []*metadata.Field, parent metadata.Kind) (copies []*metadata.Field) {
	for i, field := range fields {
		kind := &metadata.Type{Kind: field.Type.Kind, Primitive: field.Type.Primitive, Fields: lenient(field.Type.Fields, field.Type.Kind)}
		copies = append(copies, &metadata.Field{ID: field.ID, Name: field.Name, Doc: field.Doc, Type: kind, Required: parent == metadata.Map && i == 0})
	}
	return copies
}

func (in *inspection) appendTo(ctx context.Context, w *catalog.Writer, side *sideTable, files []manifest.NewFile) (err error) {
	workspace := manifest.NewWorkspace(in.config.Iceberg.Files().Storage())
	if err := tablemerge.Append(ctx, workspace, side.table, files, time.Now()); err != nil {
		return err
	}
	entry := catalog.Entry{ID: side.table.UUID, Kind: catalog.Table, Name: side.name, Format: catalog.Iceberg}
	if side.entry != nil {
		entry = *side.entry
	}
	if entry.MetadataLocation, err = in.store(ctx, workspace, side.table, side.previous); err != nil {
		return err
	}
	in.sideChanges = append(in.sideChanges, catalog.Change{From: side.entry, To: &entry})
	return w.Put(ctx, entry)
}
