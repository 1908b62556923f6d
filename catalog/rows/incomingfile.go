package rows

import (
	"fmt"
	"os"

	"github.com/tarn-catalog/tarn/catalog/rows/childprocess"
)

// outgoingFile sends a file from the child process in parts. An empty part ends it.
type outgoingFile struct{ host *childprocess.Host }

func (o outgoingFile) Write(part []byte) (int, error) {
	if _, err := o.host.Write(part); err != nil || len(part) == 0 {
		return 0, err
	}
	return len(part), o.host.Emit()
}

func (o outgoingFile) end() error { return o.host.Emit() }

// incomingFile gathers those parts in a temporary file without a name, since a data file may not fit in memory.
type incomingFile struct {
	store StoreFile
	file  *os.File
	size  int64
}

func (i *incomingFile) take(part []byte) (err error) {
	if i.file == nil {
		i.file, err = os.CreateTemp("", "tarn-erase-")
		if err != nil {
			return fmt.Errorf("the server needs a temporary folder that it may write (TMPDIR): %w", err)
		}
		if err := os.Remove(i.file.Name()); err != nil {
			return err
		}
	}
	if len(part) == 0 {
		defer i.close()
		return i.store(i.file, i.size)
	}
	i.size += int64(len(part))
	_, err = i.file.Write(part)
	return err
}

func (i *incomingFile) close() {
	if i.file != nil {
		_ = i.file.Close() // nothing reads it again
	}
	i.file, i.size = nil, 0
}
