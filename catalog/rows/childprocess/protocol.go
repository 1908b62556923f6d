package childprocess

import (
	"bytes"
	"encoding/gob"
	"io"

	"github.com/tarn-catalog/tarn/catalog"
)

const (
	childVariable   = "TARN_INTERNAL_READER"
	maxMessageBytes = 4 << 20
)

type action int

const (
	stat action = iota
	read
	write
	emit
	finish
	crash
)

// Job is work for the child. It and the types below are exported for net/rpc.
type Job struct {
	ID    int
	Input []byte
}

// Request is what a job asks of the parent, or tells it.
type Request struct {
	Job      int
	Action   action
	Location string
	Offset   int64
	Length   int
	Data     []byte
	Error    string
	Kind     catalog.ErrorKind
}

// Reply holds the size of a file, or the start of a range, which is empty at the end of the file.
type Reply struct {
	Size int64
	Data []byte
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

func encode(value any) ([]byte, error) {
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(value)
	return buf.Bytes(), err
}

func decode(data []byte, into any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(into) }
