package describe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/datafile"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	timeLimit    = 2 * time.Minute
	maxRowsBytes = 16 << 20
)

// children bounds how many run at once.
var children = make(chan struct{}, 4)

// Head applies the table's deletes, with the reader that checks and exports use. A row has one JSON value per column.
func (d *Describer) Head(
	ctx context.Context, table format.Version, guard *fileaccess.Guard, limit int,
) (client.Rows, error) {
	file, err := d.files.Of(ctx, table.Entry)
	if err != nil {
		return client.Rows{}, err
	}
	file.AllowIn(guard)
	rows, err := readRows(ctx, guard.ForReading(), file, limit)
	return client.Rows{Columns: Columns(file.Schema().Fields), Rows: append([][]json.RawMessage{}, rows...)}, err
}

func readRows(ctx context.Context, storage *files.Store, file *metafile.File, limit int) ([][]json.RawMessage, error) {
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
	rows, err := firstRows(ctx, storage, file, limit)
	switch kind := catalog.KindOf(err); {
	case err == nil || kind == catalog.TooLarge:
		return rows, err
	case kind == catalog.Internal && errors.Is(err, manifest.ErrUnreadable):
		return nil, catalog.Invalidf("cannot read the rows: %w", err)
	}
	return nil, fmt.Errorf("cannot read the rows: %w", err)
}

// firstRows opens manifests of data files only until it has enough rows.
func firstRows(ctx context.Context, storage *files.Store, file *metafile.File, limit int) ([][]json.RawMessage, error) {
	workspace := manifest.NewWorkspace(storage)
	list, deletes, err := workspace.WithDeletes(ctx, file.Table)
	if err != nil {
		return nil, err
	}
	table := datafile.Open(ctx, storage, file)
	defer table.Close()
	var rows [][]json.RawMessage
	room := maxRowsBytes
	for _, m := range list.Without(list.Deletes()) {
		entries, err := workspace.Entries(ctx, manifest.List{m})
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			head, err := table.Head(ctx, entry, deletes.Applying(entry), limit-len(rows), room)
			if err != nil {
				return nil, err
			}
			rows, room = append(rows, head.Rows...), room-head.Bytes
			if head.IsTooLarge {
				return nil, catalog.Errorf(catalog.TooLarge,
					"the rows are over the limit of %d bytes: ask for %d at most", maxRowsBytes, len(rows))
			}
			if len(rows) == limit {
				return rows, nil
			}
		}
	}
	return rows, nil
}
