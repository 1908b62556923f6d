package rows

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
)

// A job that compares rows sends its parent pieces: a number, and then bytes. Those of a file that it writes have that
// file's number, and reports of progress have this one.
const progressPiece = math.MaxUint32

const reportInterval = 250 * time.Millisecond

// Progress is told how many bytes of data files a job has worked through, and how many it knows of.
type Progress = func(done, total int64)

func (c *comparer) send(number uint32, data []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.sendLocked(number, data)
}

func (c *comparer) sendLocked(number uint32, data []byte) error {
	if _, err := c.host.Write(binary.LittleEndian.AppendUint32(nil, number)); err != nil {
		return err
	}
	if _, err := c.host.Write(data); err != nil {
		return err
	}
	return c.host.Emit()
}

// report adds to the progress. It fails once the parent has given the job up, and shows it that the job is alive.
func (c *comparer) report(done, further int64) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.done, c.total = c.done+done, c.total+further
	if time.Since(c.reportedAt) < reportInterval {
		return nil
	}
	c.reportedAt = time.Now()
	counts, _ := binary.Append(nil, binary.LittleEndian, []int64{c.done, c.total}) // integers cannot fail
	return c.sendLocked(progressPiece, counts)
}

// Staged holds the files that a job has written, until the caller stores them.
type Staged struct{ spool *spool }

// Open returns the file with a number.
func (s *Staged) Open(number int) *io.SectionReader { return s.spool.open(number) }

// Close frees the files. A nil Staged has none.
func (s *Staged) Close() {
	if s != nil {
		s.spool.close()
	}
}

// largeJobBytes parts the jobs that can take all the memory which one may have from those that cannot.
const largeJobBytes = 32 << 20

// These bound how many jobs run at once. Small ones do not wait behind large ones.
var largeJobs, smallJobs = make(chan struct{}, 2), make(chan struct{}, 8)

// compare runs a job on its Comparison. Staged is nil unless it writes files.
func compare[T any](ctx context.Context, r *Reader, j job, staged *Staged, progress Progress) (result T, err error) {
	var size int64
	for _, file := range j.Comparison.Files {
		if err := file.checkSize(); err != nil {
			return result, err
		}
		size += file.Bytes
	}
	slots := smallJobs
	if size > largeJobBytes {
		slots = largeJobs
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	return run[T](ctx, r, j, func(piece []byte) error {
		number, data := binary.LittleEndian.Uint32(piece), piece[4:]
		if number != progressPiece {
			return staged.spool.add(0, int(number), data)
		}
		if progress != nil {
			progress(int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:])))
		}
		return nil
	})
}

// checkSize refuses a file that could not be read in bounded memory.
func (f *VersionedFile) checkSize() error {
	if f.Rows > math.MaxUint32 {
		return catalog.Errorf(catalog.TooLarge, "%s has %d rows, and Tarn compares %d in one file at most",
			f.Path, f.Rows, int64(math.MaxUint32))
	}
	return nil
}
