package partition

import (
	"slices"
	"strings"
)

// cell is one value of a partition, or one field of a table.
type cell struct {
	text, rank      string
	present, ranked bool
}

func (k kind) cell(text string) cell {
	rank, ranked := k.rank(text)
	return cell{text: text, rank: rank, present: true, ranked: ranked}
}

// predicate is AND or OR over its operands, or else a test of one column against literals.
type predicate struct {
	op       operator
	operands []*predicate
	height   int
	name     token
	literals []token

	// The parser leaves these to the binder, which knows the columns.
	column int
	test   func(cell) bool
	span   []Range  // holds the key component of every value that passes the test
	equals []string // the values that the test asks for by name
}

func (p *predicate) holds(cells []cell) bool {
	if p.test != nil {
		return p.test(cells[p.column])
	}
	for _, operand := range p.operands {
		if operand.holds(cells) == (p.op == or) {
			return p.op == or
		}
	}
	return p.op == and
}

func (p *predicate) eachTest(visit func(*predicate)) {
	if p.test != nil {
		visit(p)
	}
	for _, operand := range p.operands {
		operand.eachTest(visit)
	}
}

// testOneOf tests for values that have a rank, and for the default partition. Outside text columns that
// one is NULL: it equals only its own name, and is not unequal to anything.
func (p *predicate) testOneOf(k kind, values []cell) {
	ranks, namesDefault := map[string]bool{}, false
	for _, value := range values {
		if value.ranked {
			ranks[value.rank] = true
			p.span = append(p.span, k.span(value.rank))
		} else {
			namesDefault = true
			p.span = append(p.span, exactly(k.component(Null)))
		}
		p.equals = append(p.equals, value.text)
	}
	if p.op == in {
		p.span = union(p.span)
		p.test = func(c cell) bool { return c.ranked && ranks[c.rank] || namesDefault && c.text == Null }
		return
	}
	p.span, p.equals = everything(), nil
	p.test = func(c cell) bool {
		if c.ranked {
			return !ranks[c.rank]
		}
		return c.present && len(ranks) == 0 && c.text != Null
	}
}

func (p *predicate) testOrder(k kind, rank string) {
	below, inclusive := p.op == less || p.op == atMost, p.op == atMost || p.op == atLeast
	p.span = k.spanBeside(rank, below, inclusive)
	p.test = func(c cell) bool {
		order := strings.Compare(c.rank, rank)
		return c.ranked && (order == 0 && inclusive || order != 0 && order < 0 == below)
	}
}

// testLike tests a char value both with its padding and without.
func (p *predicate) testLike(k kind, readings []reading) {
	for _, r := range readings {
		p.span = append(p.span, startingWith(textTag+r.prefix))
	}
	p.span = union(p.span)
	p.test = func(c cell) bool {
		matches := func(r reading) bool { return r.matches(c.text) || k == charKind && r.matches(c.rank) }
		return c.present && slices.ContainsFunc(readings, matches)
	}
}
