// Package preview reads the first rows of an Iceberg table, through iceberg-go and Arrow.
//
// A damaged Parquet file can make those libraries panic in goroutines of their own, or ask for any
// amount of memory. So they run in a child process: this same program, which init diverts. The child
// opens no file itself, and asks its parent for bytes. The package may import catalog and storage.
package preview

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/internal/metafile"
	"github.com/tarn-catalog/tarn/storage/files"
)

const (
	timeLimit    = 2 * time.Minute
	maxReadBytes = 8 << 20
)

// children bounds how many run at once.
var children = make(chan struct{}, 4)

// Job is what the child is to read. It and the types below are exported for net/rpc.
type Job struct {
	Metadata []byte
	Limit    int
}

// Outcome is what the child found.
type Outcome struct {
	Rows     [][]json.RawMessage
	TooLarge bool
	Error    string
}

// Range is part of a file.
type Range struct {
	Location string
	Offset   int64
	Length   int
}

// Rows returns up to limit rows of a table, with its deletes applied, as one JSON value per column.
func Rows(ctx context.Context, storage *files.Store, file *metafile.File, limit int) ([][]json.RawMessage, error) {
	if file.Table.CurrentSnapshot() == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p := &Parent{ctx: ctx, storage: storage, job: Job{Metadata: file.JSON, Limit: limit}, open: map[string]files.File{}}
	if err := p.runChild(); err != nil {
		return nil, catalog.Errorf(catalog.Internal, "cannot start the reader of rows: %w", err)
	}
	switch outcome := p.outcome; {
	case outcome != nil && outcome.TooLarge:
		return nil, catalog.Errorf(catalog.TooLarge, "the rows are over the limit of %d bytes: ask for %d at most", maxRowsBytes, len(outcome.Rows))
	case outcome != nil && outcome.Error == "":
		return outcome.Rows, nil
	case ctx.Err() != nil:
		return nil, catalog.Errorf(catalog.Unavailable, "cannot read the rows: %w", ctx.Err())
	case p.failure != nil:
		return nil, catalog.Errorf(catalog.KindOf(p.failure), "cannot read the rows: %w", p.failure)
	case outcome != nil:
		return nil, catalog.Errorf(catalog.Internal, "cannot read the rows: %s", outcome.Error)
	}
	return nil, catalog.Errorf(catalog.Internal, "cannot read the rows: the reader crashed, probably on the damaged file %s", p.lastRead)
}

// Parent serves the calls of one child.
type Parent struct {
	ctx     context.Context
	storage *files.Store
	job     Job

	mu       sync.Mutex
	open     map[string]files.File
	lastRead string
	failure  error // of the store, whose kind would be lost on the way through the child
	outcome  *Outcome
}

func (p *Parent) runChild() error {
	program := "/proc/self/exe" // still this release after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		var err error
		if program, err = os.Executable(); err != nil {
			return err
		}
	}
	child := exec.CommandContext(p.ctx, program)
	child.Env = []string{childVariable + "=1"}
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	server := rpc.NewServer()
	if err := errors.Join(inErr, outErr, server.Register(p)); err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	server.ServeConn(pipes{out, in})
	_ = child.Wait() // a child that failed has left no outcome
	for _, file := range p.open {
		_ = file.Close()
	}
	return nil
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// Job gives the child its job.
func (p *Parent) Job(_ bool, job *Job) error {
	*job = p.job
	return nil
}

// Finish takes the child's outcome.
func (p *Parent) Finish(outcome Outcome, _ *bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outcome = &outcome
	return nil
}

// Size gives the size of a file.
func (p *Parent) Size(location string, size *int64) error {
	return p.withFile(location, func(file files.File) error {
		info, err := file.Stat()
		if err == nil {
			*size = info.Size()
		}
		return err
	})
}

// Read gives the start of a range, or nothing at the end of the file.
func (p *Parent) Read(r Range, data *[]byte) error {
	return p.withFile(r.Location, func(file files.File) error {
		buf := make([]byte, max(0, min(r.Length, maxReadBytes)))
		n, err := file.ReadAt(buf, r.Offset)
		if *data = buf[:n]; errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}

func (p *Parent) withFile(location string, use func(files.File) error) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.open[location]
	if p.lastRead = location; file == nil {
		file, err = p.storage.OpenFile(p.ctx, location)
	}
	if err == nil {
		p.open[location], err = file, use(file)
	}
	if p.failure == nil {
		p.failure = err
	}
	return err
}
