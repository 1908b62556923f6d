package partition

import (
	"errors"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
)

// reading is one meaning of a pattern. All that it matches starts with prefix.
type reading struct {
	matches func(string) bool
	prefix  string
}

// like returns what a LIKE pattern can mean. Nothing tells who sent it, and a partition left out is
// rows lost, so a value passes under any reading:
//   - Spark's: raw text, with .* or % on one side or both
//   - Hive 2 and 3's: a regular expression
//   - Hive 4's: SQL's % and _, unless the pattern plainly has the form of a regular expression
func (c *compiler) like(pattern string) ([]reading, error) {
	dotted, dottedText := affixed(pattern, ".*")
	percent, percentText := affixed(pattern, "%")
	readings := slices.Concat(dotted, percent)
	// Plain text means the same under every reading, so thousands of prefixes compile nothing.
	if dotted != nil && percent == nil && regexp.QuoteMeta(dottedText) == dottedText ||
		percent != nil && regexp.QuoteMeta(percentText) == percentText && !strings.ContainsAny(percentText, "%_") {
		return readings, nil
	}
	expression, err := c.compile(pattern)
	malformed, isMalformed := errors.AsType[*resyntax.Error](err)
	switch {
	case err == nil:
		readings = append(readings, expression)
	case !isMalformed, readings == nil && malformed.Code == resyntax.ErrInvalidPerlOp:
		return nil, err
	}
	if dotted != nil && percent == nil {
		return readings, nil
	}
	sql, err := c.compile(sqlToRegexp(pattern))
	return append(readings, sql), err
}

// affixed returns Spark's reading, if the pattern has its form, and the text next to the wildcards.
func affixed(pattern, wildcard string) ([]reading, string) {
	text, openEnd := strings.CutSuffix(pattern, wildcard)
	text, openStart := strings.CutPrefix(text, wildcard)
	switch {
	case openStart && openEnd:
		return []reading{{matches: func(value string) bool { return strings.Contains(value, text) }}}, text
	case openStart:
		return []reading{{matches: func(value string) bool { return strings.HasSuffix(value, text) }}}, text
	case openEnd:
		return []reading{{matches: func(value string) bool { return strings.HasPrefix(value, text) }, prefix: text}}, text
	}
	return nil, text
}

func sqlToRegexp(pattern string) string {
	var expression strings.Builder
	escaped := false
	for i, r := range pattern {
		switch {
		case !escaped && r == '\\' && i+1 < len(pattern):
			escaped = true
			continue
		case !escaped && r == '%':
			expression.WriteString(".*")
		case !escaped && r == '_':
			expression.WriteString(".")
		default:
			expression.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = false
	}
	return expression.String()
}
