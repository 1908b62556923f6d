// Package preview reads the first rows of an Iceberg table, through iceberg-go and Arrow in a child
// process.
package preview

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/isolated"
	"github.com/tarn-catalog/tarn/catalog/internal/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	childName = "preview"
	timeLimit = 2 * time.Minute
)

func init() { isolated.Serve(childName, scanRows) }

// children bounds how many run at once.
var children = make(chan struct{}, 4)

type scanJob struct {
	Metadata []byte
	Limit    int
}

type scanOutcome struct {
	Rows     [][]json.RawMessage
	TooLarge bool
}

// Rows returns up to limit rows of a table, with its deletes applied, as one JSON value per column.
func Rows(ctx context.Context, storage *files.Store, file *metafile.File, limit int) ([][]json.RawMessage, error) {
	if file.Table.CurrentSnapshot() == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	reader := isolated.New[scanJob, scanOutcome](ctx, childName, storage)
	defer reader.Close()
	outcome, err := reader.Run(ctx, scanJob{Metadata: file.JSON, Limit: limit}, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot read the rows: %w", err)
	}
	if outcome.TooLarge {
		return nil, catalog.Errorf(catalog.TooLarge, "the rows are over the limit of %d bytes: ask for %d at most", maxRowsBytes, len(outcome.Rows))
	}
	return outcome.Rows, nil
}
