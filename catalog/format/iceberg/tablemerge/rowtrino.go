package tablemerge

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/rowdelta"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/catalog/words"
)

// RowLimit is how much of one table's data files the server reads for a row merge, and who merges more.
type RowLimit struct {
	MaxBytes int64
	// Trino is nil if larger merges are refused.
	Trino *sqlmerge.Engine
}

// runOnTrino is run for work that is over the limit.
func (r *rowMerge) runOnTrino(ctx context.Context, work *rowWork) (*rowWork, error) {
	tooLarge := catalog.Errorf(catalog.TooLarge, "that would read %s, and the server's --max-compare-size is %s",
		words.Size(rowdelta.Bytes(work.read)), words.Size(r.MaxBytes))
	if r.Trino == nil {
		return nil, catalog.Errorf(catalog.TooLarge, "%w. Raise that, or give the server a Trino with --trino-url",
			tooLarge)
	}
	comparison, err := r.comparisonOf(ctx, work.read)
	if err != nil {
		return nil, err
	}
	work.merged, work.fromTrino, err = r.Trino.Merge(ctx, sqlmerge.Input{
		Delta: r.delta, Files: work.read, Comparison: comparison, Options: r.optionsFor(work.read), Result: r.result,
		Guard: r.Guard, Progress: r.Progress,
	})
	if err != nil {
		kind, why := catalog.KindOf(err), tooLarge.Error()
		if !kind.IsRefusal() { // a refusal becomes a conflict, which names the table
			why = fmt.Sprintf("cannot merge the rows of %s: %s", r.Name, why)
		}
		return nil, catalog.Errorf(kind, "%s, so it is for Trino: %w", why, err)
	}
	if work.fromTrino != nil {
		work.files = work.fromTrino.Files
		datafile.LimitStatistics(r.result, work.files)
	}
	return work, nil
}
