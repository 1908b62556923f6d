package rows

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// role is what a row is to a merge. The first four can be indexed by a side.
type role uint8

const (
	added   role = 0 // by the source, or with Target by the target
	removed role = 2
	// doomed is the target's copy of a row that the source removed.
	doomed role = 4
	// revivable is a row that the target removed and the source did not.
	revivable role = 5
)

const roles = 6

// What else is known of a row.
const (
	isInTarget uint8 = 1 << iota
	// isLoose means that its key is only its hash.
	isLoose
	matchesFilter
	hasNullKey
)

// fingerprint stands for a row. It has weights until it is netted, and then a role.
type fingerprint struct {
	hash xxh3.Uint128
	key  uint64
	place
	weights [2]int8
	role    role
	flags   uint8
}

const fingerprintBytes = 36

func (f *fingerprint) encode(to *[fingerprintBytes]byte) []byte {
	binary.LittleEndian.PutUint64(to[0:], f.hash.Lo)
	binary.LittleEndian.PutUint64(to[8:], f.hash.Hi)
	binary.LittleEndian.PutUint64(to[16:], f.key)
	binary.LittleEndian.PutUint32(to[24:], f.file)
	binary.LittleEndian.PutUint32(to[28:], f.position)
	to[32], to[33], to[34], to[35] = byte(f.weights[Source]), byte(f.weights[Target]), byte(f.role), f.flags
	return to[:]
}

func decodeFingerprint(data []byte) fingerprint {
	return fingerprint{
		hash:    xxh3.Uint128{Lo: binary.LittleEndian.Uint64(data), Hi: binary.LittleEndian.Uint64(data[8:])},
		key:     binary.LittleEndian.Uint64(data[16:]),
		place:   place{binary.LittleEndian.Uint32(data[24:]), binary.LittleEndian.Uint32(data[28:])},
		weights: [2]int8{int8(data[32]), int8(data[33])}, role: role(data[34]), flags: data[35],
	}
}

// buckets are fingerprints in a spool.
type buckets struct {
	*spool
	count int
}

func (b buckets) put(lane int, by uint64, f *fingerprint) error {
	var encoded [fingerprintBytes]byte
	bucket, _ := bits.Mul64(by, uint64(b.count))
	return b.add(lane, int(bucket), f.encode(&encoded))
}

func (b buckets) eachIn(bucket int, use func(fingerprint) error) error {
	return b.each(bucket, func(piece []byte) error {
		for ; len(piece) > 0; piece = piece[fingerprintBytes:] {
			if err := use(decodeFingerprint(piece)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *comparer) newBuckets() buckets {
	var rows int64
	for _, file := range c.Files {
		rows += file.Rows
	}
	return buckets{c.newSpool(), bucketsFor(rows, rowsPerBucket)}
}

func (c *comparer) fingerprintOf(row *storedRow) fingerprint {
	f := fingerprint{hash: xxh3.Hash128Seed(row.bytes, c.Seed), place: row.place}
	switch {
	case len(c.Key) > 0:
		f.key = c.Seed
		for _, i := range c.keyLeaves {
			f.key = xxh3.HashSeed(row.leaf(i), f.key)
		}
	case row.id != NoRowID && row.id < c.SharedRowIDs:
		var id [8]byte
		f.key = xxh3.HashSeed(binary.LittleEndian.AppendUint64(id[:0], uint64(row.id)), c.Seed)
	default:
		f.key, f.flags = f.hash.Hi, isLoose
	}
	if row.in&InTarget != 0 {
		f.flags |= isInTarget
	}
	return f
}

// rowsPerBucket keeps a bucket's sums in the processor's cache.
const rowsPerBucket = 50_000
