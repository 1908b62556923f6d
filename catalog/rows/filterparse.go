package rows

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/rows/datatype"
)

const (
	maxFilterBytes = 64 << 10
	maxFilterDepth = 100
)

// ParseFilter reads the syntax of PyIceberg's row filters, of at most 64 KiB and 100 levels of parentheses and "not".
// It returns nil for blank text.
func ParseFilter(text string, fields []*datatype.Field) (*Filter, error) {
	if len(text) > maxFilterBytes {
		return nil, catalog.Invalidf("the filter has %d bytes, and the limit is %d KiB", len(text), maxFilterBytes>>10)
	}
	if !utf8.ValidString(text) {
		return nil, catalog.Invalidf("the filter is not valid UTF-8")
	}
	tokens, err := filterTokens(text)
	if err != nil || tokens[0].kind == endOfFilter {
		return nil, err
	}
	p := &filterParser{tokens: tokens, fields: fields}
	filter, err := p.disjunction()
	if err != nil {
		return nil, err
	}
	wanted := `"and", "or" or the end`
	if p.accept(";") {
		wanted = "nothing after the semicolon"
	}
	if p.peek().kind != endOfFilter {
		return nil, p.peek().unexpected(wanted)
	}
	return &filter, nil
}

type filterParser struct {
	// tokens are those still to be read.
	tokens []filterToken
	fields []*datatype.Field
	depth  int
}

func (p *filterParser) peek() filterToken { return p.tokens[0] }

func (p *filterParser) next() filterToken {
	token := p.peek()
	if token.kind != endOfFilter {
		p.tokens = p.tokens[1:]
	}
	return token
}

func (p *filterParser) accept(text string) bool {
	isNext := p.peek().is(text)
	if isNext {
		p.next()
	}
	return isNext
}

func (p *filterParser) expect(text string) error {
	if !p.accept(text) {
		return p.peek().unexpected(`"` + text + `"`)
	}
	return nil
}

func (p *filterParser) disjunction() (Filter, error) { return p.join("or", filterOr, p.conjunction) }

func (p *filterParser) conjunction() (Filter, error) { return p.join("and", filterAnd, p.operand) }

func (p *filterParser) join(keyword string, operator filterOperator, read func() (Filter, error)) (Filter, error) {
	joined := Filter{Operator: operator}
	for more := true; more; more = p.accept(keyword) {
		operand, err := read()
		if err != nil {
			return Filter{}, err
		}
		joined.Operands = append(joined.Operands, operand)
	}
	if len(joined.Operands) == 1 {
		return joined.Operands[0], nil
	}
	return joined, nil
}

func (p *filterParser) operand() (Filter, error) {
	if p.depth > maxFilterDepth {
		return Filter{}, p.peek().errorf(`parentheses and "not" are nested more than %d deep`, maxFilterDepth)
	}
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.accept("not"):
		inner, err := p.operand()
		inner.negate()
		return inner, err
	case p.accept("("):
		inner, err := p.disjunction()
		if err != nil {
			return Filter{}, err
		}
		return inner, p.expect(")")
	case p.peek().isLiteral():
		return p.literalFirst()
	}
	return p.columnFirst()
}

// column returns a test that has no operator yet.
func (p *filterParser) column() (Filter, error) {
	first := p.peek()
	var names []string
	for more := true; more; more = p.accept(".") {
		if !p.peek().isName() {
			return Filter{}, p.peek().unexpected("a column")
		}
		names = append(names, p.next().text)
	}
	path := strings.Join(names, ".")
	found, err := findByNames(p.fields, names)
	if err != nil && first.kind == quotedNameToken && len(names) == 1 {
		return Filter{}, first.errorf("%v: if that is a string, write it in single quotes", err)
	}
	if err != nil {
		return Filter{}, first.errorf("%v", err)
	}
	top, primitive := PathTo(p.fields, found.ID)
	if top == nil {
		return Filter{}, first.errorf("the column %s is not a primitive outside lists and maps", path)
	}
	if _, isKnown := parquetTypeOf(primitive); !isKnown {
		return Filter{}, first.errorf("the column %s is of type %s, which a filter cannot read", path, primitive)
	}
	return Filter{FieldID: found.ID, Column: path, Primitive: primitive}, nil
}

// findByNames tells the field b of a struct a from a column named "a.b", where a table has both.
func findByNames(fields []*datatype.Field, names []string) (found *datatype.Field, _ error) {
	level := fields
	for _, name := range names {
		i := slices.IndexFunc(level, func(field *datatype.Field) bool { return field.Name == name })
		if i < 0 {
			return FindColumn(fields, strings.Join(names, "."))
		}
		found, level = level[i], level[i].Type.Fields
	}
	return found, nil
}
