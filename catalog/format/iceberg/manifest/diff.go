package manifest

import (
	"context"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Delta is how the live files of two snapshots differ.
type Delta struct {
	Added, Removed []*Entry
	// Moved are the files that both have, but in different manifests.
	Moved []Move
}

// Move is one file as two snapshots list it.
type Move struct {
	From, To *Entry
}

// listing is a file in a partition. In another it has other rows, since readers take values from the partition.
type listing struct {
	FileID
	Partition
}

func listingOf(entry *Entry) listing { return listing{entry.FileID, entry.Partition} }

// IsEmpty reports whether both snapshots have the same files.
func (d *Delta) IsEmpty() bool { return len(d.Added)+len(d.Removed) == 0 }

// Compare returns what changes from one snapshot to another. Either may be nil.
func (w *Workspace) Compare(ctx context.Context, from, to *metadata.Snapshot) (*Delta, error) {
	if from != nil && to != nil && from.ID == to.ID && from.ManifestList == to.ManifestList {
		return &Delta{}, nil
	}
	before, err := w.List(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := w.List(ctx, to)
	if err != nil {
		return nil, err
	}
	return w.Diff(ctx, before, after)
}

// Diff is Compare for lists. It reads only the manifests that they do not share, and goes by the live
// files alone, not by what a writer says that it added or deleted.
func (w *Workspace) Diff(ctx context.Context, from, to List) (*Delta, error) {
	before, err := w.Entries(ctx, from.Without(to))
	if err != nil {
		return nil, err
	}
	after, err := w.Entries(ctx, to.Without(from))
	if err != nil {
		return nil, err
	}
	// Nothing stops a writer from listing a file twice, which repeats its rows.
	unmatched := make(map[listing][]*Entry, len(before))
	for _, entry := range before {
		key := listingOf(entry)
		unmatched[key] = append(unmatched[key], entry)
	}
	delta := &Delta{}
	for _, entry := range after {
		key := listingOf(entry)
		if same := unmatched[key]; len(same) > 0 {
			delta.Moved = append(delta.Moved, Move{same[0], entry})
			unmatched[key] = same[1:]
		} else {
			delta.Added = append(delta.Added, entry)
		}
	}
	for _, entry := range before {
		key := listingOf(entry)
		if same := unmatched[key]; len(same) > 0 && same[0] == entry {
			delta.Removed = append(delta.Removed, entry)
			unmatched[key] = same[1:]
		}
	}
	return delta, nil
}

// Totals adds up files.
type Totals struct {
	DataFiles, Rows, DeleteFiles, PositionDeletes, EqualityDeletes, Bytes int64
}

// Sum adds up entries.
func Sum(entries []*Entry) (totals Totals) {
	for _, entry := range entries {
		totals = totals.With(entry)
	}
	return totals
}

// With returns the totals with one more file.
func (t Totals) With(entry *Entry) Totals {
	t.Bytes += entry.Bytes
	switch entry.Content {
	case Data:
		t.DataFiles++
		t.Rows += entry.Rows
	case PositionDeletes:
		t.DeleteFiles++
		t.PositionDeletes += entry.Rows
	default:
		t.DeleteFiles++
		t.EqualityDeletes += entry.Rows
	}
	return t
}
