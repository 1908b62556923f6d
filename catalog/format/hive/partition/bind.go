package partition

import "strings"

// binder turns syntax into a predicate over typed columns.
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
	tree, err := parse(filter)
	if tree == nil {
		return nil, err
	}
	root, failure := (&binder{resolve: resolve}).bind(tree)
	if failure != nil {
		return nil, failure.in(filter)
	}
	return root, nil
}

func (b *binder) bind(tree *syntax) (*predicate, *failure) {
	if tree.op != and && tree.op != or {
		column, failure := b.resolve(tree.column)
		if failure != nil {
			return nil, failure
		}
		p, failure := b.bindTest(tree, column)
		if failure != nil {
			return nil, failure
		}
		p.column = column.index
		return p, nil
	}
	group := &predicate{op: tree.op}
	for _, operand := range gatherLists(tree) {
		p, failure := b.bind(operand)
		if failure != nil {
			return nil, failure
		}
		group.operands = append(group.operands, p)
	}
	return group, nil
}

// gatherLists makes one IN of a column's = under OR, and one NOT IN of its != under AND, so that a
// chain of thousands costs one lookup for each partition.
func gatherLists(group *syntax) (operands []*syntax) {
	lists := map[string]*syntax{}
	for _, operand := range group.operands {
		if operand.op == membership(group.op == and) {
			if list := lists[operand.column.text]; list != nil {
				list.literals = append(list.literals, operand.literals...)
				continue
			}
			lists[operand.column.text] = operand
		}
		operands = append(operands, operand)
	}
	return operands
}

func (b *binder) bindTest(tree *syntax, column target) (*predicate, *failure) {
	k, first := kindOf(column.Type), tree.literals[0]
	if k == unorderedKind || tree.op == like && !k.isText() {
		test := "a comparison"
		if tree.op == like {
			test = string(like)
		}
		return nil, failAt(tree.column.at, "%s does not apply to %s, which has the type %s",
			test, column.Name, column.Type)
	}
	values := make([]cell, len(tree.literals))
	for i, literal := range tree.literals {
		values[i] = k.cell(literal.text)
		namesDefault := (tree.op == in || tree.op == notIn) && literal.class == stringToken && literal.text == Null
		if !namesDefault && (!values[i].ranked || !column.takes(k, literal)) {
			return nil, failAt(literal.at, "the %s %s does not fit %s, which has the type %s",
				literalNames[literal.class], literal, column.Name, column.Type)
		}
	}
	switch tree.op {
	case in, notIn:
		return oneOf(k, values, tree.op == notIn), nil
	case like:
		readings, err := b.compiler.like(first.text)
		if err != nil {
			return nil, failAt(first.at, "in the pattern %s, %v", first, err)
		}
		return resembling(k, readings), nil
	default:
		return compared(k, tree.op, values[0].rank), nil
	}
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
