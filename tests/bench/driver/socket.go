package driver

import (
	"bufio"
	"net"
	"time"
)

// socket is a connection that stays open between calls, and is dialed again after a failure.
type socket struct {
	address string
	conn    net.Conn
	input   *bufio.Reader
}

// exchange sends a request and has read take the reply from s.input.
func (s *socket) exchange(request []byte, read func() error) (err error) {
	if s.conn == nil {
		if s.conn, err = net.DialTimeout("tcp", s.address, callTimeout); err != nil {
			return err
		}
		s.input = bufio.NewReaderSize(s.conn, 64<<10)
	}
	_ = s.conn.SetDeadline(time.Now().Add(callTimeout)) // a closed connection fails below
	if _, err = s.conn.Write(request); err == nil {
		err = read()
	}
	if err != nil {
		s.close()
	}
	return err
}

func (s *socket) close() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}
