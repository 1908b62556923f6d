package partition

// Selection is a set of a table's partitions. The zero Selection holds them all.
type Selection struct {
	root  *predicate
	kinds []kind // by column, and unorderedKind where nothing is asked of its rank
}

// Filter reads a metastore partition filter. A blank one selects all.
func (s Scheme) Filter(text string) (Selection, error) {
	root, err := compile(text, func(name token) (target, *failure) {
		i := s.index(name.text)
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
