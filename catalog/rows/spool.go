package rows

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
)

const (
	// laneBytes is how much one writer of a spool keeps in memory.
	laneBytes  = 8 << 20
	maxBuckets = 4096
)

// spool holds numbered streams of bytes, in memory while they are small and then in a temporary file. That file has
// no name, so nothing is left of it when the process dies. Each goroutine writes through a lane of its own, and all
// may read once none writes.
type spool struct {
	lanes []lane

	mu     sync.Mutex
	file   *os.File
	size   int64
	spills []spill
}

type lane struct {
	streams [][]byte
	bytes   int
}

// spill is what one lane held, in the file. Each stream lies between two neighbours of bounds, from offset on.
type spill struct {
	offset int64
	bounds []uint32
}

func (s spill) extentOf(stream int) (offset int64, length int) {
	if stream+1 >= len(s.bounds) {
		return 0, 0
	}
	return s.offset + int64(s.bounds[stream]), int(s.bounds[stream+1] - s.bounds[stream])
}

func newSpool(lanes int) *spool { return &spool{lanes: make([]lane, lanes)} }

// bucketsFor returns how many streams keep an amount, if it is spread evenly, to a share in each.
func bucketsFor(amount, share int64) int { return int(min(amount/share+1, maxBuckets)) }

// add appends to a stream. What one call adds is read back in one piece.
func (s *spool) add(laneIndex, stream int, data []byte) error {
	l := &s.lanes[laneIndex]
	if stream >= len(l.streams) {
		l.streams = append(l.streams, make([][]byte, stream+1-len(l.streams))...)
	}
	l.streams[stream] = append(l.streams[stream], data...)
	l.bytes += len(data)
	if l.bytes < laneBytes {
		return nil
	}
	if err := s.empty(l); err != nil {
		return errSpool(err)
	}
	return nil
}

func errSpool(cause error) error {
	return catalog.Errorf(catalog.Unavailable,
		"the server cannot keep rows in its temporary folder %s, which may be full: %w", os.TempDir(), cause)
}

func (s *spool) empty(l *lane) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, err = os.CreateTemp("", "tarn-rows-")
		if err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(s.file, 256<<10)
	bounds := make([]uint32, len(l.streams)+1)
	for i, data := range l.streams {
		bounds[i+1] = bounds[i] + uint32(len(data))
		_, _ = out.Write(data) // Flush reports it
		l.streams[i] = data[:0]
		if cap(data) > 4*laneBytes/len(l.streams) { // or each stream would keep the most that it ever had
			l.streams[i] = nil
		}
	}
	s.spills = append(s.spills, spill{s.size, bounds})
	s.size += int64(l.bytes)
	l.bytes = 0
	return out.Flush()
}

// each gives use the pieces of a stream, which last until it returns. Those of one lane come in order.
func (s *spool) each(stream int, use func([]byte) error) error {
	var piece []byte
	for _, spilled := range s.spills {
		offset, length := spilled.extentOf(stream)
		if length == 0 {
			continue
		}
		piece = slices.Grow(piece[:0], length)[:length]
		if _, err := s.file.ReadAt(piece, offset); err != nil {
			return errSpool(err)
		}
		if err := use(piece); err != nil {
			return err
		}
	}
	for _, l := range s.lanes {
		if stream < len(l.streams) {
			if err := use(l.streams[stream]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spool) read(stream int) ([]byte, error) {
	size := 0
	for _, spilled := range s.spills {
		_, length := spilled.extentOf(stream)
		size += length
	}
	for _, l := range s.lanes {
		if stream < len(l.streams) {
			size += len(l.streams[stream])
		}
	}
	data := make([]byte, 0, size)
	err := s.each(stream, func(piece []byte) error {
		data = append(data, piece...)
		return nil
	})
	return data, err
}

// open is read for a stream that need not fit in memory.
func (s *spool) open(stream int) *io.SectionReader {
	var whole joined
	for _, spilled := range s.spills {
		offset, length := spilled.extentOf(stream)
		whole.add(io.NewSectionReader(s.file, offset, int64(length)), length)
	}
	for _, l := range s.lanes {
		if stream < len(l.streams) {
			whole.add(bytes.NewReader(l.streams[stream]), len(l.streams[stream]))
		}
	}
	return io.NewSectionReader(&whole, 0, whole.size)
}

// joined reads some pieces as one.
type joined struct {
	pieces []io.ReaderAt
	starts []int64
	size   int64
}

func (j *joined) add(piece io.ReaderAt, length int) {
	if length > 0 {
		j.pieces, j.starts = append(j.pieces, piece), append(j.starts, j.size)
		j.size += int64(length)
	}
}

func (j *joined) ReadAt(into []byte, offset int64) (n int, _ error) {
	after, _ := slices.BinarySearch(j.starts, offset+1)
	for i := after - 1; n < len(into); i++ {
		if i < 0 || i == len(j.pieces) {
			return n, io.EOF
		}
		count, err := j.pieces[i].ReadAt(into[n:], offset+int64(n)-j.starts[i])
		n += count
		if err != nil && !errors.Is(err, io.EOF) {
			return n, errSpool(err)
		}
	}
	return n, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	s.file, s.lanes, s.spills = nil, nil, nil
}
