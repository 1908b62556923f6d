package files

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"io"
)

// content is a new file's bytes, which each try at storing them reads afresh.
type content struct {
	data io.ReaderAt
	size int64
}

var noContent = content{bytes.NewReader(nil), 0}

func (c content) open() *io.SectionReader { return io.NewSectionReader(c.data, 0, c.size) }

// copyTo takes one write for a small file, and no buffer larger than it.
func (c content) copyTo(w io.Writer) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, c.open(), make([]byte, min(c.size+1, 1<<20)))
	return err
}

func (c content) sum(h hash.Hash) ([]byte, error) {
	err := c.copyTo(h)
	return h.Sum(nil), err
}

func (c content) equals(other io.Reader) (bool, error) {
	own, err := c.sum(sha256.New())
	if err != nil {
		return false, err
	}
	theirs := sha256.New()
	_, err = io.Copy(theirs, other)
	return bytes.Equal(own, theirs.Sum(nil)), err
}
