package childprocess

import (
	"fmt"
	"io"
	"os"
)

// Scratch is a temporary file that has no name, so that even a crash leaves nothing behind.
type Scratch struct {
	host *Host
	file *os.File
	size int64
}

// NewScratch returns an empty file, which lasts until its Close or the end of the job.
func (h *Host) NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "tarn-")
	if err != nil {
		return nil, fmt.Errorf("the server needs a temporary folder that it may write (TMPDIR): %w", err)
	}
	scratch := &Scratch{host: h, file: file}
	h.scratches.Store(scratch, nil)
	return scratch, os.Remove(file.Name())
}

func (h *Host) closeScratches() {
	for scratch := range h.scratches.Range {
		scratch.(*Scratch).Close()
	}
}

// Write appends to the file.
func (s *Scratch) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	s.size += int64(n)
	return n, err
}

// Written returns a reader of what the file holds now.
func (s *Scratch) Written() *io.SectionReader { return io.NewSectionReader(s, 0, s.size) }

// ReadAt also shows the parent that the job is not stuck, and fails if the parent has given it up.
func (s *Scratch) ReadAt(buf []byte, offset int64) (int, error) {
	if _, err := s.host.ask(Request{Action: goOn}); err != nil {
		return 0, err
	}
	return s.file.ReadAt(buf, offset)
}

// Close frees the file's space.
func (s *Scratch) Close() {
	s.host.scratches.Delete(s)
	_ = s.file.Close() // nobody wants its bytes any more
}
