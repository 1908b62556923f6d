package tablemerge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/manifest"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/newsnapshot"
)

// draft is a snapshot of the result, with its entry in the ledger.
type draft struct {
	*newsnapshot.Draft
	// otherSchemas means that the snapshot gets the OtherSchemasKey if it adds data files.
	otherSchemas bool
}

func (m *tableMerge) nextSequence() int64 { return newsnapshot.NextSequence(m.result) }

// newDraft starts a snapshot on one of the table's own branches.
func (m *tableMerge) newDraft(branch string, sequence, nextRowID int64) *draft {
	d := &draft{Draft: newsnapshot.Start(m.workspace, m.result, branch, nextRowID, m.Now)}
	d.Snapshot.SequenceNumber = sequence
	if d.Parent != nil && d.Parent == m.lastInserts {
		d.Snapshot.Summary[afterInsertsKey] = "true"
	}
	return d
}

func (d *draft) keepAllBut(ctx context.Context, parent manifest.List, removed []*manifest.Entry) error {
	err := d.KeepAllBut(ctx, parent, removed)
	if errors.Is(err, newsnapshot.ErrNotListedOnce) {
		return Conflict(err.Error())
	}
	return err
}

// finish makes the draft the head of its branch.
func (d *draft) finish(operation string, r record, added, removed []*manifest.Entry) error {
	r.writeTo(d.Snapshot.Summary)
	if d.otherSchemas && slices.ContainsFunc(added, isData) {
		d.Snapshot.Summary[metadata.OtherSchemasKey] = "true"
	}
	return d.Commit(operation, added, removed)
}

// uncopiedKeys start the summary keys that are not true of a copy.
var uncopiedKeys = []string{"tarn.", "total-", "manifests-", "entries-processed", "wap.id", engineOriginKey}

// copySummary starts the draft's summary from that of the snapshot which it replays.
func (d *draft) copySummary(original *metadata.Snapshot) {
	for key, value := range original.WithoutMarkers().Summary {
		if !slices.ContainsFunc(uncopiedKeys, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			d.Snapshot.Summary[key] = value
		}
	}
}
