package rows

// WithFieldIDs returns the filter for a table in which its columns have other ids. ids has them by their old ones.
func (f *Filter) WithFieldIDs(ids map[int]int) *Filter {
	return f.withTests(func(test Filter) Filter {
		test.FieldID = ids[test.FieldID]
		return test
	})
}

// Assuming returns the filter with one outcome for every test of some columns. With false it chooses the rows that
// match whatever those columns hold, and with true all that may.
func (f *Filter) Assuming(outcome bool, isUnknown func(fieldID int) bool) *Filter {
	return f.withTests(func(test Filter) Filter {
		switch {
		case !isUnknown(test.FieldID):
			return test
		case outcome:
			return Filter{Operator: filterAnd}
		}
		return Filter{Operator: filterOr}
	})
}

func (f *Filter) withTests(replace func(Filter) Filter) *Filter {
	if !f.isJoin() {
		return new(replace(*f))
	}
	joined := &Filter{Operator: f.Operator}
	for i := range f.Operands {
		joined.Operands = append(joined.Operands, *f.Operands[i].withTests(replace))
	}
	return joined
}
