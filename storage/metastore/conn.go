package metastore

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"reflect"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	// maxDeclared bounds the length of one string, list or map.
	maxDeclared = 16 << 20
	bufferBytes = 8 << 10
)

// Conn is either end of a connection in the unframed, strict binary protocol. It is not safe for
// concurrent use. After an error from reading or writing, it is of no more use.
type Conn struct {
	input *bufio.Reader
	d     decoder
	e     encoder
}

// Header starts a message.
type Header struct {
	Method   string
	Type     thrift.TMessageType
	Sequence int32
}

// NewConn speaks the protocol on a stream. It tells charge of the memory that what it reads takes, as
// that grows, and stops at an error from it.
func NewConn(stream io.ReadWriter, charge func(bytes int) error) *Conn {
	input := bufio.NewReaderSize(chargedReader{stream, charge}, bufferBytes)
	transport := &thrift.StreamTransport{Reader: input}
	protocol := thrift.NewTBinaryProtocolConf(transport, &thrift.TConfiguration{
		MaxMessageSize: maxDeclared, TBinaryStrictRead: new(true),
	})
	// Deadlines are the stream's: under a context that has one, the protocol would retry a timed-out read.
	ctx := context.Background()
	return &Conn{input: input, d: decoder{ctx: ctx, in: protocol, charge: charge}, e: encoder{out: stream}}
}

type chargedReader struct {
	from   io.Reader
	charge func(bytes int) error
}

func (r chargedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if refused := r.charge(n); refused != nil {
		return 0, refused
	}
	return n, err
}

// Await returns once a message has begun to arrive.
func (c *Conn) Await() error {
	_, err := c.input.Peek(1)
	return err
}

// ReadHeader reads the start of a message.
func (c *Conn) ReadHeader() (h Header, err error) {
	h.Method, h.Type, h.Sequence, err = c.d.in.ReadMessageBegin(c.d.ctx)
	return h, err
}

// ReadArguments reads the rest of a call.
func (c *Conn) ReadArguments(into Fields) error {
	return c.d.value(reflect.ValueOf(into), thrift.STRUCT)
}

// Reply answers a call with its result, which is nil for a method that has none.
func (c *Conn) Reply(call Header, result any) error { return c.send(call, thrift.REPLY, 0, result) }

// Throw answers a call with an exception. One that the method does not declare goes as an error of
// Thrift's own, with the same message.
func (c *Conn) Throw(call Header, exception *Exception) error {
	if id := exceptionID(call.Method, exception.Type); id > 0 {
		return c.send(call, thrift.REPLY, id, exception)
	}
	code := cmp.Or(applicationCodes[exception.Type], thrift.INTERNAL_ERROR)
	return c.send(call, thrift.EXCEPTION, 1, exception.Message, code)
}

// send writes a message whose fields have the ids from firstID on.
func (c *Conn) send(call Header, kind thrift.TMessageType, firstID int16, fields ...any) error {
	c.e.number(thrift.VERSION_1 | uint32(kind))
	c.e.text(call.Method)
	c.e.number(uint32(call.Sequence))
	c.e.members(fields, firstID)
	c.e.flush()
	if cap(c.e.buffer) > bufferBytes { // an idle connection holds little
		c.e.buffer = nil
	}
	return c.e.err
}
