package describe

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// CompareRows reads only the files that differ.
func (d *Describer) CompareRows(ctx context.Context, query format.RowQuery) (client.RowDiff, error) {
	panic("to be written")
}
