package rows

import (
	"context"
	"encoding/json"
)

// Head is the first live rows of a file, as one JSON value per column.
type Head struct {
	Rows  [][]json.RawMessage
	Bytes int
	// IsTooLarge means that the next row did not fit.
	IsTooLarge bool
}

// Head reads up to maxRows rows that a data file's deletes leave, of up to maxBytes in all.
func (r *Reader) Head(ctx context.Context, file File, maxRows, maxBytes int) (Head, error) {
	return run[Head](ctx, r, job{File: file, Task: headTask, MaxRows: maxRows, MaxBytes: maxBytes}, nil)
}

func (s *source) head(j job) (head Head, err error) {
	rows := newAssembler(s, j.Fields)
	err = s.scanLive(j, rows.fields, func(_ int64, cursors []*cursor) error {
		if len(head.Rows) == j.MaxRows {
			return errEnough
		}
		row, err := rows.next(cursors)
		if err != nil {
			return err
		}
		return head.add(row, j.MaxBytes)
	})
	return head, err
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
