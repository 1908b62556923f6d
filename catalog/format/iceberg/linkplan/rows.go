package linkplan

import (
	"context"
	"fmt"
	"io"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
)

// fileRows is the format.FileRows of a data file, with the delete files that apply to it.
type fileRows struct {
	plan    *planner
	entry   *manifest.Entry
	deletes []*manifest.Entry
}

func (f fileRows) WriteIdentity(to io.Writer) {
	_, _ = fmt.Fprintf(to, "%v\x00", f.entry.Partition)
	for _, deletes := range f.deletes {
		_, _ = fmt.Fprintf(to, "%s\x00%d\x00", deletes.Path, deletes.Offset)
	}
}

func (f fileRows) HasDeletes() bool { return len(f.deletes) > 0 }

func (f fileRows) Misread(ctx context.Context) (string, error) {
	return f.plan.reader.Misread(ctx, f.entry, f.plan.keyIDs)
}

func (f fileRows) Rewrite(ctx context.Context, emit func(parquet []byte) error) (bool, error) {
	rows, err := f.plan.reader.Rewrite(ctx, f.entry, f.deletes, emit)
	return rows == f.entry.Rows, err
}
