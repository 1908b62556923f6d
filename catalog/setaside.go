package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/tarn-catalog/tarn/versioning"
)

// SetAside records that a branch's version of an entry lacks work which its history has. Without it, a merge
// would read the lack as a change, and remove that work from the branches that have it. It travels with the
// entry, outlives the entry's drop, and its JSON is the stored format.
type SetAside struct {
	// Entry is the entry's Identity.
	Entry string      `json:"entry"`
	How   SetAsideHow `json:"how"`
	// Branch is where it happened.
	Branch string `json:"branch"`
	// The work is what the commit Lost has and the commit Kept has not.
	Lost SetAsideCommit `json:"lost"`
	Kept SetAsideCommit `json:"kept"`
	// Merge is set where a partial merge of Lost was undone. A branch that has this commit has that merge too.
	Merge SetAsideCommit `json:"merge,omitzero"`
}

// SetAsideHow says what set work aside.
type SetAsideHow string

// What can set work aside. UndidMerge is a revert or a restore to before the merge Lost.
const (
	TookSource SetAsideHow = "source"
	TookTarget SetAsideHow = "target"
	UndidMerge SetAsideHow = "undo"
)

// SetAsideCommit is a commit's id that is stored as text.
type SetAsideCommit versioning.CommitID

// MarshalText writes hexadecimal digits.
func (c SetAsideCommit) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, c[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (c *SetAsideCommit) UnmarshalText(text []byte) error {
	id, err := hex.DecodeString(string(text))
	copy(c[:], id)
	return err
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func setAsidePrefix(identity string) string { return setAsideSpace + digestOf(identity) }

func (s SetAside) key() string { return setAsidePrefix(s.Entry) + digestOf(encode(s)) }

// SetAside returns the records of the entry with an identity.
func (r *Reader) SetAside(ctx context.Context, identity string) ([]SetAside, error) {
	return recordsAt[SetAside](ctx, r, setAsidePrefix(identity))
}

func recordsAt[T any](ctx context.Context, r *Reader, prefix string) (records []T, err error) {
	for item, err := range r.state.Scan(ctx, prefix, "") {
		if err != nil {
			return nil, err
		}
		record, err := decode[T](item.Value)
		if err != nil {
			return nil, err
		}
		records = append(records, *record)
	}
	return records, nil
}

// IncomingSetAside returns the records that source got since its bases, and that the Writer's branch lacks.
func (w *Writer) IncomingSetAside(ctx context.Context, bases []*Reader, source *Reader) ([]SetAside, error) {
	keys, err := versioning.Merge(ctx, statesOf(bases), source.state, w.txn, setAsideSpace)
	if err != nil {
		return nil, err
	}
	var records []SetAside
	for _, in := range keys {
		record, err := decode[SetAside](in.Source)
		if err != nil {
			return nil, err
		}
		if record != nil {
			records = append(records, *record)
		}
	}
	return records, nil
}

// PutSetAside adds records.
func (w *Writer) PutSetAside(records ...SetAside) {
	for _, record := range records {
		w.txn.Put(record.key(), encode(record))
	}
}

// RemoveSetAside removes records.
func (w *Writer) RemoveSetAside(records ...SetAside) {
	for _, record := range records {
		w.txn.Put(record.key(), "")
	}
}

// StartRecordingTakes marks a merge, and all that follow it, as one that records what it sets aside.
func (w *Writer) StartRecordingTakes(ctx context.Context) error {
	since, err := w.txn.Get(ctx, takesRecordedKey)
	if err == nil && since == "" {
		w.txn.Put(takesRecordedKey, encode(time.Now().UTC()))
	}
	return err
}

// TakesRecordedSince returns nil if all merges in the commit's history are from before takes were recorded.
func (r *Reader) TakesRecordedSince(ctx context.Context) (*time.Time, error) {
	since, err := r.state.Get(ctx, takesRecordedKey)
	if err != nil {
		return nil, err
	}
	return decode[time.Time](since)
}
