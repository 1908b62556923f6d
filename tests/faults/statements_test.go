//go:build faults

package faults

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The moments at which main moves.
const (
	loneMove   event = "a move of main in one statement"
	lockedMove event = "a move of main under its lock"
	moveCommit event = "the COMMIT of a move of main"
)

// conversation follows what one connection tells Postgres. A prepared statement runs by its name alone, so
// searching the bytes for SQL would not do.
type conversation struct {
	unread                           []byte
	hasStarted, inTransaction, moved bool
	statements                       map[string]string
}

func spotMoves() spotter { return (&conversation{statements: map[string]string{}}).read }

func (c *conversation) read(sent []byte) (seen event) {
	for c.unread = append(c.unread, sent...); len(c.unread) >= 5; c.hasStarted = true {
		lengthAt := 0 // the first message has no type
		if c.hasStarted {
			lengthAt = 1
		}
		end := lengthAt + int(binary.BigEndian.Uint32(c.unread[lengthAt:]))
		if end > len(c.unread) {
			break
		}
		if found := c.message(c.unread[0], c.unread[lengthAt+4:end]); found != "" {
			seen = found
		}
		c.unread = c.unread[end:]
	}
	return seen
}

func (c *conversation) message(kind byte, body []byte) event {
	var parse pgproto3.Parse
	var bind pgproto3.Bind
	switch {
	case kind == 'P' && parse.Decode(body) == nil:
		c.statements[parse.Name] = parse.Query
	case kind == 'B' && bind.Decode(body) == nil:
		return c.run(c.statements[bind.PreparedStatement], bind.Parameters)
	case kind == 'Q':
		return c.run(string(body), nil)
	}
	return ""
}

func (c *conversation) run(sql string, parameters [][]byte) event {
	isMain := func(parameter []byte) bool { return bytes.Equal(parameter, []byte("main")) }
	switch sql = strings.ToLower(sql); {
	case strings.HasPrefix(sql, "begin"):
		c.inTransaction, c.moved = true, false
	case strings.HasPrefix(sql, "rollback"):
		c.inTransaction = false
	case strings.HasPrefix(sql, "commit"):
		if c.inTransaction = false; c.moved {
			return moveCommit
		}
	case strings.Contains(sql, "insert into tarn_commits") && slices.ContainsFunc(parameters, isMain):
		if c.moved = true; c.inTransaction {
			return lockedMove
		}
		return loneMove
	}
	return ""
}
