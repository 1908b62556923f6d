package partition

import (
	"slices"
	"strings"
)

// Selection is a set of a table's partitions. The zero Selection holds them all.
type Selection struct {
	root  *predicate
	kinds []kind // by column, and unorderedKind where nothing is asked of its rank
}

// Filter reads a metastore partition filter. A blank one selects all.
func (s Scheme) Filter(text string) (Selection, error) {
	root, err := compile(text, func(name token) (target, *failure) {
		i := slices.IndexFunc(s, func(column Column) bool { return column.named(name.text) })
		if i < 0 {
			return target{}, failAt(name.at, "%s is not one of the partition columns %s", name, s.listed())
		}
		return target{Column: s[i], index: i}, nil
	})
	return s.selection(root), err
}

// Spec selects the partitions whose leading values are spelled exactly so. "" stands for any value.
func (s Scheme) Spec(values []string) (Selection, error) {
	if len(values) > len(s) {
		return Selection{}, s.wrongCount(values)
	}
	root := &predicate{op: and}
	for i, value := range values {
		if value != "" {
			root.operands = append(root.operands, &predicate{
				column: i,
				test:   func(c cell) bool { return c.text == value },
				span:   []Range{exactly(kindOf(s[i].Type).component(value))},
				equals: []string{value},
			})
		}
	}
	return s.selection(root), nil
}

func (s Scheme) selection(root *predicate) Selection {
	if root == nil {
		return Selection{}
	}
	sel := Selection{root: root, kinds: make([]kind, len(s))}
	root.eachTest(func(p *predicate) { sel.kinds[p.column] = kindOf(s[p.column].Type) })
	return sel
}

// Match reports whether the partition with these values is selected.
func (sel Selection) Match(values []string) bool {
	if sel.root == nil {
		return true
	}
	if len(values) != len(sel.kinds) {
		return false
	}
	cells := make([]cell, len(values))
	for i, value := range values {
		cells[i] = sel.kinds[i].cell(value)
	}
	return sel.root.holds(cells)
}

// narrowingBudget bounds the tests and ranges visited for columns after the first. Once it is spent,
// the remaining ranges are only wider.
const narrowingBudget = 1_000_000

// Ranges returns sorted, disjoint ranges that hold the key of every match, and perhaps others.
func (sel Selection) Ranges() []Range {
	if sel.root == nil || len(sel.kinds) == 0 {
		return everything()
	}
	n := narrower{Selection: sel, tested: make([]bool, len(sel.kinds)+1), equals: make([][]string, len(sel.kinds))}
	sel.root.eachTest(func(p *predicate) {
		n.tested[p.column] = true
		n.equals[p.column] = append(n.equals[p.column], p.equals...)
	})
	for i := range n.equals {
		slices.Sort(n.equals[i])
		n.equals[i] = slices.Compact(n.equals[i])
	}
	return n.ranges(nil)
}

type narrower struct {
	Selection
	tested []bool
	equals [][]string
	spent  int
}

// ranges covers what follows the components of the fixed leading values in a key. It goes on to the
// next column under the very spellings that the selection names, and keeps all of any other spelling,
// such as 007 beside 7.
func (n *narrower) ranges(fixed []cell) []Range {
	column := len(fixed)
	span := n.span(n.root, fixed)
	if !n.tested[column+1] {
		return span
	}
	k := n.kinds[column]
	var opened, inside []Range
	for _, value := range n.equals[column] {
		n.spent++
		if n.spent > narrowingBudget {
			break
		}
		component := k.component(value)
		if !contains(span, component) {
			continue
		}
		whole := exactly(component)
		opened = append(opened, whole)
		for _, r := range n.ranges(append(fixed, k.cell(value))) {
			part := Range{component + r.From, component + r.To}
			if r.To == "" {
				part.To = whole.To
			}
			inside = append(inside, part)
		}
	}
	return intersection(span, union(append(inside, complement(union(opened))...)))
}

// span covers the components that a match can have in the column after the fixed ones.
func (n *narrower) span(p *predicate, fixed []cell) []Range {
	n.spent++
	switch {
	case p.test == nil:
		spans := make([][]Range, len(p.operands))
		for i, operand := range p.operands {
			spans[i] = n.span(operand, fixed)
			n.spent += len(spans[i])
		}
		if p.op == and {
			return intersection(spans...)
		}
		return union(slices.Concat(spans...))
	case p.column == len(fixed):
		return slices.Clone(p.span)
	case p.column < len(fixed) && !p.test(fixed[p.column]):
		return nil
	}
	return everything()
}

// span covers the components of the values that have a rank.
func (k kind) span(rank string) Range {
	switch {
	case k.keyedByRank():
		return startingWith(numberTag + rank)
	case k == textKind:
		return exactly(k.component(rank))
	case k == charKind:
		return Range{textTag + rank, textTag + rank + afterSpace}
	}
	return Range{}
}

const afterSpace = "!"

// spanBeside covers the components of the values on one side of a rank.
func (k kind) spanBeside(rank string, below, inclusive bool) []Range {
	at, all := k.span(rank), startingWith(textTag)
	switch {
	case k.keyedByRank():
		all = startingWith(numberTag)
	case k == charKind:
		// Padding can carry a lesser value past one that has a space or a control character.
		if cut := strings.IndexFunc(rank, func(r rune) bool { return r <= ' ' }); cut >= 0 {
			at.To = k.span(rank[:cut]).To
		}
		inclusive = true
	case k != textKind:
		return everything()
	}
	if !inclusive {
		at.From, at.To = at.To, at.From
	}
	if below {
		return union([]Range{{all.From, at.To}})
	}
	return union([]Range{{at.From, all.To}})
}
