//go:build faults

package faults

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

// ledgerModel is one ledger on a machine that does one thing at a time.
var ledgerModel = porcupine.Model{
	Init:  func() any { return []string(nil) },
	Equal: func(a, b any) bool { return slices.Equal(a.([]string), b.([]string)) },
	Step: func(state, input, _ any) (bool, any) {
		ids, op := state.([]string), input.(operation)
		switch {
		case op.kind == reading:
			return slices.Equal(ids, op.seen), ids
		case op.outcome == conflicted:
			return !slices.Equal(ids, op.seen), ids
		case op.kind.isConditional() && !slices.Equal(ids, op.seen):
			return false, ids
		}
		ids = append(slices.Clone(ids), op.id)
		if op.kind == adding {
			slices.Sort(ids) // partitions have no order of arrival
		}
		return true, ids
	},
}

// evidence is a history, and what was found after it.
type evidence struct {
	operations []operation
	// final has each ledger.
	final map[string][]string
	// commits counts main's commits by author. A write over HTTP gives its id as its author.
	commits map[string]int
}

func (e evidence) check() error {
	var problems []error
	byLedger := map[string][]porcupine.Operation{}
	for _, op := range e.operations {
		if op.kind != reading {
			problems = append(problems, e.checkCount(op))
		}
		end := int64(op.end)
		if op.outcome == unknown && op.kind != reading && slices.Contains(e.final[op.ledger], op.id) {
			end = math.MaxInt64 - 2 // it happened, perhaps long after its client gave up
		} else if op.outcome == unknown || op.outcome == refused {
			continue // it never happened, so the model rejects any read that shows it
		}
		byLedger[op.ledger] = append(byLedger[op.ledger], porcupine.Operation{Input: op, Call: int64(op.start), Return: end})
	}
	for ledger, ids := range e.final {
		last := porcupine.Operation{Input: operation{kind: reading, seen: ids}, Call: math.MaxInt64 - 1, Return: math.MaxInt64}
		if result := porcupine.CheckOperationsTimeout(ledgerModel, append(byLedger[ledger], last), patience); result != porcupine.Ok {
			problems = append(problems, fmt.Errorf("%s is not linearizable (%s)", ledger, result))
		}
	}
	return errors.Join(problems...)
}

func (e evidence) checkCount(op operation) error {
	found := 0
	for _, id := range e.final[op.ledger] {
		if id == op.id {
			found++
		}
	}
	want := 0
	if op.outcome == acknowledged || op.outcome == unknown && found > 0 {
		want = 1
	}
	if found != want {
		return fmt.Errorf("%s %s was %s, and is in %s %d times", op.kind, op.id, op.outcome, op.ledger, found)
	}
	if isThrift := op.kind == altering || op.kind == adding; !isThrift && e.commits[op.id] != want {
		return fmt.Errorf("%s %s was %s, and made %d commits", op.kind, op.id, op.outcome, e.commits[op.id])
	}
	return nil
}

func (e evidence) String() string {
	counts := map[string]int{}
	for _, op := range e.operations {
		counts[string(op.kind)+string(op.outcome)]++
		if op.outcome == unknown && slices.Contains(e.final[op.ledger], op.id) {
			counts[string(op.kind)]++
		}
	}
	var text strings.Builder
	for _, kind := range kinds {
		fmt.Fprintf(&text, "\n%-21s", kind)
		for _, outcome := range []outcome{acknowledged, conflicted, refused, unknown} {
			fmt.Fprintf(&text, " %5d %s,", counts[string(kind)+string(outcome)], outcome)
		}
		fmt.Fprintf(&text, " of which %d landed", counts[string(kind)])
	}
	return text.String()
}
