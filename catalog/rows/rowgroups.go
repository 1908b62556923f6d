package rows

import (
	"bufio"
	"cmp"

	"github.com/apache/arrow-go/v18/parquet/file"
)

// rowGroups is the Parquet file that a writer is filling. The writer decides where a group or a file ends.
type rowGroups struct {
	sink *bufio.Writer
	// file and group are nil until they get their first batch.
	file                   *file.Writer
	group                  file.BufferedRowGroupWriter
	groupBytes, batchBytes int
}

// addBatch has flush write each column's cells to the group. If there is no file yet, begin makes one.
func (g *rowGroups) addBatch(columns int, begin func() (*file.Writer, error), flush func(int) error) (err error) {
	if g.batchBytes == 0 {
		return nil
	}
	if g.file == nil {
		g.file, err = begin()
	}
	if err == nil && g.group == nil {
		g.group, err = g.file.AppendBufferedRowGroupChecked()
	}
	for i := 0; i < columns && err == nil; i++ {
		err = flush(i)
	}
	g.groupBytes, g.batchBytes = g.groupBytes+g.batchBytes, 0
	return err
}

func (g *rowGroups) closeGroup() error {
	err := g.group.Close()
	g.group, g.groupBytes = nil, 0
	return err
}

// closeFile returns the file's writer, which has its footer.
func (g *rowGroups) closeFile() (*file.Writer, error) {
	closed := g.file
	g.file, g.group, g.groupBytes = nil, nil, 0
	return closed, cmp.Or(closed.Close(), g.sink.Flush())
}
