package rows

import (
	"bufio"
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

	mu      sync.Mutex
	file    *os.File
	size    int64
	extents map[int][]extent
}

type lane struct {
	streams [][]byte
	bytes   int
}

type extent struct {
	offset int64
	length int
}

func newSpool(lanes int) *spool {
	return &spool{lanes: make([]lane, lanes), extents: map[int][]extent{}}
}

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
	if err := s.spill(l); err != nil {
		return errSpool(err)
	}
	return nil
}

func errSpool(cause error) error {
	return catalog.Errorf(catalog.Unavailable,
		"the server cannot keep rows in its temporary folder %s, which may be full: %w", os.TempDir(), cause)
}

func (s *spool) spill(l *lane) (err error) {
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
	for i, data := range l.streams {
		if len(data) > 0 {
			s.extents[i] = append(s.extents[i], extent{s.size, len(data)})
			s.size += int64(len(data))
			_, _ = out.Write(data) // Flush reports it
		}
		l.streams[i] = data[:0]
		if cap(data) > 4*laneBytes/len(l.streams) { // or each stream would keep the most that it ever had
			l.streams[i] = nil
		}
	}
	l.bytes = 0
	return out.Flush()
}

// each gives use the pieces of a stream, which last until it returns. Those of one lane come in order.
func (s *spool) each(stream int, use func([]byte) error) error {
	var piece []byte
	for _, e := range s.extents[stream] {
		piece = slices.Grow(piece[:0], e.length)[:e.length]
		if _, err := s.file.ReadAt(piece, e.offset); err != nil {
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
	for _, e := range s.extents[stream] {
		size += e.length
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

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	s.file, s.lanes, s.extents = nil, nil, nil
}
