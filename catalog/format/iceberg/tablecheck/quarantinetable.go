package tablecheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/tablemerge"
	"github.com/tarn-catalog/tarn/catalog/rows"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// A quarantine table has its table's columns under the same field ids, and so follows every change of them. Its own
// columns have ids that no table reaches. These names and ids are a stored format.
const firstOwnID = 100_000_001

func labelsOf(check, run string) []datafile.Label {
	text := &metadata.Type{Primitive: "string"}
	return []datafile.Label{
		{Field: &metadata.Field{ID: firstOwnID, Name: "tarn_check", Type: text}, Value: check},
		{Field: &metadata.Field{ID: firstOwnID + 1, Name: "tarn_run", Type: text}, Value: run},
	}
}

// quarantineTable is the next version of one, before the offenders are added.
type quarantineTable struct {
	name  catalog.Name
	table *metadata.Table
	// entry is nil, and previous empty, if it is yet to be created.
	entry    *catalog.Entry
	previous *metafile.File
}

func (v *version) openQuarantine(ctx context.Context, w *catalog.Writer) (_ *quarantineTable, err error) {
	of := v.table
	if of.Properties[catalog.QuarantineProperty] != "" {
		return nil, errors.New("it is a quarantine itself: name it under except")
	}
	for _, label := range labelsOf("", "") {
		if _, err := rows.FindColumn(v.Fields(), label.Field.Name); err == nil {
			return nil, fmt.Errorf("it has a column %s of its own", label.Field.Name)
		}
	}
	name := v.entry.Name.Parent().Child(v.entry.Name.Last() + catalog.QuarantineSuffix)
	q := &quarantineTable{name: name, previous: &metafile.File{}}
	q.entry, err = w.Find(ctx, name)
	switch {
	case err != nil:
	case q.entry == nil && v.drafts[of.UUID] == nil:
		// Every attempt takes the same folder, where the first has put the offenders.
		request := metadata.NewTableRequest{Schema: &metadata.Schema{}, Properties: map[string]string{
			catalog.QuarantineProperty: of.UUID, "format-version": strconv.Itoa(max(2, of.FormatVersion)),
		}}
		v.drafts[of.UUID], err = v.draft(ctx, w, name, request)
	case metafile.IsIceberg(q.entry, catalog.Table):
		q.previous, err = v.files.Of(ctx, q.entry)
	}
	if err != nil {
		return nil, err
	}
	switch t := q.previous.Table; {
	case q.entry == nil:
		q.table = v.drafts[of.UUID].Clone()
		q.table.Schemas = nil
	case t == nil || t.Properties[catalog.QuarantineProperty] != of.UUID || len(t.DefaultSpec().Fields) > 0:
		return nil, fmt.Errorf("%s is not this table's quarantine, or was partitioned: rename or drop it", name)
	default:
		q.table = t.Clone()
	}
	return q, q.follow(of)
}

// follow gives the quarantine the present columns of its table, and keeps those that users have added.
func (q *quarantineTable) follow(of *metadata.Table) error {
	t := q.table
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
			if now != nil && !canBecome(then, now) {
				return fmt.Errorf("%s has the column %s as %s, not %s: rename or drop that table",
					q.name, c.Path, then, now)
			}
			if old.ID == t.CurrentSchemaID && now == nil && c.ParentID < 0 && c.Field.ID > firstOwnID {
				schema.Fields = append(schema.Fields, lenient([]*metadata.Field{c.Field}, metadata.Struct)...)
			}
		}
	}
	if i := slices.IndexFunc(t.Schemas, schema.Same); i >= 0 {
		schema = t.Schemas[i]
	} else {
		t.Schemas = append(t.Schemas, schema)
	}
	t.CurrentSchemaID, t.LastColumnID = schema.ID, max(t.LastColumnID, schema.HighestFieldID())
	t.FormatVersion = max(t.FormatVersion, of.FormatVersion)
	return nil
}

func canBecome(then, now *metadata.Type) bool {
	from, to := then.Primitive, now.Primitive
	return then.Kind == now.Kind && (from == to || from == "unknown" || datatype.CanPromote(from, to))
}

// lenient returns fields without defaults, and optional but for the keys of maps.
func lenient(fields []*metadata.Field, parent metadata.Kind) (copies []*metadata.Field) {
	for i, f := range fields {
		t := &metadata.Type{Kind: f.Type.Kind, Primitive: f.Type.Primitive, Fields: lenient(f.Type.Fields, f.Type.Kind)}
		isKey := parent == metadata.Map && i == 0
		copies = append(copies, &metadata.Field{ID: f.ID, Name: f.Name, Doc: f.Doc, Type: t, Required: isKey})
	}
	return copies
}

func (c *Checker) appendTo(ctx context.Context, q *quarantineTable, files []manifest.NewFile) (catalog.Change, error) {
	entry := catalog.Entry{ID: q.table.UUID, Kind: catalog.Table, Name: q.name, Format: metafile.FormatName}
	if q.entry != nil {
		entry = *q.entry
	}
	workspace := manifest.NewWorkspace(c.files.Storage())
	err := tablemerge.Append(ctx, workspace, q.table, files)
	if err == nil {
		entry.MetadataLocation, err = c.store(ctx, workspace, q.table, q.previous)
	}
	return catalog.Change{From: q.entry, To: &entry}, err
}
