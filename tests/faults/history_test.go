//go:build faults

package faults

import (
	"slices"
	"sync"
	"time"
)

// kind is a sort of operation.
type kind string

const (
	appending   kind = "REST commit"
	transacting kind = "multi-table commit"
	merging     kind = "merge"
	altering    kind = "Thrift alter_table"
	adding      kind = "Thrift add_partition"
	reading     kind = "read"
)

var kinds = []kind{appending, transacting, merging, altering, adding, reading}

// isConditional reports whether a write names the state that it builds on.
func (k kind) isConditional() bool { return k == appending || k == transacting || k == altering }

// outcome is what a client may conclude from a reply.
type outcome string

const (
	acknowledged outcome = "acknowledged"
	// conflicted is a refusal because the state was not the one named.
	conflicted outcome = "conflicted"
	refused    outcome = "refused"
	unknown    outcome = "unknown"
)

// operation is one request about a ledger: a list of the ids of writes, which main keeps in one table, or
// alike in two.
type operation struct {
	kind   kind
	ledger string
	// id is what a write adds.
	id string
	// seen is what a read returned, or what a conditional write builds on.
	seen       []string
	outcome    outcome
	problem    string
	server     int
	start, end time.Duration
}

// history is all that clients asked and were told.
type history struct {
	began time.Time

	mu         sync.Mutex
	operations []operation
}

func (h *history) now() time.Duration { return time.Since(h.began) }

// record times a request, which fills in its own outcome.
func (h *history) record(op operation, request func(*operation)) operation {
	op.start = h.now()
	request(&op)
	h.mu.Lock()
	defer h.mu.Unlock()
	op.end = h.now()
	h.operations = append(h.operations, op)
	return op
}

// since returns the operations that started at a time or later, and have ended.
func (h *history) since(start time.Duration) []operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	first := len(h.operations)
	for first > 0 && h.operations[first-1].end >= start {
		first--
	}
	return slices.DeleteFunc(slices.Clone(h.operations[first:]), func(op operation) bool { return op.start < start })
}
