package datafile

import (
	"slices"

	"github.com/tarn-catalog/tarn/catalog/format/iceberg/metadata"
)

// Rule is conditions that a row must all meet.
type Rule []Condition

// judge holds one row after another to some rules. Each test reads one cursor.
type judge struct {
	tests  []*Test
	byRule [][]*Test
}

func newJudge(fields []*metadata.Field, rules []Rule) (*judge, error) {
	j := &judge{byRule: make([][]*Test, len(rules))}
	for i, rule := range rules {
		for _, condition := range rule {
			t, err := Compile(fields, condition)
			if err != nil {
				return nil, err
			}
			j.tests, j.byRule[i] = append(j.tests, t), append(j.byRule[i], t)
		}
	}
	return j, nil
}

func (j *judge) fields() (fields []*metadata.Field) {
	for _, t := range j.tests {
		fields = append(fields, t.field)
	}
	return fields
}

// read takes a row from the first cursors, and returns the others.
func (j *judge) read(cursors []*cursor) ([]*cursor, error) {
	for i, t := range j.tests {
		if err := cursors[i].nextRow(t.onCell); err != nil {
			return nil, err
		}
	}
	return cursors[len(j.tests):], nil
}

func isBroken(rule []*Test) bool {
	return slices.ContainsFunc(rule, func(t *Test) bool { return t.isBroken })
}

// firstBroken counts from 1, and is 0 if the last row kept every rule.
func (j *judge) firstBroken() int { return 1 + slices.IndexFunc(j.byRule, isBroken) }
