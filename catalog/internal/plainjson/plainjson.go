// Package plainjson reads, without reflection, JSON whose exact spelling its caller knows, having written it. It
// gives up on anything else, such as an escape or a space, which the caller then leaves to encoding/json.
package plainjson

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Scanner reads a text from its start. The strings that it returns share the text's memory.
type Scanner struct {
	rest      string
	hasFailed bool
}

// Scan starts on a text.
func Scan(text string) Scanner { return Scanner{rest: text, hasFailed: !utf8.ValidString(text)} }

// IsDone reports whether all has been read, and was as expected. If not, no result counts.
func (s *Scanner) IsDone() bool { return !s.hasFailed && s.rest == "" }

// Skip passes a literal if it comes next.
func (s *Scanner) Skip(literal string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, literal)
	return found
}

// Expect passes a literal that must come next, and returns s.
func (s *Scanner) Expect(literal string) *Scanner {
	s.hasFailed = !s.Skip(literal) || s.hasFailed
	return s
}

// Text reads a string.
func (s *Scanner) Text() string {
	s.Expect(`"`)
	end := 0
	for end < len(s.rest) && s.rest[end] != '"' && s.rest[end] != '\\' && s.rest[end] >= ' ' {
		end++
	}
	text := s.rest[:end]
	s.rest = s.rest[end:]
	s.Expect(`"`)
	return text
}

// Positive reads a number above zero.
func (s *Scanner) Positive() int32 {
	digits := s.rest[:len(s.rest)-len(strings.TrimLeft(s.rest, "0123456789"))]
	number, err := strconv.ParseInt(digits, 10, 32)
	s.rest, s.hasFailed = s.rest[len(digits):], s.hasFailed || err != nil || digits[0] == '0'
	return int32(number)
}

// Texts reads an array of one or more strings.
func (s *Scanner) Texts() []string {
	texts := append(make([]string, 0, 2), s.Expect("[").Text())
	for s.Skip(",") {
		texts = append(texts, s.Text())
	}
	s.Expect("]")
	return texts[:len(texts):len(texts)]
}

// Pairs reads an object of one or more strings.
func (s *Scanner) Pairs() map[string]string {
	pairs := map[string]string{}
	for s.Expect("{"); len(pairs) == 0 || s.Skip(","); {
		key := s.Text()
		pairs[key] = s.Expect(":").Text()
	}
	s.Expect("}")
	return pairs
}
