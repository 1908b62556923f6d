package catalog

import (
	"context"

	"github.com/tarn-catalog/tarn/versioning"
)

// PartialMerge records that a branch has merged one entry up to a commit that is not in the branch's history. For
// that entry, the commit counts as one more parent. The record travels with merges, outlives the entry's drop and any
// undo, and goes once the history or a later record has the commit. Its JSON is the stored format.
type PartialMerge struct {
	// Entry is the entry's Identity.
	Entry  string         `json:"entry"`
	Source SetAsideCommit `json:"source"`
}

// SourceID returns the commit that the entry was merged up to.
func (p PartialMerge) SourceID() versioning.CommitID { return versioning.CommitID(p.Source) }

func partialMergePrefix(identity string) string { return partialMergeSpace + digestOf(identity) }

func (p PartialMerge) key() string { return partialMergePrefix(p.Entry) + p.SourceID().String() }

// PartialMerges returns the records of the entry with an identity.
func (r *Reader) PartialMerges(ctx context.Context, identity string) ([]PartialMerge, error) {
	return recordsAt[PartialMerge](ctx, r, partialMergePrefix(identity))
}

// PartialMergesNotIn returns the records that another commit lacks, by their entries' identities.
func (r *Reader) PartialMergesNotIn(ctx context.Context, other *Reader) (map[string][]PartialMerge, error) {
	records := map[string][]PartialMerge{}
	for change, err := range versioning.Diff(ctx, other.state, r.state, partialMergeSpace) {
		if err != nil {
			return nil, err
		}
		record, err := decode[PartialMerge](change.To)
		if err != nil {
			return nil, err
		}
		if record != nil {
			records[record.Entry] = append(records[record.Entry], *record)
		}
	}
	return records, nil
}

// PutPartialMerge adds a record.
func (w *Writer) PutPartialMerge(record PartialMerge) {
	w.txn.ChangesMergeBases()
	w.txn.Put(record.key(), encode(record))
}

// RemovePartialMerge removes a record.
func (w *Writer) RemovePartialMerge(record PartialMerge) { w.txn.Put(record.key(), "") }
