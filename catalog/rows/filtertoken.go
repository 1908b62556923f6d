package rows

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/catalog"
)

type filterTokenKind int

const (
	endOfFilter filterTokenKind = iota
	wordToken
	quotedNameToken
	stringToken
	numberToken
	symbolToken
)

type filterToken struct {
	kind filterTokenKind
	// text has no quotes.
	text string
	// place counts characters from 1.
	place int
}

var filterTokenPatterns = []struct {
	kind    filterTokenKind
	pattern *regexp.Regexp
}{
	{wordToken, regexp.MustCompile(`^[\pL_][\pL\pM\pN_$]*`)},
	{quotedNameToken, regexp.MustCompile(`^(?:"[^"]*")+`)},
	{stringToken, regexp.MustCompile(`^(?:'[^']*')+`)},
	{numberToken, regexp.MustCompile(`^` + filterNumber)},
	{symbolToken, regexp.MustCompile(`^(?:<=|>=|<>|!=|==|[<>=(),.;])`)},
}

// filterTokens ends its result with endOfFilter.
func filterTokens(text string) (tokens []filterToken, err error) {
	place := 1
	for {
		rest := strings.TrimLeftFunc(text, isFilterSpace)
		place += utf8.RuneCountInString(text[:len(text)-len(rest)])
		if rest == "" {
			return append(tokens, filterToken{kind: endOfFilter, place: place}), nil
		}
		kind, spelling := firstFilterToken(rest)
		token := filterToken{kind, spelling, place}
		if spelling == "" {
			return nil, token.errorf("%s", whyNoToken(rest))
		}
		if kind == stringToken || kind == quotedNameToken {
			quote := spelling[:1]
			token.text = strings.ReplaceAll(spelling[1:len(spelling)-1], quote+quote, quote)
		}
		tokens = append(tokens, token)
		place += utf8.RuneCountInString(spelling)
		text = rest[len(spelling):]
	}
}

// isFilterSpace includes the invisible characters that come along when text is pasted.
func isFilterSpace(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func firstFilterToken(text string) (_ filterTokenKind, spelling string) {
	for _, candidate := range filterTokenPatterns {
		if spelling := candidate.pattern.FindString(text); spelling != "" {
			return candidate.kind, spelling
		}
	}
	return endOfFilter, ""
}

func whyNoToken(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	switch first {
	case '\'', '"':
		return fmt.Sprintf("the quote %c is never closed", first)
	case '‘', '’', '‚', '“', '”', '„':
		return fmt.Sprintf(`%c is a curly quote: write ' around a string, and " around a column's name`, first)
	case '`':
		return `write " around a column's name, not a backtick`
	case '&', '|', '!':
		return fmt.Sprintf(`%c is no operator: write "and", "or" or "not"`, first)
	}
	return fmt.Sprintf("%q has no meaning here", first)
}

// is matches a keyword or a symbol.
func (t filterToken) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

func (t filterToken) isName() bool { return t.kind == wordToken || t.kind == quotedNameToken }

func (t filterToken) isBoolean() bool { return t.is("true") || t.is("false") }

func (t filterToken) isLiteral() bool {
	return t.kind == stringToken || t.kind == numberToken || t.isBoolean()
}

func (t filterToken) errorf(format string, arguments ...any) error {
	return catalog.Invalidf("in the filter at character %d, %s", t.place, fmt.Sprintf(format, arguments...))
}

func (t filterToken) unexpected(wanted string) error {
	if t.kind == endOfFilter {
		return catalog.Invalidf("the filter ends where it needs %s", wanted)
	}
	return t.errorf("expected %s, and found %.80q", wanted, t.text)
}
