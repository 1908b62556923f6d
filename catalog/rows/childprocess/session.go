package childprocess

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/storage/files"
)

// session is the parent's side of one job. Any error ends the job, so that no kind is lost on a way through the child.
type session struct {
	storage  *files.Store
	output   func([]byte) error
	open     map[string]*openFile
	lastRead string
	written  []byte
	// Reads run beside each other, as a store takes long to answer one.
	reads sync.WaitGroup
	fail  context.CancelCauseFunc
}

type openFile struct {
	files.File
	users int
}

// newSession also returns a context that ends with the error of a read.
func newSession(ctx context.Context, storage *files.Store, output func([]byte) error) (*session, context.Context) {
	ctx, fail := context.WithCancelCause(ctx)
	return &session{storage: storage, output: output, open: map[string]*openFile{}, fail: fail}, ctx
}

func (s *session) answer(ctx context.Context, request Request) (reply Reply, err error) {
	switch request.Action {
	case stat:
		reply.Size, err = s.openFile(ctx, request.Location)
	case release:
		s.release(request.Location)
	case goOn: // that it asks is enough
	case write:
		s.written = append(s.written, request.data...)
	case emit:
		err, s.written = s.output(s.written), nil
	case crash:
		err = catalog.Errorf(catalog.Internal, "the reader crashed%s (%s)", s.suspect(), request.Error)
	case finish:
		if request.Kind != "" {
			err = catalog.Errorf(request.Kind, "%s", request.Error)
		}
	}
	return reply, err
}

func (s *session) openFile(ctx context.Context, location string) (size int64, _ error) {
	s.lastRead = location
	if s.open[location] == nil {
		file, err := s.storage.OpenFile(ctx, location)
		if err != nil {
			return 0, err
		}
		s.open[location] = &openFile{File: file}
	}
	s.open[location].users++
	info, err := s.open[location].Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (s *session) release(location string) {
	file := s.open[location]
	if file == nil {
		return
	}
	file.users--
	if file.users == 0 {
		_ = file.Close() // it was only read
		delete(s.open, location)
	}
}

func (s *session) startRead(c call) {
	s.lastRead = c.Location
	file := s.open[c.Location]
	if file == nil {
		s.fail(catalog.Errorf(catalog.Internal, "the reader asked for %s, which it has closed", c.Location))
		return
	}
	s.reads.Go(func() {
		buffer := readBuffers.Get().(*[maxMessageBytes]byte)
		n, err := file.ReadAt(buffer[:max(0, min(c.Length, maxMessageBytes))], c.Offset)
		if err != nil && !errors.Is(err, io.EOF) {
			s.fail(err)
			return
		}
		c.reply <- Reply{data: buffer[:n], buffer: buffer}
	})
}

func (s *session) suspect() string {
	if s.lastRead == "" {
		return ""
	}
	return ", probably on the damaged file " + s.lastRead
}

func (s *session) close() {
	s.fail(nil)
	s.reads.Wait()
	for _, file := range s.open {
		_ = file.Close() // it was only read
	}
}
