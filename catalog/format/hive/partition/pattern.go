package partition

import (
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
	if text = strings.TrimSpace(text); text == "" {
		text = "*"
	}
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
	if c.steps += steps; c.steps > maxExpressionSteps {
		return fmt.Errorf("the regular expressions together pass the limit of %d steps", maxExpressionSteps)
	}
	return nil
}

// compile reads a regular expression that must match a whole value.
func (c *compiler) compile(expression string) (reading, error) {
	if len(expression) > maxExpressionBytes {
		return reading{}, fmt.Errorf("the regular expression has %d bytes, and the limit is %d", len(expression), maxExpressionBytes)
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
