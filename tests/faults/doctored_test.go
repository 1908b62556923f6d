//go:build faults

package faults

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// rejectsDoctoring plants one lie at a time in a real history that has passed.
func rejectsDoctoring(t *testing.T, honest evidence) {
	// lateRead adds a read that starts just after a write was acknowledged.
	lateRead := func(e *evidence, write *operation, seen []string) {
		e.operations = append(e.operations, operation{kind: reading, ledger: write.ledger, seen: seen, outcome: acknowledged, start: write.end + 1, end: write.end + 2})
	}
	before := func(e *evidence, write *operation) []string {
		return e.final[write.ledger][:slices.Index(e.final[write.ledger], write.id)]
	}
	for _, lie := range []struct {
		name   string
		victim kind
		tell   func(*evidence, *operation)
		want   string
	}{
		{"a lost write", adding, func(e *evidence, op *operation) {
			e.final[op.ledger] = slices.DeleteFunc(slices.Clone(e.final[op.ledger]), func(id string) bool { return id == op.id })
		}, "0 times"},
		{"a write applied twice", merging, func(e *evidence, op *operation) {
			e.final[op.ledger] = append(slices.Clone(e.final[op.ledger]), op.id)
		}, "2 times"},
		{"a second commit", appending, func(e *evidence, op *operation) { e.commits[op.id]++ }, "made 2 commits"},
		{"a refused write that landed", altering, func(_ *evidence, op *operation) { op.outcome = refused }, "was refused"},
		{"a stale read", appending, func(e *evidence, op *operation) { lateRead(e, op, op.seen) }, "not linearizable (Illegal)"},
		{"half a transaction", transacting, func(e *evidence, op *operation) { lateRead(e, op, op.seen) }, "not linearizable (Illegal)"},
		{"half a merge", merging, func(e *evidence, op *operation) { lateRead(e, op, before(e, op)) }, "not linearizable (Illegal)"},
		{"a read of a write that never landed", altering, func(e *evidence, op *operation) {
			ghost := operation{kind: altering, ledger: op.ledger, id: "ghost", seen: append(slices.Clone(op.seen), op.id), outcome: unknown}
			lateRead(e, op, append(slices.Clone(ghost.seen), ghost.id))
			e.operations = append(e.operations, ghost)
		}, "not linearizable (Illegal)"},
		{"a conflict without cause", appending, func(e *evidence, op *operation) {
			e.operations = append(e.operations, operation{kind: appending, ledger: op.ledger, id: "ghost", outcome: conflicted, start: -2, end: -1})
		}, "not linearizable (Illegal)"},
	} {
		e := evidence{slices.Clone(honest.operations), maps.Clone(honest.final), maps.Clone(honest.commits)}
		victim := slices.IndexFunc(e.operations, func(op operation) bool { return op.kind == lie.victim && op.outcome == acknowledged })
		lie.tell(&e, &e.operations[victim])
		require.ErrorContains(t, e.check(), lie.want, lie.name)
	}
}
