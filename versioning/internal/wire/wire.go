// Package wire holds the primitives of the stored byte format, which tree nodes and commits share.
// It imports nothing of Tarn's.
package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
)

// Format is the first byte of everything stored. Golden tests pin what it stands for.
const Format = 1

var (
	// ErrCorrupt means that stored bytes are not what was written.
	ErrCorrupt = errors.New("the catalog's database is damaged")
	// ErrNewerFormat means that a later release wrote the bytes.
	ErrNewerFormat = errors.New("the catalog was written by a newer release of Tarn")
)

// Hash is the address of stored bytes: the first 160 bits of their SHA-256.
type Hash [20]byte

// Sum returns the address of data.
func Sum(data []byte) Hash {
	sum := sha256.Sum256(data)
	return Hash(sum[:len(Hash{})])
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// AppendString appends s after its length.
func AppendString(buf []byte, s string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(s))), s...)
}

// Reader decodes stored bytes. After the first fault every read gives zero, and Close reports it.
type Reader struct {
	rest   string
	failed bool
}

// NewReader checks that data has the given address and a known format.
func NewReader(address Hash, data []byte) (*Reader, error) {
	switch {
	case len(data) == 0 || Sum(data) != address:
		return nil, fmt.Errorf("%w: object %s does not match its hash", ErrCorrupt, address)
	case data[0] != Format:
		return nil, fmt.Errorf("%w: object %s has format %d, and this release reads format %d",
			ErrNewerFormat, address, data[0], Format)
	}
	return &Reader{rest: string(data[1:])}, nil
}

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	value, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

// Count reads the length of something whose elements take at least a byte each.
func (r *Reader) Count() int {
	count := r.Uint()
	if count > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(count)
}

// String reads what AppendString wrote. The result shares the reader's memory.
func (r *Reader) String() string { return r.take(r.Count()) }

// Hash reads an address.
func (r *Reader) Hash() (hash Hash) {
	copy(hash[:], r.take(len(hash)))
	return hash
}

// Close reports whether everything was read, and no more.
func (r *Reader) Close() error {
	if r.failed || r.rest != "" {
		return fmt.Errorf("%w: an object cannot be decoded", ErrCorrupt)
	}
	return nil
}

func (r *Reader) take(size int) (taken string) {
	if size > len(r.rest) {
		r.fail()
		return ""
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *Reader) fail() { r.rest, r.failed = "", true }
