package childprocess

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"io"
	"net/rpc"
	"slices"
	"sync"
)

// codec is net/rpc's for both ends. It sends a message by gob, and then its payload as it is: gob would copy the
// bytes of files three times, which took a quarter of a merge's time.
type codec struct {
	io.Closer
	in      *bufio.Reader
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
}

// carrier is a message that has a payload.
type carrier interface{ payload() *[]byte }

func (r *Request) payload() *[]byte { return &r.data }
func (r *Reply) payload() *[]byte   { return &r.data }

// readBuffers take what the parent reads for a child, until it is sent.
var readBuffers = sync.Pool{New: func() any { return new([maxMessageBytes]byte) }}

func newCodec(in io.Reader, out io.WriteCloser) *codec {
	c := &codec{Closer: out, in: bufio.NewReader(in), out: bufio.NewWriter(out)}
	c.decoder, c.encoder = gob.NewDecoder(c.in), gob.NewEncoder(c.out)
	return c
}

func (c *codec) WriteRequest(header *rpc.Request, body any) error { return c.write(header, body) }
func (c *codec) ReadRequestHeader(header *rpc.Request) error      { return c.read(header) }
func (c *codec) ReadRequestBody(body any) error                   { return c.read(body) }
func (c *codec) ReadResponseHeader(header *rpc.Response) error    { return c.read(header) }
func (c *codec) ReadResponseBody(body any) error                  { return c.read(body) }

func (c *codec) WriteResponse(header *rpc.Response, body any) error {
	if reply, isReply := body.(*Reply); isReply && reply.buffer != nil {
		defer readBuffers.Put(reply.buffer)
	}
	return c.write(header, body)
}

func (c *codec) write(header, body any) error {
	if err := cmp.Or(c.encoder.Encode(header), c.encoder.Encode(body)); err != nil {
		return err
	}
	if message, hasPayload := body.(carrier); hasPayload {
		data := *message.payload()
		_ = binary.Write(c.out, binary.LittleEndian, uint32(len(data))) // Flush reports it
		_, _ = c.out.Write(data)
	}
	return c.out.Flush()
}

// read puts a payload into the room that the message has for it, if that is enough.
func (c *codec) read(into any) error {
	err := c.decoder.Decode(into)
	message, hasPayload := into.(carrier)
	if err != nil || !hasPayload {
		return err
	}
	var length uint32
	if err := binary.Read(c.in, binary.LittleEndian, &length); err != nil {
		return err
	}
	data := message.payload()
	*data = slices.Grow((*data)[:0], int(length))[:length]
	_, err = io.ReadFull(c.in, *data)
	return err
}
