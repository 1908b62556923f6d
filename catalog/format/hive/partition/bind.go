package partition

import "strings"

// binder gives a parsed predicate its tests, by the types of its columns.
type binder struct {
	resolve  func(name token) (target, *failure)
	compiler compiler
}

// target is a column that a filter names, and its place among the cells.
type target struct {
	Column
	index          int
	numbersAreText bool
}

// compile returns nil for a blank filter.
func compile(filter string, resolve func(name token) (target, *failure)) (*predicate, error) {
	root, err := parse(filter)
	if root == nil {
		return nil, err
	}
	if failure := (&binder{resolve: resolve}).bind(root); failure != nil {
		return nil, failure.in(filter)
	}
	return root, nil
}

func (b *binder) bind(p *predicate) *failure {
	if p.op != and && p.op != or {
		return b.bindTest(p)
	}
	p.operands = gatherLists(p)
	for _, operand := range p.operands {
		if failure := b.bind(operand); failure != nil {
			return failure
		}
	}
	return nil
}

// gatherLists makes one IN of a column's = under OR, and one NOT IN of its != under AND, so that a
// chain of thousands costs one lookup for each partition.
func gatherLists(group *predicate) (operands []*predicate) {
	lists := map[string]*predicate{}
	for _, operand := range group.operands {
		if operand.op == membership(group.op == and) {
			if list := lists[operand.name.text]; list != nil {
				list.literals = append(list.literals, operand.literals...)
				continue
			}
			lists[operand.name.text] = operand
		}
		operands = append(operands, operand)
	}
	return operands
}

func (b *binder) bindTest(p *predicate) *failure {
	column, failure := b.resolve(p.name)
	if failure != nil {
		return failure
	}
	p.column = column.index
	k, first := kindOf(column.Type), p.literals[0]
	switch {
	case p.op == like && !k.isText():
		return failAt(p.name.at, "LIKE does not apply to %s, which has the type %s", column.Name, column.Type)
	case k == unorderedKind:
		return failAt(p.name.at, "a comparison does not apply to %s, which has the type %s", column.Name, column.Type)
	}
	values := make([]cell, len(p.literals))
	for i, literal := range p.literals {
		values[i] = k.cell(literal.text)
		namesDefault := (p.op == in || p.op == notIn) && literal.class == stringToken && literal.text == Null
		if !namesDefault && (!values[i].ranked || !column.takes(k, literal)) {
			return failAt(literal.at, "the %s %s does not fit %s, which has the type %s",
				literalNames[literal.class], literal, column.Name, column.Type)
		}
	}
	switch p.op {
	case in, notIn:
		p.testOneOf(k, values)
	case like:
		readings, err := b.compiler.like(first.text)
		if err != nil {
			return failAt(first.at, "in the pattern %s, %v", first, err)
		}
		p.testLike(k, readings)
	default:
		p.testOrder(k, values[0].rank)
	}
	return nil
}

var literalNames = map[tokenClass]string{
	stringToken: "string", numberToken: "number", timeToken: "date or time", booleanToken: "boolean",
}

// takes refuses a literal whose meaning is in doubt, or that would lose a part to the column's type.
func (t target) takes(k kind, literal token) bool {
	switch {
	case k == integerKind:
		return literal.class != timeToken && !strings.Contains(literal.text, ".")
	case k == dateKind || k == timestampKind:
		_, clock, _ := cutDate(strings.TrimSpace(literal.text))
		return literal.class != numberToken && (k == timestampKind || strings.Trim(clock, "0:.") == "")
	case k.isText() && literal.class == timeToken:
		_, _, valid := cutDate(literal.text)
		return valid
	case k.isText():
		return literal.class == stringToken || t.numbersAreText
	default:
		return literal.class != timeToken
	}
}

const parameterField = "hive_filter_field_params__"

var tableFieldTypes = map[string]string{
	"hive_filter_field_owner__":       "string",
	"hive_filter_field_last_access__": "bigint",
	"hive_filter_field_tableName__":   "string",
	"hive_filter_field_tableType__":   "string",
}

// TableFilter reads a filter of get_table_names_by_filter. The result asks field for a table's fields
// by their full names. One that the table lacks fails every test, != included. A blank filter matches all.
func TableFilter(text string) (func(field func(name string) (value string, ok bool)) bool, error) {
	var fields []target
	indexes := map[string]int{}
	root, err := compile(text, func(name token) (target, *failure) {
		if i, seen := indexes[name.text]; seen {
			return fields[i], nil
		}
		field := target{Column: Column{name.text, tableFieldTypes[name.text]}, index: len(fields)}
		if key, found := strings.CutPrefix(name.text, parameterField); found && key != "" {
			field.Type, field.numbersAreText = "string", true
		}
		if field.Type == "" {
			return target{}, failAt(name.at, "%s is not a field of tables: use %sKEY, or hive_filter_field_ "+
				"and then owner__, last_access__, tableName__ or tableType__", name, parameterField)
		}
		fields, indexes[name.text] = append(fields, field), field.index
		return field, nil
	})
	if err != nil {
		return nil, err
	}
	return func(lookUp func(name string) (string, bool)) bool {
		cells := make([]cell, len(fields))
		for i, field := range fields {
			if value, ok := lookUp(field.Name); ok {
				cells[i] = kindOf(field.Type).cell(value)
			}
		}
		return root == nil || root.holds(cells)
	}, nil
}
