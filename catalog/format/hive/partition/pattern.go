package partition

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
)

const (
	maxExpressionBytes = 8 << 10
	maxExpressionSteps = 500_000 // over all the regular expressions of one filter or pattern
	stepsPerExpression = 20      // what even an empty one costs
	stepsPerWideClass  = 5_000
)

// wideClass finds the character classes that can take milliseconds to parse when case is ignored.
var wideClass = regexp.MustCompile(`\\[pP]|-(?:\\x\{|[^[:ascii:]])`)

// Pattern compiles a pattern for the names of databases, tables or functions. It is a list of regular
// expressions between |, in which * stands for any text and case is ignored. A blank one matches all.
func Pattern(text string) (func(name string) bool, error) {
	text = cmp.Or(strings.TrimSpace(text), "*")
	var c compiler
	var alternatives []func(string) bool
	for alternative := range strings.SplitSeq(text, "|") {
		expression, err := c.compile("(?i)" + strings.ReplaceAll(alternative, "*", ".*"))
		if err != nil {
			return nil, invalid("invalid pattern %.100q: %.200v", text, err)
		}
		// A name such as a$b finds itself.
		alternatives = append(alternatives, func(name string) bool {
			return strings.EqualFold(name, alternative) || expression.matches(name)
		})
	}
	return func(name string) bool {
		return slices.ContainsFunc(alternatives, func(matches func(string) bool) bool { return matches(name) })
	}, nil
}

// compiler bounds the cost of one request's regular expressions, which their length alone does not.
type compiler struct{ steps int }

func (c *compiler) spend(steps int) error {
	c.steps += steps
	if c.steps > maxExpressionSteps {
		return fmt.Errorf("the regular expressions together pass the limit of %d steps", maxExpressionSteps)
	}
	return nil
}

// compile reads a regular expression that must match a whole value.
func (c *compiler) compile(expression string) (reading, error) {
	if len(expression) > maxExpressionBytes {
		return reading{}, fmt.Errorf("the regular expression has %d bytes, and the limit is %d",
			len(expression), maxExpressionBytes)
	}
	cost := stepsPerExpression + len(expression)
	if strings.Contains(expression, "(?") {
		cost += stepsPerWideClass * len(wideClass.FindAllString(expression, -1))
	}
	if err := c.spend(cost); err != nil {
		return reading{}, err
	}
	tree, err := resyntax.Parse(expression, resyntax.Perl)
	if err != nil {
		return reading{}, err
	}
	if err := c.spend(steps(tree)); err != nil {
		return reading{}, err
	}
	// Wrapping it in ^( and )$ would go wrong after an open \Q.
	compiled, err := regexp.Compile("(?s)" + expression)
	if err != nil {
		return reading{}, err
	}
	compiled.Longest()
	prefix, _ := compiled.LiteralPrefix()
	return reading{prefix: prefix, matches: func(value string) bool {
		match := compiled.FindStringIndex(value)
		return match != nil && match[0] == 0 && match[1] == len(value)
	}}, nil
}

func steps(tree *resyntax.Regexp) int {
	count := 1 + len(tree.Rune)
	for _, sub := range tree.Sub {
		count += steps(sub)
	}
	if tree.Op == resyntax.OpRepeat {
		count *= max(1, tree.Min, tree.Max)
	}
	return count
}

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
		matches := func(value string) bool { return strings.HasPrefix(value, text) }
		return []reading{{matches: matches, prefix: text}}, text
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
