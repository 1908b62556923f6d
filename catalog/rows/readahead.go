package rows

import (
	"context"
	"encoding/binary"
	"fmt"

	"golang.org/x/sync/semaphore"
)

const (
	// Small files are read side by side, since each costs a few round trips. A large one counts as filesAtOnce/2.
	filesAtOnce    = 8
	largeFileBytes = 8 << 20
	batchesAhead   = 4
)

type useRow = func(row []byte, l lineage) error

// filesAhead reads the live rows of some files while the earlier ones are still being used.
type filesAhead struct {
	files chan *fileAhead
	room  *semaphore.Weighted
	stop  func()
}

type fileAhead struct {
	weight  int64
	batches chan []byte
	// err is set once batches is closed.
	err error
}

func (c *comparer) readAhead(files []int) *filesAhead {
	ctx, cancel := context.WithCancel(context.Background())
	a := &filesAhead{files: make(chan *fileAhead, filesAtOnce), room: semaphore.NewWeighted(filesAtOnce)}
	a.stop = func() {
		cancel()
		for file := range a.files {
			for range file.batches { //nolint:revive // it waits for the reader to end
			}
		}
	}
	go func() {
		defer close(a.files)
		for _, index := range files {
			file := &fileAhead{weight: 1, batches: make(chan []byte, batchesAhead)}
			if c.Files[index].Bytes > largeFileBytes {
				file.weight = filesAtOnce / 2
			}
			if a.room.Acquire(ctx, file.weight) != nil {
				return
			}
			a.files <- file
			go file.read(ctx, c, index)
		}
	}()
	return a
}

func (f *fileAhead) read(ctx context.Context, c *comparer, index int) {
	defer func() {
		if cause := recover(); cause != nil { // it need not end the child's other jobs
			f.err = fmt.Errorf("the reader crashed, probably on the damaged file %s (%v)", c.Files[index].Path, cause)
		}
		close(f.batches)
	}()
	var batch []byte
	send := func() error {
		select {
		case f.batches <- batch:
			batch = nil
			return c.report(0, 0)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	deletes, err := c.deletionsOf(index, InTarget)
	if err == nil {
		isLive := func(in Versions) bool { return in != 0 }
		err = c.scanFile(index, selection{deletes: deletes, wants: isLive}, func(row *storedRow) error {
			batch = appendRow(batch, row.bytes, row.lineage)
			if len(batch) < batchBytes {
				return nil
			}
			err := send()
			batch = make([]byte, 0, batchBytes+batchBytes/8)
			return err
		})
	}
	if err == nil {
		err = send()
	}
	f.err = err
}

// next gives use the rows of the next file. After an error, only stop may be called.
func (a *filesAhead) next(use useRow) error {
	file := <-a.files
	defer a.room.Release(file.weight)
	for batch := range file.batches {
		for len(batch) > 0 {
			row, l, rest := cutRow(batch)
			if err := use(row, l); err != nil {
				return err
			}
			batch = rest
		}
	}
	return file.err
}

// appendRow adds a record and its lineage to a batch, and cutRow takes the first one off.
func appendRow(batch, row []byte, l lineage) []byte {
	batch = binary.AppendVarint(binary.AppendVarint(batch, l.id), l.sequence)
	return append(binary.AppendVarint(batch, int64(len(row))), row...)
}

func cutRow(batch []byte) (row []byte, l lineage, rest []byte) {
	var numbers [3]int64
	for i := range numbers {
		number, width := binary.Varint(batch)
		numbers[i], batch = number, batch[width:]
	}
	return batch[:numbers[2]], lineage{numbers[0], numbers[1]}, batch[numbers[2]:]
}
