package versioning

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/versioning/internal/tree"
	"github.com/tarn-catalog/tarn/versioning/internal/wire"
)

// CommitID is the hash of a commit's stored form.
type CommitID [20]byte

// String returns the id as 40 hexadecimal digits.
func (id CommitID) String() string { return wire.Hash(id).String() }

// Short returns the prefix of the id that messages show.
func (id CommitID) Short() string { return id.String()[:12] }

// IsZero reports whether id stands for no commit.
func (id CommitID) IsZero() bool { return id == CommitID{} }

// Note says who made a change and why.
type Note struct {
	Author  string
	Message string
	Meta    map[string]string
}

const (
	maxAuthorBytes  = 256
	maxMessageBytes = 64 << 10
	maxMetaBytes    = 64 << 10
	maxMetaPairs    = 256
)

// Validate checks that the note is text, and within the limits.
func (n Note) Validate() error {
	if len(n.Meta) > maxMetaPairs {
		return fmt.Errorf("%w metadata: %d keys, and the limit is %d", ErrInvalid, len(n.Meta), maxMetaPairs)
	}
	var meta strings.Builder
	for key, value := range n.Meta {
		if key == "" {
			return fmt.Errorf("%w metadata: a key is empty", ErrInvalid)
		}
		meta.WriteString(key + "=" + value + "\n")
	}
	return cmp.Or(checkText("author", n.Author, maxAuthorBytes), checkText("message", n.Message, maxMessageBytes),
		checkText("metadata", meta.String(), maxMetaBytes))
}

func checkText(name, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%w %s: %d bytes, and the limit is %d", ErrInvalid, name, len(text), limit)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return fmt.Errorf("%w %s: it must be UTF-8 text without NUL", ErrInvalid, name)
	}
	return nil
}

// Commit is an immutable point in history. Commits are shared through a cache: never change one.
type Commit struct {
	Note
	ID CommitID
	// Parents is empty for the first commit, and holds the target and then the source for a merge.
	Parents []CommitID
	// Squashed is the source of a squash merge. It is not a parent, but merge bases take it into
	// account, so that merging the same source again brings only what is new.
	Squashed CommitID
	Time     time.Time

	generation uint64
	// jump is an ancestor such that every commit after it, up to this one, has a single ancestor.
	// It is zero for a commit that has none or several.
	jump           CommitID
	jumpGeneration uint64
	// nonce makes the id unique to one attempt, so that finding the id proves that attempt landed.
	nonce uint64
	// The state is the tree at root or, if isPatch, the first parent's state with patch applied. Only
	// the last commit of a batch pays for a tree.
	root    wire.Hash
	isPatch bool
	patch   []tree.Item
	size    int
}

// CompareAge orders commits from old to new, and a parent before a child of the same time.
func (c *Commit) CompareAge(other *Commit) int {
	return cmp.Or(c.Time.Compare(other.Time), cmp.Compare(c.generation, other.generation))
}

// ancestors returns the commits whose changes this one holds directly.
func (c *Commit) ancestors() []CommitID {
	if c.Squashed.IsZero() {
		return c.Parents
	}
	return append(slices.Clip(c.Parents), c.Squashed)
}

func (c *Commit) isLinear() bool { return !c.jump.IsZero() }

// seal gives the commit its id and returns its stored form.
func (c *Commit) seal() []byte {
	buf := binary.AppendUvarint([]byte{wire.Format}, uint64(len(c.Parents)))
	for _, parent := range c.Parents {
		buf = append(buf, parent[:]...)
	}
	buf = appendOptionalID(buf, c.Squashed)
	buf = appendOptionalID(buf, c.jump)
	for _, number := range []uint64{c.generation, c.jumpGeneration, c.nonce, uint64(c.Time.UnixMicro())} {
		buf = binary.AppendUvarint(buf, number)
	}
	buf = wire.AppendString(wire.AppendString(buf, c.Author), c.Message)
	buf = binary.AppendUvarint(buf, uint64(len(c.Meta)))
	for _, key := range slices.Sorted(maps.Keys(c.Meta)) {
		buf = wire.AppendString(wire.AppendString(buf, key), c.Meta[key])
	}
	if c.isPatch {
		buf = binary.AppendUvarint(append(buf, 1), uint64(len(c.patch)))
		for _, edit := range c.patch {
			buf = wire.AppendString(wire.AppendString(buf, edit.Key), edit.Value)
		}
	} else {
		buf = append(append(buf, 0), c.root[:]...)
	}
	c.ID, c.size = CommitID(wire.Sum(buf)), len(buf)
	return buf
}

func decodeCommit(id CommitID, data []byte) (*Commit, error) {
	r, err := wire.NewReader(wire.Hash(id), data)
	if err != nil {
		return nil, err
	}
	c := &Commit{ID: id, size: len(data)}
	for range r.Count() {
		c.Parents = append(c.Parents, CommitID(r.Hash()))
	}
	c.Squashed, c.jump = readOptionalID(r), readOptionalID(r)
	c.generation, c.jumpGeneration, c.nonce = r.Uint(), r.Uint(), r.Uint()
	c.Time = time.UnixMicro(int64(r.Uint())).UTC()
	c.Author, c.Message = r.String(), r.String()
	if count := r.Count(); count > 0 {
		c.Meta = make(map[string]string, count)
		for range count {
			key := r.String()
			c.Meta[key] = r.String()
		}
	}
	c.isPatch = r.Uint() == 1
	if c.isPatch {
		for range r.Count() {
			c.patch = append(c.patch, tree.Item{Key: r.String(), Value: r.String()})
		}
	} else {
		c.root = r.Hash()
	}
	return c, r.Close()
}

func appendOptionalID(buf []byte, id CommitID) []byte {
	if id.IsZero() {
		return append(buf, 0)
	}
	return append(append(buf, 1), id[:]...)
}

func readOptionalID(r *wire.Reader) CommitID {
	if r.Uint() == 0 {
		return CommitID{}
	}
	return CommitID(r.Hash())
}
