package datafile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// Head is the first live rows of a file, as one JSON value per column.
type Head struct {
	Rows  [][]json.RawMessage
	Bytes int
	// IsTooLarge means that the next row did not fit.
	IsTooLarge bool
}

// Head reads up to maxRows rows that a data file's deletes leave, of up to maxBytes in all.
func (t *Table) Head(
	ctx context.Context, data *manifest.Entry, deletes []*manifest.Entry, maxRows, maxBytes int,
) (Head, error) {
	out, err := t.run(ctx, data, deletes, nil, func(j *job) {
		j.Task, j.MaxRows, j.MaxBytes = showing, maxRows, maxBytes
	})
	if err != nil {
		return Head{}, fmt.Errorf("cannot read %s: %w", data.Path, err)
	}
	return out.Head, nil
}

func readHead(host *childprocess.Host, j job, data *source) (head Head, err error) {
	deleted, err := loadDeletions(host, j)
	if err != nil {
		return head, err
	}
	rows := newAssembler(data, j.Fields)
	keys := deleted.keyFields()
	columns, err := data.project(slices.Concat(keys, rows.fields))
	if err != nil {
		return head, err
	}
	err = data.scan(columns, j.Rows, func(position int64, cursors []*cursor) error {
		if len(head.Rows) == j.MaxRows {
			return errEnough
		}
		isDeleted, err := deleted.covers(position, cursors)
		if err != nil {
			return err
		}
		if isDeleted {
			return skipRow(cursors[len(keys):])
		}
		row, err := rows.next(cursors[len(keys):])
		if err != nil {
			return err
		}
		return head.add(row, j.MaxBytes)
	})
	if errors.Is(err, errEnough) {
		return head, nil
	}
	return head, err
}

func skipRow(cursors []*cursor) error {
	for _, c := range cursors {
		if err := c.nextRow(nil); err != nil {
			return err
		}
	}
	return nil
}

func (h *Head) add(values []any, maxBytes int) (err error) {
	row := make([]json.RawMessage, len(values))
	for i, value := range values {
		row[i], err = json.Marshal(value)
		if err != nil {
			return err
		}
		h.Bytes += len(row[i])
	}
	if h.Bytes > maxBytes {
		h.IsTooLarge = true
		return errEnough
	}
	h.Rows = append(h.Rows, row)
	return nil
}
