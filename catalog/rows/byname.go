package rows

import (
	"context"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

// identifyByName is for the formats whose readers find a column by its name, in any case, whatever ids a file has.
func (s *source) identifyByName(fields []*datatype.Field) {
	s.root.matchNames(fields)
	s.isMapped = true
}

func (n *node) matchNames(fields []*datatype.Field) {
	for i, child := range n.children {
		if n.kind == datatype.Struct {
			i = slices.IndexFunc(fields, func(f *datatype.Field) bool { return strings.EqualFold(f.Name, child.name) })
		}
		child.id = noID
		if i >= 0 && i < len(fields) {
			child.id = fields[i].ID
			child.matchNames(fields[i].Type.Fields)
		}
	}
}

// StoredRows returns how many rows a Parquet file has, for a table that does not say.
func (r *Reader) StoredRows(ctx context.Context, path string) (int64, error) {
	return run[int64](ctx, r, job{File: File{Path: path}, Task: storedRowsTask}, nil)
}
