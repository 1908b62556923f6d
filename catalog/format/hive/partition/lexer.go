package partition

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type tokenClass int

const (
	endToken    tokenClass = iota
	symbolToken            // an operator, a parenthesis or a comma
	wordToken              // a keyword or a name, which only its place tells apart
	nameToken              // in backquotes
	stringToken
	numberToken
	timeToken // a date or a timestamp
	booleanToken
)

type token struct {
	class tokenClass
	text  string // without its quotes
	at    int
}

func (t token) is(text string) bool {
	return (t.class == symbolToken || t.class == wordToken) && strings.EqualFold(t.text, text)
}

func (t token) String() string {
	if t.class == endToken {
		return "the end"
	}
	return fmt.Sprintf("%.60q", t.text)
}

// lexer reads a filter on demand. After its first failure it gives only endToken.
type lexer struct {
	text string
	// Under Hive's quoting a backslash keeps a quote from closing a string, and stays in the value.
	// Spark escapes nothing, so its strings can end in a backslash.
	hiveQuoting bool
	at          int
	failure     *failure
}

type failure struct {
	at    int
	cause string
}

func failAt(at int, format string, args ...any) *failure {
	return &failure{at, fmt.Sprintf(format, args...)}
}

func (f *failure) in(filter string) error {
	return invalid("invalid filter at character %d: %s", utf8.RuneCountInString(filter[:f.at])+1, f.cause)
}

func (l *lexer) fail(at int, format string, args ...any) {
	if l.failure == nil {
		l.failure = failAt(at, format, args...)
	}
}

const (
	spaces   = " \t\r\n"
	wordEnds = spaces + "()=<>!,'\"`\\"
)

var (
	symbols  = []string{"(", ")", ",", "==", "=", "!=", "<=>", "<>", "<=", "<", ">=", ">"}
	bareTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?`)
)

// rest skips white space, and returns what is left.
func (l *lexer) rest() string {
	rest := strings.TrimLeft(l.text[l.at:], spaces)
	l.at = len(l.text) - len(rest)
	return rest
}

func (l *lexer) take(class tokenClass, text string, length int) token {
	l.at += length
	return token{class, text, l.at - length}
}

func (l *lexer) next() token {
	rest := l.rest()
	switch {
	case rest == "" || l.failure != nil:
		return l.take(endToken, "", 0)
	case strings.IndexByte("'\"`", rest[0]) >= 0:
		return l.quoted(rest)
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return l.take(symbolToken, symbol, len(symbol))
		}
	}
	word, class := rest, wordToken
	if end := strings.IndexAny(rest, wordEnds); end >= 0 {
		word = rest[:end]
	}
	switch {
	case word == "":
		l.fail(l.at, "unexpected %c", rest[0])
		class = endToken
	case strings.EqualFold(word, "true") || strings.EqualFold(word, "false"):
		class = booleanToken
	case numberForm.MatchString(word):
		class = numberToken
	default:
		if moment := bareTime.FindString(rest); len(moment) >= len(word) {
			word, class = moment, timeToken
		}
	}
	return l.take(class, word, len(word))
}

func (l *lexer) quoted(rest string) token {
	quote := rest[0]
	for i := 1; i < len(rest); i++ {
		switch {
		case quote == '`' && strings.HasPrefix(rest[i:], "``"), quote != '`' && l.hiveQuoting && rest[i] == '\\':
			i++
		case rest[i] == quote && quote == '`':
			return l.take(nameToken, strings.ReplaceAll(rest[1:i], "``", "`"), i+1)
		case rest[i] == quote:
			return l.take(stringToken, rest[1:i], i+1)
		}
	}
	l.fail(l.at, "the quote %c is never closed", quote)
	return l.take(endToken, "", 0)
}

// Spark puts text that holds a " in single quotes. To make a pattern of it, it replaces the quote on
// each side that gets a wildcard with ", so that a"b gives 'a"b.*", ".*a"b' and ".*a"b.*".
const sparkConditionEnd = `\)*(?:$| and | or )`

var (
	wellQuoted     = regexp.MustCompile(`^"[^"]*"[\s)]*(?:$|(?i:and|or)\b)`)
	sparkMisquoted = regexp.MustCompile(`^(?:` +
		`'([^'"]*"[^']*?(?:\.\*|%))"|` +
		`"((?:\.\*|%)[^'"]*"[^']*?(?:\.\*|%))"|` +
		`"((?:\.\*|%)[^'"]*"[^']*)'` +
		`)` + sparkConditionEnd)
)

// pattern reads the operand of LIKE.
func (l *lexer) pattern() token {
	if rest := l.rest(); !l.hiveQuoting && l.failure == nil && !wellQuoted.MatchString(rest) {
		if match := sparkMisquoted.FindStringSubmatch(rest); match != nil {
			text := match[1] + match[2] + match[3]
			return l.take(stringToken, text, len(text)+2)
		}
	}
	return l.next()
}

// accept takes the next tokens if they are these keywords and symbols, and otherwise takes nothing.
func (l *lexer) accept(texts ...string) bool {
	ahead := *l
	for _, text := range texts {
		if !ahead.next().is(text) {
			return false
		}
	}
	*l = ahead
	return true
}

func (l *lexer) expect(text string) {
	if found := l.next(); !found.is(text) {
		l.fail(found.at, "expected %s, found %s", text, found)
	}
}
