package preview

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/rpc"
	"os"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
)

const childVariable = "TARN_INTERNAL_PREVIEW"

func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	parent := rpc.NewClient(pipes{os.Stdin, os.Stdout})
	var job Job
	var outcome Outcome
	err := parent.Call("Parent.Job", true, &job)
	if err == nil {
		outcome, err = scanRows(context.Background(), job, parentIO{parent})
	}
	if err != nil {
		outcome = Outcome{Error: err.Error()}
	}
	_ = parent.Call("Parent.Finish", outcome, new(bool)) // the parent has gone
	os.Exit(0)
}

// parentIO reads through the parent, which keeps to the allowed roots. It cannot delete.
type parentIO struct {
	parent *rpc.Client
}

func (parentIO) Remove(string) error { return errors.ErrUnsupported }

func (p parentIO) Open(location string) (icebergio.File, error) {
	var size int64
	if err := p.parent.Call("Parent.Size", location, &size); err != nil {
		return nil, err
	}
	return remoteFile{io.NewSectionReader(remoteBytes{p.parent, location}, 0, size), location}, nil
}

type remoteBytes struct {
	parent   *rpc.Client
	location string
}

func (r remoteBytes) ReadAt(buf []byte, offset int64) (n int, err error) {
	for n < len(buf) {
		var data []byte
		if err := r.parent.Call("Parent.Read", Range{r.location, offset + int64(n), len(buf) - n}, &data); err != nil {
			return n, err
		}
		if len(data) == 0 {
			return n, io.EOF
		}
		n += copy(buf[n:], data)
	}
	return n, nil
}

// remoteFile is its own fs.FileInfo.
type remoteFile struct {
	*io.SectionReader
	location string
}

func (f remoteFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f remoteFile) Name() string               { return f.location }
func (remoteFile) Close() error                 { return nil }
func (remoteFile) Mode() fs.FileMode            { return 0o444 }
func (remoteFile) ModTime() time.Time           { return time.Time{} }
func (remoteFile) IsDir() bool                  { return false }
func (remoteFile) Sys() any                     { return nil }
