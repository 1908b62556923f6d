package postgres

import (
	"context"
	"time"
)

// CheckStore keeps the results of checks, and statuses.
type CheckStore struct{ *conn }

// PutCheckRun stores the results of checks. The body is its package's business.
func (s CheckStore) PutCheckRun(ctx context.Context, id, branch, source string, body []byte) error {
	return s.exec(ctx, `
		INSERT INTO tarn_check_runs (id, branch, source, body) VALUES ($1, $2, $3, $4)`, id, branch, source, body)
}

// UpdateCheckRun replaces a run's body.
func (s CheckStore) UpdateCheckRun(ctx context.Context, id string, body []byte) error {
	return s.exec(ctx, `UPDATE tarn_check_runs SET body = $2 WHERE id = $1`, id, body)
}

// CheckRun returns a run's body, or ErrNotFound.
func (s CheckStore) CheckRun(ctx context.Context, id string) ([]byte, error) {
	return queryOne[[]byte](ctx, s, `SELECT body FROM tarn_check_runs WHERE id = $1`, id)
}

// CheckRuns returns bodies, newest first. Unless they are empty, ref is their branch or source, and after the id
// of a newer run.
func (s CheckStore) CheckRuns(ctx context.Context, ref, after string, limit int) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `
		SELECT body FROM tarn_check_runs
		WHERE ($1 = '' OR branch = $1 OR source = $1)
		AND ($2 = '' OR position < (SELECT position FROM tarn_check_runs WHERE id = $2))
		ORDER BY position DESC LIMIT $3`, ref, after, limit)
}

// Status is an outside system's word on a commit.
type Status struct {
	Name, State, Description, URL, Reporter string
	At                                      time.Time
}

// PutStatus sets a status, at the database's time.
func (s CheckStore) PutStatus(ctx context.Context, branch string, commit []byte, status Status) error {
	return s.exec(ctx, `
		INSERT INTO tarn_statuses VALUES ($1, $2, $3, $4, $5, $6, $7, clock_timestamp())
		ON CONFLICT (branch, commit_id, name) DO UPDATE
		SET (state, description, url, reporter, at) = ($4, $5, $6, $7, excluded.at)`,
		branch, commit, status.Name, status.State, status.Description, status.URL, status.Reporter)
}

// Statuses returns those of a commit for a branch, by name.
func (s CheckStore) Statuses(ctx context.Context, branch string, commit []byte) ([]Status, error) {
	return queryAll[Status](ctx, s, `
		SELECT name, state, description, url, reporter, at FROM tarn_statuses WHERE branch = $1 AND commit_id = $2
		ORDER BY name`, branch, commit)
}

// PruneChecks deletes the runs of checks from before a time, and the statuses of expired commits.
func (s CheckStore) PruneChecks(ctx context.Context, before time.Time) error {
	return s.exec(ctx, `
		WITH runs AS (DELETE FROM tarn_check_runs WHERE at < $1)
		DELETE FROM tarn_statuses WHERE (SELECT expired_at FROM tarn_commits WHERE id = commit_id) IS NOT NULL`, before)
}
