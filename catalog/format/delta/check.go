package delta

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
)

// Columns refuses, as they are in the log.
func (*Format) Columns(context.Context, *catalog.Entry, bool) (current, dropped []format.Column, err error) {
	return nil, nil, format.ErrHiddenColumns
}
