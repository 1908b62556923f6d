package postgres

import "context"

// ObjectStore keeps commits and the nodes of their trees.
type ObjectStore struct{ *conn }

// Node is a stored tree node.
type Node struct {
	Hash, Data []byte
}

// Commit is a stored commit.
type Commit struct {
	ID, Parent, Data []byte
}

// Nodes returns those of the nodes that exist, in no order.
func (s ObjectStore) Nodes(ctx context.Context, hashes [][]byte) ([]Node, error) {
	return queryAll[Node](ctx, s, `
		SELECT node.* FROM unnest($1::bytea[]) wanted,
		LATERAL (SELECT hash, data FROM tarn_nodes WHERE hash = wanted LIMIT 1) node`, hashes)
}

// Commits returns the commit id and its first parents, newest first and limit at most. It returns
// none if there is no such commit.
func (s ObjectStore) Commits(ctx context.Context, id []byte, limit int) ([]Commit, error) {
	return queryAll[Commit](ctx, s, `
		WITH RECURSIVE history AS (
			SELECT id, parent, data, 1 AS depth FROM tarn_commits WHERE id = $1
			UNION ALL
			SELECT c.id, c.parent, c.data, h.depth + 1
			FROM history h, LATERAL (SELECT * FROM tarn_commits WHERE id = h.parent LIMIT 1) c
			WHERE h.depth < $2
		)
		SELECT id, parent, data FROM history ORDER BY depth`, id, limit)
}

// CommitIDs returns up to limit commit ids from low to high, both included.
func (s ObjectStore) CommitIDs(ctx context.Context, low, high []byte, limit int) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `
		SELECT id FROM tarn_commits WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3`, low, high, limit)
}

// PutObjects stores the commits and nodes of a move, and moves no ref.
func (s ObjectStore) PutObjects(ctx context.Context, move Move) error {
	ids, parents, commits, hashes, nodes := move.columns()
	return s.exec(ctx, `
		WITH commits AS (
			INSERT INTO tarn_commits (id, parent, data) SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::bytea[]))
		INSERT INTO tarn_nodes (hash, data) SELECT * FROM unnest($4::bytea[], $5::bytea[]) ORDER BY 1 `+keepNode,
		ids, parents, commits, hashes, nodes)
}

// FirstCommit returns the id of the commit that created the catalog, which all copies of a database share.
func (s ObjectStore) FirstCommit(ctx context.Context) ([]byte, error) {
	return queryOne[[]byte](ctx, s, `SELECT id FROM tarn_commits WHERE parent IS NULL LIMIT 1`)
}

// CommitsContaining returns the ids of the commits, expired ones too, whose stored form has one of some texts.
func (s ObjectStore) CommitsContaining(ctx context.Context, texts ...string) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `
		SELECT id FROM tarn_commits
		WHERE EXISTS (SELECT FROM unnest($1::text[]) wanted WHERE position(convert_to(wanted, 'UTF8') IN data) > 0)`,
		texts)
}
