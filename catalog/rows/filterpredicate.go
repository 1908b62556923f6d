package rows

import (
	"slices"
	"strings"
)

// filterComparisons has the operator of each symbol, for a column on its left and for one on its right.
var filterComparisons = map[string]struct {
	left, right filterOperator
	isNegated   bool
}{
	"<": {filterLess, filterGreater, false}, "<=": {filterAtMost, filterAtLeast, false},
	">": {filterGreater, filterLess, false}, ">=": {filterAtLeast, filterAtMost, false},
	"=": {filterIn, filterIn, false}, "==": {filterIn, filterIn, false},
	"!=": {filterIn, filterIn, true}, "<>": {filterIn, filterIn, true},
}

func (t filterToken) isComparison() bool {
	_, isKnown := filterComparisons[t.text]
	return isKnown && t.kind == symbolToken
}

// literalFirst reads a comparison such as 1 < a, or a lone true or false.
func (p *filterParser) literalFirst() (Filter, error) {
	literal := p.next()
	switch {
	case p.peek().isComparison():
	case literal.is("true"):
		return Filter{Operator: filterAnd}, nil
	case literal.is("false"):
		return Filter{Operator: filterOr}, nil
	default:
		return Filter{}, p.peek().unexpected("a comparison such as =")
	}
	symbol := filterComparisons[p.next().text]
	test, err := p.column()
	if err != nil {
		return Filter{}, err
	}
	test.IsNegated = symbol.isNegated
	return test.with(symbol.right, literal)
}

func (p *filterParser) columnFirst() (Filter, error) {
	test, err := p.column()
	if err != nil {
		return Filter{}, err
	}
	if p.peek().isComparison() {
		symbol := filterComparisons[p.next().text]
		test.IsNegated = symbol.isNegated
		return test.with(symbol.left, p.next())
	}
	if p.accept("is") {
		return p.is(test)
	}
	isNegated := p.accept("not")
	switch {
	case p.accept("in"):
		test, err = p.in(test)
	case p.accept("like"):
		test, err = p.like(test)
	case p.accept("between"):
		test, err = p.between(test)
	case isNegated:
		err = p.peek().unexpected(`"in", "like" or "between"`)
	case test.Primitive == "boolean":
		test, err = test.with(filterIn, filterToken{kind: wordToken, text: "true"})
	default:
		err = p.peek().unexpected(`a comparison such as =, or "in", "is", "like" or "between"`)
	}
	if isNegated {
		test.negate()
	}
	return test, err
}

func (p *filterParser) is(test Filter) (Filter, error) {
	test.IsNegated = p.accept("not")
	switch token := p.next(); {
	case token.is("null"):
		return test.with(filterIsNull)
	case !token.is("nan"):
		return Filter{}, token.unexpected(`"null" or "nan"`)
	case !isFloat(test.Primitive):
		return Filter{}, token.errorf("the column %s is of type %s, which has no NaN", test.Column, test.Primitive)
	}
	return test.with(filterIsNaN)
}

func (p *filterParser) in(test Filter) (Filter, error) {
	if err := p.expect("("); err != nil {
		return Filter{}, err
	}
	literals := []filterToken{p.next()}
	for p.accept(",") {
		literals = append(literals, p.next())
	}
	test, err := test.with(filterIn, literals...)
	if err != nil {
		return Filter{}, err
	}
	return test, p.expect(")")
}

// like knows one wildcard, a % at the end. As in PyIceberg, \% is a percent sign and _ is an underscore.
func (p *filterParser) like(test Filter) (Filter, error) {
	pattern := p.next()
	if test.Primitive != "string" {
		return Filter{}, pattern.errorf(`"like" needs a string, and %s is of type %s`, test.Column, test.Primitive)
	}
	operator := filterIn
	if strings.HasSuffix(pattern.text, "%") && !strings.HasSuffix(pattern.text, `\%`) {
		operator = filterStartsWith
		pattern.text = strings.TrimSuffix(pattern.text, "%")
	}
	if strings.Count(pattern.text, "%") != strings.Count(pattern.text, `\%`) {
		return Filter{}, pattern.errorf(`"like" takes %% only at the end: write \%% for a percent sign`)
	}
	pattern.text = strings.ReplaceAll(pattern.text, `\%`, "%")
	return test.with(operator, pattern)
}

func (p *filterParser) between(test Filter) (Filter, error) {
	from, err := test.with(filterAtLeast, p.next())
	if err != nil {
		return Filter{}, err
	}
	if err := p.expect("and"); err != nil {
		return Filter{}, err
	}
	to, err := test.with(filterAtMost, p.next())
	return Filter{Operator: filterAnd, Operands: []Filter{from, to}}, err
}

// with returns a copy of a column's test that has an operator and its literals.
func (f *Filter) with(operator filterOperator, literals ...filterToken) (Filter, error) {
	test := *f
	test.Operator = operator
	for _, literal := range literals {
		if err := test.checkLiteral(literal); err != nil {
			return Filter{}, err
		}
		text := literal.text
		if literal.isBoolean() {
			text = strings.ToLower(text)
		}
		if err := test.addValue(text); err != nil {
			return Filter{}, literal.errorf("%v", err)
		}
		test.Literals = append(test.Literals, text)
	}
	test.sortValues()
	return test, nil
}

// checkLiteral lets a string stand for a value of any type, and a number or a boolean only for its own kind.
func (f *Filter) checkLiteral(t filterToken) error {
	switch {
	case t.kind == numberToken && !isNumeric(f.Primitive), t.isBoolean() && f.Primitive != "boolean":
		return t.errorf("%v", f.misfit(t.text))
	case t.isLiteral():
		return nil
	case slices.ContainsFunc([]string{"null", "nan"}, t.is):
		return t.errorf(`nothing equals %s: write "is %[1]s" or "is not %[1]s"`, strings.ToLower(t.text))
	case t.isName():
		return t.errorf("expected a value, and found the name %.80q: write a string in single quotes", t.text)
	}
	return t.unexpected("a value")
}
