package check

import (
	"context"
	"fmt"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/hive/hivetable"
)

// Trino runs a check's query with rights of its own, and the rows come back as samples. So a change must not be
// able to choose what it reads.

// checkQueried refuses to have Trino read a table that could lead it elsewhere. It returns the other tables whose
// files that one names.
func (in *inspection) checkQueried(
	ctx context.Context, reader *catalog.Reader, entry *catalog.Entry,
) ([]catalog.Name, error) {
	table, err := hivetable.Of(reader, entry)
	if err != nil {
		return nil, err
	}
	if entry.Kind != catalog.Table || table.OriginalText != "" {
		return nil, fmt.Errorf("%s is a view, which Trino would run with its own rights: "+
			"put the view's query into the check, and name its tables there", entry.Name)
	}
	seen, err := in.config.Catalog.Restrict(ctx, in.caller, in.start)
	if err != nil {
		return nil, err
	}
	caller := in.caller
	if !seen.CanRead(catalog.Table, entry.Name) {
		caller = catalog.Server // the check names it, and the caller is not shown the result
	}
	guard, err := in.guardFor(ctx, caller, entry.Name)
	if err != nil {
		return nil, err
	}
	err = in.config.Formats.CheckContents(ctx, format.Version{Reader: reader, Entry: entry}, guard, guard.CheckRead)
	return guard.OtherTables(), err
}
