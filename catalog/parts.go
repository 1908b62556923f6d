package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"math/bits"
	"strings"

	"github.com/tarn-catalog/tarn/versioning"
)

// An entry can have parts: keys and values that mean something to its format, such as a Hive table's
// partitions. Entry.Parts changes whenever one of them does. So comparing two entries compares their
// parts, and a commit that has read an entry may read its parts from Start, without a check of each.

func partKey(id, key string) string { return partSpace + id + parentEnd + key }

// Part returns the value of an entry's part, or "".
func (r *Reader) Part(ctx context.Context, id, key string) (string, error) {
	return r.state.Get(ctx, partKey(id, key))
}

// Parts yields, in order, an entry's parts whose key starts with prefix and is not below from.
func (r *Reader) Parts(ctx context.Context, id, prefix, from string) iter.Seq2[versioning.Item, error] {
	return func(yield func(versioning.Item, error) bool) {
		for item, err := range r.state.Scan(ctx, partKey(id, prefix), partKey(id, from)) {
			item.Key = strings.TrimPrefix(item.Key, partKey(id, ""))
			if !yield(item, err) {
				return
			}
		}
	}
}

// DiffParts yields, in order, the changes to an entry's parts whose key starts with prefix. A nil
// Reader stands for no parts.
func DiffParts(ctx context.Context, from, to *Reader, id, prefix string) iter.Seq2[versioning.Change, error] {
	from, to = cmp.Or(from, &Reader{}), cmp.Or(to, &Reader{})
	return func(yield func(versioning.Change, error) bool) {
		for change, err := range versioning.Diff(ctx, from.state, to.state, partKey(id, prefix)) {
			change.Key = strings.TrimPrefix(change.Key, partKey(id, ""))
			if !yield(change, err) {
				return
			}
		}
	}
}

// EditParts sets parts of the entry with an id. An empty value removes one.
func (w *Writer) EditParts(ctx context.Context, id string, edits map[string]string) error {
	entry, err := w.ByID(ctx, id)
	if err != nil {
		return err
	}
	if entry == nil {
		return Errorf(Internal, "there is no entry %s to hold parts", id)
	}
	if err := w.CheckWrite(entry.Kind, entry.Name); err != nil {
		return err
	}
	digest := parseDigest(entry.Parts)
	for key, value := range edits {
		old, err := w.txn.Get(ctx, partKey(id, key))
		if err != nil {
			return err
		}
		digest.replace(key, old, value)
		w.txn.Put(partKey(id, key), value)
	}
	entry.Parts = digest.String()
	w.txn.Put(entry.Identity(), encode(entry))
	return nil
}

// removeOrphans removes the parts of the entries that the commit removes.
func (w *Writer) removeOrphans(ctx context.Context) error {
	for id, stored := range w.removed {
		digest := parseDigest(stored)
		for part, err := range w.Start().Parts(ctx, id, "", "") {
			if err != nil {
				return err
			}
			digest.replace(part.Key, part.Value, "")
			w.txn.Put(partKey(id, part.Key), "")
		}
		if digest != (partsDigest{}) {
			return Errorf(Internal, "the parts of entry %s do not add up to its digest", id)
		}
	}
	return nil
}

// partsDigest is the sum of the parts' hashes modulo 2^256, lowest word first. A sum needs no order, so
// one edit costs the same however many parts there are.
type partsDigest [4]uint64

func parseDigest(text string) (d partsDigest) {
	if data, err := hex.DecodeString(text); err == nil {
		_, _ = binary.Decode(data, binary.LittleEndian, &d) // too short only for the zero digest
	}
	return d
}

func (d *partsDigest) String() string {
	if *d == (partsDigest{}) {
		return ""
	}
	data, _ := binary.Append(nil, binary.LittleEndian, d) // an array of integers cannot fail
	return hex.EncodeToString(data)
}

func (d *partsDigest) replace(key, old, value string) {
	d.combine(bits.Sub64, key, old)
	d.combine(bits.Add64, key, value)
}

func (d *partsDigest) combine(operation func(x, y, carry uint64) (uint64, uint64), key, value string) {
	if value == "" {
		return
	}
	hash := sha256.Sum256(append(append(binary.AppendUvarint(nil, uint64(len(key))), key...), value...))
	var carry uint64
	for i := range d {
		d[i], carry = operation(d[i], binary.LittleEndian.Uint64(hash[8*i:]), carry)
	}
}
