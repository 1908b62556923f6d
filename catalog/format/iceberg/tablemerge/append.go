package tablemerge

import (
	"context"
	"time"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Append adds files to a table without partitions, which must be the caller's own copy, as one snapshot.
func Append(
	ctx context.Context, workspace *manifest.Workspace, table *metadata.Table, files []manifest.NewFile, now time.Time,
) error {
	current, err := workspace.List(ctx, table.CurrentSnapshot())
	if err != nil {
		return err
	}
	m := &tableMerge{input: input{Now: now}, workspace: workspace, result: table}
	draft := m.newDraft(m.nextSequence(), table.NextRowID)
	if err := draft.Add(table, files); err != nil {
		return err
	}
	draft.Keep(current...)
	added := make([]*manifest.Entry, len(files))
	for i, file := range files {
		added[i] = file.Entry()
	}
	return draft.finish(opAppend, record{}, added, nil)
}
