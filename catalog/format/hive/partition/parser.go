package partition

import (
	"strings"
	"unicode/utf8"
)

const (
	maxFilterBytes = 4 << 20
	maxLiterals    = 100_000
	maxParentheses = 20_000 // deep, because Spark wraps every OR of a chain
	maxAlternation = 100    // levels of AND inside OR inside AND
)

type operator string

const (
	and     operator = "AND"
	or      operator = "OR"
	in      operator = "IN"     // also =
	notIn   operator = "NOT IN" // also !=
	like    operator = "LIKE"
	less    operator = "<"
	atMost  operator = "<="
	greater operator = ">"
	atLeast operator = ">="
)

// syntax is AND or OR over its operands, or else a test of one column against literals.
type syntax struct {
	op       operator
	operands []*syntax
	height   int
	column   token
	literals []token
}

type parser struct {
	lexer
	depth, literals int
}

// parse returns nil for a blank filter.
//
//	filter      = conjunction {OR conjunction}
//	conjunction = term {AND term}
//	term        = "(" filter ")" | condition
func parse(text string) (*syntax, error) {
	if len(text) > maxFilterBytes {
		return nil, invalid("invalid filter: %d bytes, and the limit is %d", len(text), maxFilterBytes)
	}
	for at, r := range text {
		if _, size := utf8.DecodeRuneInString(text[at:]); r == 0 || r == utf8.RuneError && size == 1 {
			return nil, failAt(at, "it must be UTF-8 text without NUL").in(text)
		}
	}
	if strings.Trim(text, spaces) == "" {
		return nil, nil
	}
	// Spark's quoting goes first: a quote that Hive's would escape makes a syntax error under it.
	var furthest *failure
	for _, hiveQuoting := range []bool{false, true} {
		p := parser{lexer: lexer{text: text, hiveQuoting: hiveQuoting}}
		root := p.filter()
		if found := p.next(); found.class != endToken {
			p.fail(found.at, "expected AND, OR or the end, found %s", found)
		}
		if p.failure == nil {
			return root, nil
		}
		if furthest == nil || p.failure.at > furthest.at {
			furthest = p.failure
		}
	}
	return nil, furthest.in(text)
}

func (p *parser) filter() *syntax {
	tree := p.conjunction()
	for p.accept("OR") {
		tree = p.join(or, tree, p.conjunction())
	}
	return tree
}

func (p *parser) conjunction() *syntax {
	tree := p.term()
	for p.accept("AND") {
		tree = p.join(and, tree, p.term())
	}
	return tree
}

func (p *parser) term() *syntax {
	if p.atWrappedColumn() || !p.accept("(") {
		return p.condition()
	}
	if p.depth++; p.depth > maxParentheses {
		p.fail(p.at-1, "parentheses nest deeper than the limit of %d", maxParentheses)
	}
	tree := p.filter()
	p.depth--
	p.expect(")")
	return tree
}

// atWrappedColumn tells the ( of "(p) IN" and "(struct(a, b)) IN" from one that opens a group.
func (p *parser) atWrappedColumn() bool {
	ahead := p.lexer
	if !ahead.accept("(") {
		return false
	}
	if ahead.accept("STRUCT", "(") {
		for ahead.next(); ahead.accept(","); {
			ahead.next()
		}
		return ahead.accept(")", ")")
	}
	return ahead.next().canName() && ahead.accept(")")
}

// join keeps a chain of one operator flat, however it was nested. A nil side is left out.
func (p *parser) join(op operator, a, b *syntax) *syntax {
	if a == nil {
		return b
	}
	if b.op == op && (a.op != op || len(b.operands) > len(a.operands)) {
		a, b = b, a
	}
	if a.op != op {
		a = &syntax{op: op, operands: []*syntax{a}, height: a.height + 1}
	}
	if b.op == op {
		a.operands, a.height = append(a.operands, b.operands...), max(a.height, b.height)
	} else {
		a.operands, a.height = append(a.operands, b), max(a.height, b.height+1)
	}
	if a.height > maxAlternation {
		p.fail(p.at, "AND and OR nest in each other deeper than the limit of %d", maxAlternation)
	}
	return a
}
