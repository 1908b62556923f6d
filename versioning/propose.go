package versioning

import "context"

// Propose stores the commit that a running transaction would make on its Start, and moves no ref. The
// commit can be read by its id.
func (s *Store) Propose(ctx context.Context, txn *Txn) (*Commit, error) {
	b, err := s.buildBatch(ctx, txn.start.Ref.row, []*Txn{txn}, nil)
	if err != nil {
		return nil, err
	}
	if b.isEmpty() {
		return nil, b.verdicts[0].err
	}
	return b.verdicts[0].commit, s.db.PutObjects(ctx, b.move)
}
