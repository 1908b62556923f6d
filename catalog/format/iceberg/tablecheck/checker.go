// Package tablecheck tells checks about the columns and rows of Iceberg tables, and quarantines rows. It reads as few
// data files as manifests allow. It may import catalog/format, catalog/rows and Iceberg's packages but the root.
package tablecheck

import (
	"context"
	"strings"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
)

// Draft returns the metadata of a new table. It stores nothing.
type Draft func(context.Context, *catalog.Writer, catalog.Name, metadata.NewTableRequest) (*metadata.Table, error)

// Checker is Iceberg's format.Checker.
type Checker struct {
	files *metafile.Store
	draft Draft
}

// New returns the checker.
func New(files *metafile.Store, draft Draft) *Checker { return &Checker{files: files, draft: draft} }

// InTrino needs nothing but the Iceberg catalog.
func (*Checker) InTrino(*catalog.Entry) (format.TrinoTable, error) { return format.TrinoTable{}, nil }

// Columns reads the metadata file.
func (c *Checker) Columns(
	ctx context.Context, entry *catalog.Entry, acrossFormats bool,
) (current, dropped []format.Column, err error) {
	file, err := c.files.Of(ctx, entry)
	if err != nil {
		return nil, nil, err
	}
	if acrossFormats {
		for _, column := range file.Table.CurrentSchema().HiveColumns(nil) {
			current = append(current, format.HiveColumns(column.Name, column.Type)...)
		}
		return current, nil, nil
	}
	seen := map[string]bool{}
	for i, schema := range append([]*metadata.Schema{file.Table.CurrentSchema()}, file.Table.Schemas...) {
		for _, column := range schema.Columns() {
			f := column.Field
			kind, _, _ := strings.Cut(f.Type.String(), "<")
			own := format.Column{ID: f.ID, Path: column.Path, Name: f.Name, Type: kind, IsRequired: f.Required}
			if i == 0 {
				current = append(current, own)
			} else if !seen[strings.ToLower(own.Path)] {
				dropped = append(dropped, own)
			}
			seen[strings.ToLower(own.Path)] = true
		}
	}
	return current, dropped, nil
}

// OnlyAppended goes by the schemas and the snapshots' operations.
func (c *Checker) OnlyAppended(ctx context.Context, earlier, later *catalog.Entry) (bool, error) {
	then, err := c.files.Of(ctx, earlier)
	if err != nil {
		return false, err
	}
	now, err := c.files.Of(ctx, later)
	if err != nil || !then.Table.CurrentSchema().Same(now.Table.CurrentSchema()) {
		return false, err
	}
	return onlyAppendsSince(then.Table.CurrentSnapshot(), now.Table), nil
}

func onlyAppendsSince(start *metadata.Snapshot, table *metadata.Table) bool {
	reachesFirst := true
	for _, snapshot := range table.Ancestry(metadata.MainBranch) {
		if start != nil && snapshot.ID == start.ID {
			return true
		}
		if snapshot.Operation() != "append" && snapshot.Operation() != "replace" {
			return false
		}
		reachesFirst = snapshot.ParentID == nil
	}
	return start == nil && reachesFirst
}
