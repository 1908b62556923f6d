package rest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

func addSnapshot(snapshot *stack.Snapshot) object {
	return object{"action": "add-snapshot", "snapshot": snapshot}
}

func setBranch(name string, id int64) object {
	return object{"action": "set-snapshot-ref", "ref-name": name, "type": "branch", "snapshot-id": id}
}

// childOf returns a snapshot that is right for the table in all but, perhaps, its parent.
func childOf(loaded stack.Table, parent *int64) *stack.Snapshot {
	snapshot := loaded.NextAppend().Snapshot
	snapshot.Parent = parent
	return snapshot
}

func TestSnapshotThatSkipsItsBranchsHeadConflicts(t *testing.T) {
	s, main := shop(t)
	for _, format := range []string{"1", "2", "3"} {
		name := "sales.v" + format
		main.CreateTable(name, "format-version", format)
		first, head, undone := main.Append(name), main.Append(name), main.Append(name)
		main.Update(name, setBranch("main", head), setBranch("audit", head)).OK()
		check := unchanged(t, s)
		for _, branch := range []string{"main", "audit"} {
			for _, parent := range []*int64{nil, &first, &undone, new(int64(404))} {
				snapshot := childOf(main.Load(name), parent)
				commit := stack.Commit{Updates: []object{addSnapshot(snapshot), setBranch(branch, snapshot.ID)}}
				main.Do(post, stack.TablePath(name), commit).Fails(409, "CommitFailedException", "branch "+branch)
				main.Do(post, "/transactions/commit", stack.Transaction(commit.To(name))).
					Fails(409, "CommitFailedException", "branch "+branch)
			}
		}
		check()
	}
}

func TestAppendCannotBringBackTheRowsOfAReplacedTable(t *testing.T) {
	_, main := shop(t)
	main.Append("sales.orders")
	late := main.Load("sales.orders").NextAppend()
	main.Update("sales.orders", object{"action": "remove-snapshot-ref", "ref-name": "main"}).OK()
	main.Update("sales.orders", late.Updates...).Fails(409, "CommitFailedException", "branch main")
}

func TestDeliberateMovesOfABranchPass(t *testing.T) {
	_, main := shop(t)
	const name = "sales.orders"
	first := main.Append(name)
	lands := func(commit stack.Commit, lineage ...int64) {
		t.Helper()
		require.Equal(t, lineage, table(main.Do(post, ordersPath, commit)).Lineage())
	}
	updates := func(all ...object) stack.Commit { return stack.Commit{Updates: all} }

	a := childOf(main.Load(name), &first)
	b := childOf(main.Load(name), &a.ID)
	b.SequenceNumber++
	lands(updates(addSnapshot(a), addSnapshot(b), setBranch("main", b.ID)), b.ID, a.ID, first)

	staged := childOf(main.Load(name), &first)
	lands(updates(addSnapshot(staged), setBranch("audit", staged.ID)), b.ID, a.ID, first)
	lands(updates(setBranch("main", staged.ID)), staged.ID, first)

	afterRollback := childOf(main.Load(name), &first)
	lands(updates(setBranch("main", first), addSnapshot(afterRollback), setBranch("main", afterRollback.ID)),
		afterRollback.ID, first)

	informed := main.Load(name).NextAppend()
	informed.Snapshot.Parent = nil
	lands(informed, informed.Snapshot.ID)

	// Java's CREATE OR REPLACE removes the branch if it saw one, and always sets the whole layout.
	for _, opening := range [][]object{
		{{"action": "remove-snapshot-ref", "ref-name": "main"}},
		{
			{"action": "set-current-schema", "schema-id": 0},
			{"action": "set-default-spec", "spec-id": 0},
			{"action": "set-default-sort-order", "sort-order-id": 0},
		},
	} {
		fresh := childOf(main.Load(name), nil)
		lands(updates(append(opening, addSnapshot(fresh), setBranch("main", fresh.ID))...), fresh.ID)
	}
}
