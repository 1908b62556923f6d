package childprocess

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"slices"
	"sync"

	"github.com/tarn-catalog/tarn/catalog"
)

// Serve returns at once, unless this process is a child of that name. Then it does its parent's jobs,
// several at a time, and exits when the parent has gone. Call it from an init function.
func Serve[In, Out any](name string, do func(*Host, In) (Out, error)) {
	if os.Getenv(childVariable) != name {
		return
	}
	widen(os.Stdin)
	widen(os.Stdout)
	parent := rpc.NewClientWithCodec(newCodec(os.Stdin, os.Stdout))
	for {
		var next Job
		if err := parent.Call("Parent.Next", true, &next); err != nil {
			os.Exit(0)
		}
		go func() {
			host := &Host{parent: parent, job: next.ID}
			last := Request{Action: finish}
			defer func() {
				// A panic that can be caught need not end the other jobs.
				if cause := recover(); cause != nil {
					last = Request{Action: crash, Error: fmt.Sprint(cause)}
				}
				host.closeScratches()
				_, _ = host.ask(last) // nobody waits for the job any more
			}()
			output, err := attempt(host, next.Input, do)
			last.data = output
			if err != nil {
				last.Error, last.Kind = err.Error(), catalog.KindOf(err)
			}
		}()
	}
}

func attempt[In, Out any](host *Host, input []byte, do func(*Host, In) (Out, error)) (output []byte, err error) {
	var in In
	if err := decode(input, &in); err != nil {
		return nil, err
	}
	out, err := do(host, in)
	if err != nil {
		return nil, err
	}
	return encode(out)
}

// Host is all that a job has of the world: the files that its parent may read, scratch files, and a way to send output.
type Host struct {
	parent *rpc.Client
	job    int
	// scratches has the open ones as its keys.
	scratches sync.Map
}

func (h *Host) ask(request Request) (reply Reply, err error) {
	request.Job = h.job
	err = h.parent.Call("Parent.Ask", &request, &reply)
	return reply, err
}

// Write adds to the piece of output that Emit will complete.
func (h *Host) Write(data []byte) (n int, err error) {
	for part := range slices.Chunk(data, maxMessageBytes) {
		if _, err := h.ask(Request{Action: write, data: part}); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

// Emit hands over what was written since the last call, and waits until the parent has dealt with it.
func (h *Host) Emit() error {
	_, err := h.ask(Request{Action: emit})
	return err
}

// Open opens a file until Close, or until the job ends.
func (h *Host) Open(location string) (*io.SectionReader, error) {
	reply, err := h.ask(Request{Action: stat, Location: location})
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(remoteBytes{h, location}, 0, reply.Size), nil
}

// Close lets the parent close a file, once all who have opened it have done so.
func (h *Host) Close(location string) {
	_, _ = h.ask(Request{Action: release, Location: location}) // a job that is over has no open files
}

type remoteBytes struct {
	host     *Host
	location string
}

func (r remoteBytes) ReadAt(buf []byte, offset int64) (n int, err error) {
	for n < len(buf) {
		rest := Request{Action: read, Location: r.location, Offset: offset + int64(n), Length: len(buf) - n}
		rest.Job = r.host.job
		reply := Reply{data: buf[n:n:len(buf)]} // so that the bytes arrive in place
		if err := r.host.parent.Call("Parent.Ask", &rest, &reply); err != nil {
			return n, err
		}
		if len(reply.data) == 0 {
			return n, io.EOF
		}
		n += len(reply.data)
	}
	return n, nil
}

const (
	childVariable   = "TARN_INTERNAL_READER"
	maxMessageBytes = 4 << 20
)

type action int

const (
	stat action = iota
	read
	release
	goOn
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
	Error    string
	Kind     catalog.ErrorKind
	data     []byte
}

// Reply holds the size of a file, or the start of a range, which is empty at the end of the file.
type Reply struct {
	Size int64
	data []byte
	// buffer, unless nil, is one of readBuffers, and holds the data.
	buffer *[maxMessageBytes]byte
}

func encode(value any) ([]byte, error) {
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(value)
	return buf.Bytes(), err
}

func decode(data []byte, into any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(into) }
