package versioning

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/versioning/internal/tree"
)

// batch is a run of transactions laid on one head. Each gets its own verdict and its own commit.
// Building a batch writes nothing.
type batch struct {
	verdicts []verdict
	nodes    []*tree.Node
	move     postgres.Move
}

func (b *batch) isEmpty() bool { return len(b.move.Commits) == 0 }

func (b *batch) hasReceipt(key string) bool {
	return slices.ContainsFunc(b.move.Receipts, func(r postgres.Receipt) bool { return r.Key == key })
}

// buildBatch lays txns on ref's head. taken holds the receipt keys that are known to be taken.
func (s *Store) buildBatch(ctx context.Context, ref postgres.Ref, txns []*Txn, taken map[string]bool) (*batch, error) {
	head, err := s.Commit(ctx, CommitID(ref.Head))
	if err != nil {
		return nil, err
	}
	state, err := s.State(ctx, head)
	if err != nil {
		return nil, err
	}
	b := &batch{verdicts: make([]verdict, len(txns))}
	b.move = postgres.Move{From: ref, At: s.nowAfter(ref.UpdatedAt), Action: "commit"}
	edits := map[string]string{}
	var accepted []int
	for i, txn := range txns {
		b.verdicts[i].err = errStale
		switch {
		case txn.Receipt != nil && taken[txn.Receipt.Key]:
			b.verdicts[i].err = ErrReceiptExists
			continue
		case txn.Receipt != nil && b.hasReceipt(txn.Receipt.Key),
			txn.needsUnmovedHead && (len(accepted) > 0 || head.ID != txn.start.Commit.ID),
			(txn.source != nil || txn.reusesFiles) && (b.move.NewEpoch || ref.Epoch != txn.start.Ref.row.Epoch):
			continue
		}
		if holds, err := txn.holdsOn(ctx, ref.Epoch, state, edits); err != nil {
			return nil, err
		} else if !holds {
			continue
		}
		maps.Copy(edits, txn.writes)
		accepted = append(accepted, i)
		if txn.source != nil {
			b.move.NewEpoch, b.move.Action = true, "merge"
		}
		if txn.changesBases {
			b.move.NewEpoch = true
		}
		if txn.Receipt != nil {
			b.move.Receipts = append(b.move.Receipts, *txn.Receipt)
		}
	}
	if len(accepted) == 0 {
		return b, nil
	}
	final, err := state.tree.Apply(ctx, tree.Sorted(edits))
	if err != nil {
		return nil, err
	}
	b.nodes = final.Unsaved()
	for _, node := range b.nodes {
		hash := node.Hash()
		b.move.Nodes = append(b.move.Nodes, postgres.Node{Hash: hash[:], Data: node.Encode()})
	}

	made := map[CommitID]*Commit{head.ID: head}
	load := func(id CommitID) (*Commit, error) {
		if commit, ok := made[id]; ok {
			return commit, nil
		}
		return s.Commit(ctx, id)
	}
	for n, i := range accepted {
		commit := txns[i].commitOn(head)
		commit.Time = b.move.At
		if n == len(accepted)-1 {
			commit.root = final.Root()
		} else {
			commit.isPatch, commit.patch = true, tree.Sorted(txns[i].writes)
		}
		if err := link(commit, load); err != nil {
			return nil, err
		}
		data := commit.seal()
		b.move.Commits = append(b.move.Commits, postgres.Commit{ID: commit.ID[:], Parent: head.ID[:], Data: data})
		b.move.Requests = append(b.move.Requests, txns[i].Request)
		if txns[i].source != nil {
			b.move.Merges = append(b.move.Merges, commit.ID[:])
		}
		b.verdicts[i], made[commit.ID], head = verdict{commit: commit}, commit, commit
	}
	b.move.Head, b.move.Author = head.ID[:], head.Author
	return b, nil
}

func (t *Txn) commitOn(parent *Commit) *Commit {
	commit := &Commit{Note: t.Note, Parents: []CommitID{parent.ID}, nonce: rand.Uint64()}
	commit.Meta = maps.Clone(t.Note.Meta)
	switch {
	case t.squash:
		commit.Squashed = t.source.ID
	case t.source != nil:
		commit.Parents = append(commit.Parents, t.source.ID)
	}
	return commit
}

// holdsOn reports whether the transaction's preconditions hold in an epoch, on state with edits made.
func (t *Txn) holdsOn(ctx context.Context, epoch int64, state State, edits map[string]string) (_ bool, err error) {
	if t.required != nil && epoch != t.start.Ref.row.Epoch {
		if holds, err := t.required(ctx, epoch); !holds {
			return false, err
		}
	}
	sameState := state.tree.Root() == t.state.tree.Root()
	for key, read := range t.reads {
		value, edited := edits[key]
		if !edited {
			if sameState {
				continue
			}
			value, err = state.Get(ctx, key)
			if err != nil {
				return false, err
			}
		}
		if value != read {
			return false, nil
		}
	}
	if len(t.empty) == 0 {
		return true, nil
	}
	edits = maps.Clone(edits)
	maps.Copy(edits, t.writes)
	for _, prefix := range t.empty {
		if empty, err := isEmpty(ctx, prefix, state, edits); !empty {
			return false, err
		}
	}
	return true, nil
}

// isEmpty reports whether no key starts with prefix in state with edits made.
func isEmpty(ctx context.Context, prefix string, state State, edits map[string]string) (bool, error) {
	for key, value := range edits {
		if value != "" && strings.HasPrefix(key, prefix) {
			return false, nil
		}
	}
	for item, err := range state.Scan(ctx, prefix, "") {
		if _, deleted := edits[item.Key]; err != nil || !deleted {
			return false, err
		}
	}
	return true, nil
}
