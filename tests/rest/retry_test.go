package rest

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/tests/internal/stack"
)

// stagedCreate returns the commit that creates sales.staged with a snapshot.
func stagedCreate(rest *stack.REST) stack.Commit {
	staged := table(rest.Do(post, tablesPath, newTable("staged", object{"stage-create": true})))
	return stack.Commit{Requirements: []object{{"type": "assert-create"}}, Updates: append([]object{
		{"action": "assign-uuid", "uuid": uuid.NewString()},
		{"action": "add-schema", "schema": stack.Schema()},
		{"action": "set-current-schema", "schema-id": -1},
		{"action": "set-location", "location": staged.Metadata.Location},
	}, staged.NextAppend().Updates...)}
}

func TestTheRetryOfALandedCommitIsNeverRefused(t *testing.T) {
	s, main := shop(t)
	main.CreateTable("sales.items")
	tables := []string{"sales.orders", "sales.items", "sales.staged"}
	moveOn := func(dev *stack.REST) {
		dev.Append("sales.orders")
		dev.Append("sales.items")
		dev.CreateTable("sales.staged")
	}
	deleteBranch := func(branch string) {
		_, err := s.API.DeleteRef(t.Context(), client.Branch, branch)
		require.NoError(t, err)
	}
	for branch, event := range map[string]func(string, *stack.REST){
		"dropped": func(_ string, dev *stack.REST) {
			for _, name := range tables {
				dev.Drop(name)
			}
			dev.CreateTable("sales.staged")
		},
		"reset": func(branch string, dev *stack.REST) {
			_, err := s.API.Reset(t.Context(), client.ResetRequest{Branch: branch, To: "main"})
			require.NoError(t, err)
			moveOn(dev)
		},
		"deleted": func(branch string, _ *stack.REST) { deleteBranch(branch) },
		"recreated": func(branch string, dev *stack.REST) {
			deleteBranch(branch)
			s.Branch(branch, "main")
			moveOn(dev)
		},
	} {
		s.Branch(branch, "main")
		dev, other := s.REST(branch), s.Another().REST(branch)
		single, loser := dev.Load("sales.orders").NextAppend(), dev.Load("sales.orders").NextAppend()
		both := stack.Transaction(dev.Load("sales.items").NextAppend().To("sales.items"))
		requests := map[string]any{
			ordersPath: single, "/transactions/commit": both, tablesPath + "/staged": stagedCreate(dev),
		}
		for path, body := range requests {
			dev.Do(post, path, body).OK()
		}
		event(branch, dev)
		for path, body := range requests {
			other.Do(post, path, body).Fails(500, "CommitStateUnknownException", "keep its files")
		}
		require.Equal(t, 4, other.Do(post, ordersPath, loser).Status/100, "one that never landed is still refused")
	}
}
