package driver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn-catalog/tarn/storage/metastore"
)

// thriftCall is a request in the binary protocol, and how a good reply to it starts.
type thriftCall struct{ request, start []byte }

func newThriftCall(method string, result thrift.TType, resultStart []byte, arguments ...any) thriftCall {
	header := func(kind thrift.TMessageType) []byte {
		return slices.Concat(number(thrift.VERSION_1|uint32(kind)), text(method), number(1))
	}
	return thriftCall{
		request: slices.Concat(header(thrift.CALL), metastore.Marshal(metastore.Fields(arguments))),
		start:   slices.Concat(header(thrift.REPLY), []byte{byte(result), 0, 0}, resultStart),
	}
}

func number(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
func text(s string) []byte   { return append(number(uint32(len(s))), s...) }

// thriftClient walks each reply to its end without decoding it. Thrift's own Skip copies every
// string, which would cost as much as a fast server spends on the reply.
type thriftClient struct {
	socket
	// reply has what has arrived, of which the first walked bytes are accounted for.
	reply  []byte
	walked int
	err    error
}

func (c *thriftClient) call(call thriftCall) error {
	c.reply, c.walked, c.err = c.reply[:0], 0, nil
	return c.exchange(call.request, func() error {
		c.skip(4)
		c.skip(c.size() + 4)
		c.value(thrift.STRUCT)
		if c.err == nil && !bytes.HasPrefix(c.reply, call.start) {
			return fmt.Errorf("unexpected reply: %.300q", c.reply)
		}
		return c.err
	})
}

func (c *thriftClient) skip(n int) {
	if c.walked += n; c.walked > len(c.reply) {
		c.fill()
	}
}

func (c *thriftClient) fill() {
	if c.err != nil {
		return
	}
	have, missing := len(c.reply), c.walked-len(c.reply)
	if missing > 64<<20 {
		c.err = fmt.Errorf("the reply is not plain Thrift: %.100q", c.reply)
		return
	}
	c.reply = slices.Grow(c.reply, missing+64<<10)
	n, err := io.ReadAtLeast(c.conn, c.reply[have:cap(c.reply)], missing)
	c.reply, c.err = c.reply[:have+n], err
}

// kind and size return zero after an error, which ends every loop.
func (c *thriftClient) kind() thrift.TType {
	if c.skip(1); c.err != nil {
		return thrift.STOP
	}
	return thrift.TType(c.reply[c.walked-1])
}

func (c *thriftClient) size() int {
	if c.skip(4); c.err != nil {
		return 0
	}
	return int(binary.BigEndian.Uint32(c.reply[c.walked-4:]))
}

func (c *thriftClient) value(kind thrift.TType) {
	switch kind {
	case thrift.BOOL, thrift.BYTE:
		c.skip(1)
	case thrift.I16:
		c.skip(2)
	case thrift.I32:
		c.skip(4)
	case thrift.I64, thrift.DOUBLE:
		c.skip(8)
	case thrift.STRING:
		c.skip(c.size())
	case thrift.STRUCT:
		for field := c.kind(); field != thrift.STOP; field = c.kind() {
			c.skip(2)
			c.value(field)
		}
	case thrift.LIST, thrift.SET:
		for element, n := c.kind(), c.size(); n > 0 && c.err == nil; n-- {
			c.value(element)
		}
	case thrift.MAP:
		for key, value, n := c.kind(), c.kind(), c.size(); n > 0 && c.err == nil; n-- {
			c.value(key)
			c.value(value)
		}
	default:
		c.err = fmt.Errorf("the reply has a value of unknown type %d", kind)
	}
}
