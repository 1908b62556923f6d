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

type parser struct {
	lexer
	depth, literals int
}

// parse returns nil for a blank filter.
//
//	filter      = conjunction {OR conjunction}
//	conjunction = term {AND term}
//	term        = "(" filter ")" | condition
func parse(text string) (*predicate, error) {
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

func (p *parser) filter() *predicate      { return p.chain(or, p.conjunction) }
func (p *parser) conjunction() *predicate { return p.chain(and, p.term) }

func (p *parser) chain(op operator, operand func() *predicate) *predicate {
	tree := operand()
	for p.accept(string(op)) {
		tree = p.join(op, tree, operand())
	}
	return tree
}

func (p *parser) term() *predicate {
	if p.atWrappedColumn() || !p.accept("(") {
		return p.condition()
	}
	p.depth++
	if p.depth > maxParentheses {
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
func (p *parser) join(op operator, a, b *predicate) *predicate {
	if a == nil {
		return b
	}
	if b.op == op && (a.op != op || len(b.operands) > len(a.operands)) {
		a, b = b, a
	}
	if a.op != op {
		a = &predicate{op: op, operands: []*predicate{a}, height: a.height + 1}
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

// comparisons has each symbol's operator, and the one that says the same with the sides swapped.
var comparisons = map[string]struct{ op, swapped operator }{
	"=": {in, in}, "==": {in, in}, "!=": {notIn, notIn}, "<>": {notIn, notIn},
	"<": {less, greater}, "<=": {atMost, atLeast}, ">": {greater, less}, ">=": {atLeast, atMost},
}

// canName allows for columns with names such as 2024 and true.
func (t token) canName() bool {
	return t.class == wordToken || t.class == nameToken || t.class == numberToken || t.class == booleanToken
}

func (t token) isLiteral() bool { return t.class >= stringToken }

func leaf(op operator, column token, literals ...token) *predicate {
	return &predicate{op: op, name: column, literals: literals}
}

// condition reads one of these, where a column or the first struct may be in parentheses:
//
//	column comparison literal
//	literal comparison column
//	column LIKE string
//	column [NOT] BETWEEN literal AND literal
//	column [NOT] IN (literal, …)
//	STRUCT(column, …) [NOT] IN ([CONST] STRUCT(literal, …), …)
func (p *parser) condition() *predicate {
	wrapped := p.accept("(")
	if p.accept("STRUCT", "(") {
		return p.structIn(wrapped)
	}
	left := p.operand()
	if wrapped {
		p.expect(")")
	}
	negated := p.accept("NOT")
	found := p.next()
	comparison, compares := comparisons[found.text]
	switch {
	case found.is("IN"):
		p.expect("(")
		return leaf(membership(negated), p.asColumn(left), p.list(p.literal)...)
	case found.is("BETWEEN"):
		return p.between(p.asColumn(left), negated)
	case negated:
		p.fail(found.at, "expected IN or BETWEEN after NOT, found %s", found)
	case found.is("LIKE"):
		return leaf(like, p.asColumn(left), p.asLiteral(p.pattern()))
	case found.class == symbolToken && compares:
		right := p.operand()
		if !left.canName() || left.isLiteral() && !right.isLiteral() {
			return leaf(comparison.swapped, p.asColumn(right), p.asLiteral(left))
		}
		return leaf(comparison.op, left, p.asLiteral(right))
	default:
		p.fail(found.at, "expected a comparison, LIKE, BETWEEN or IN, found %s", found)
	}
	return &predicate{}
}

func membership(negated bool) operator {
	if negated {
		return notIn
	}
	return in
}

func (p *parser) between(column token, negated bool) *predicate {
	low := p.literal()
	p.expect("AND")
	high := p.literal()
	if negated {
		return p.join(or, leaf(less, column, low), leaf(greater, column, high))
	}
	return p.join(and, leaf(atLeast, column, low), leaf(atMost, column, high))
}

func (p *parser) structIn(wrapped bool) *predicate {
	columns := p.list(func() token { return p.asColumn(p.next()) })
	if wrapped {
		p.expect(")")
	}
	negated, amongRows, inRow := p.accept("NOT"), or, and
	if negated {
		amongRows, inRow = and, or
	}
	p.expect("IN")
	p.expect("(")
	var rows *predicate
	for more := true; more; more = p.accept(",") {
		p.accept("CONST")
		p.expect("STRUCT")
		p.expect("(")
		literals := p.list(p.literal)
		if len(literals) != len(columns) {
			p.fail(literals[0].at, "the number of values, %d, is not the number of columns, %d",
				len(literals), len(columns))
			return &predicate{}
		}
		var row *predicate
		for i, column := range columns {
			row = p.join(inRow, row, leaf(membership(negated), column, literals[i]))
		}
		rows = p.join(amongRows, rows, row)
	}
	p.expect(")")
	return rows
}

// list reads one item or more, and the parenthesis that closes them.
func (p *parser) list(item func() token) []token {
	items := []token{item()}
	for p.accept(",") {
		items = append(items, item())
		if len(items) > maxLiterals {
			p.fail(p.at, "a list is longer than the limit of %d", maxLiterals)
		}
	}
	p.expect(")")
	return items
}

// operand reads a column or a literal. DATE and TIMESTAMP are keywords only before a string.
func (p *parser) operand() token {
	first := p.next()
	ahead := p.lexer
	switch {
	case first.is("DATE") || first.is("TIMESTAMP"):
		if second := ahead.next(); second.class == stringToken {
			p.lexer = ahead
			return token{timeToken, second.text, first.at}
		}
	case first.is("-"):
		if second := ahead.next(); second.class == numberToken {
			p.lexer = ahead
			return token{numberToken, "-" + second.text, first.at}
		}
	case !first.canName() && !first.isLiteral():
		p.fail(first.at, "expected a column or a value, found %s", first)
	}
	return first
}

func (p *parser) literal() token { return p.asLiteral(p.operand()) }

func (p *parser) asLiteral(t token) token {
	if !t.isLiteral() {
		p.fail(t.at, "expected a value, such as a number or a quoted string, found %s", t)
	}
	p.literals++
	if p.literals > maxLiterals {
		p.fail(t.at, "it has more values than the limit of %d", maxLiterals)
	}
	return t
}

func (p *parser) asColumn(t token) token {
	if !t.canName() {
		p.fail(t.at, "expected a column, found %s", t)
	}
	return t
}
