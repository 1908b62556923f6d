package files

import (
	"bufio"
	"io"
	"io/fs"
	"time"
)

// readAhead spares Read a request for each small piece. ReadAt fetches only what it is asked for.
const readAhead = 1 << 20

// objectFile reads an object by ranges, and holds no connection between them. It is its own fs.FileInfo.
type objectFile struct {
	*io.SectionReader
	name  string
	ahead *bufio.Reader // nil before the first Read, and after a Seek
}

// fetcher fills p, which is not empty and lies within the object, or fails.
type fetcher func(p []byte, offset int64) error

func (fetch fetcher) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) > 0 {
		if err := fetch(p, offset); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (f *objectFile) Read(p []byte) (int, error) {
	if f.ahead == nil {
		f.ahead = bufio.NewReaderSize(f.SectionReader, int(min(f.Size(), readAhead)))
	}
	return f.ahead.Read(p)
}

func (f *objectFile) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekCurrent && f.ahead != nil {
		offset -= int64(f.ahead.Buffered())
	}
	position, err := f.SectionReader.Seek(offset, whence)
	if err == nil {
		f.ahead = nil
	}
	return position, err
}

func (f *objectFile) Close() error               { return nil }
func (f *objectFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *objectFile) Name() string               { return f.name }
func (*objectFile) Mode() fs.FileMode            { return 0o444 }
func (*objectFile) ModTime() time.Time           { return time.Time{} }
func (*objectFile) IsDir() bool                  { return false }
func (*objectFile) Sys() any                     { return nil }
