package postgres

import "context"

// RecordingStore keeps how far the files of a working directory have been recorded.
type RecordingStore struct{ *conn }

// BeginRecording notes the stored names of the files that a commit is about to take from a directory, if
// a lock still lasts. The note holds until the directory is next saved.
func (s RecordingStore) BeginRecording(ctx context.Context, lock LockID, id int64, stored []string) error {
	return s.underLock(ctx, lock, `
		noted AS (UPDATE tarn_directories SET recording = $3 WHERE id = $2 AND EXISTS (SELECT FROM held))`, id, stored)
}

// Recording returns what BeginRecording has noted.
func (s RecordingStore) Recording(ctx context.Context, id int64) ([]string, error) {
	return queryAll[string](ctx, s, `SELECT unnest(recording) FROM tarn_directories WHERE id = $1`, id)
}

// EndedQueries says how many of some queries that write to a folder have ended, but not which.
type EndedQueries struct {
	Folder  string
	Queries []string
	Ended   int
}

// EndedQueries returns those of a directory.
func (s RecordingStore) EndedQueries(ctx context.Context, id int64) ([]EndedQueries, error) {
	return queryAll[EndedQueries](ctx, s,
		`SELECT folder, queries, ended FROM tarn_directory_queries WHERE directory = $1`, id)
}

// SaveEndedQueries replaces those of one folder, if a lock still lasts.
func (s RecordingStore) SaveEndedQueries(ctx context.Context, lock LockID, id int64, count EndedQueries) error {
	if count.Ended == 0 {
		return s.underLock(ctx, lock, `
			deleted AS (
				DELETE FROM tarn_directory_queries WHERE directory = $2 AND folder = $3 AND EXISTS (SELECT FROM held))`,
			id, count.Folder)
	}
	return s.underLock(ctx, lock, `
		saved AS (
			INSERT INTO tarn_directory_queries SELECT $2::bigint, $3::text, $4::text[], $5::integer FROM held
			ON CONFLICT (directory, folder) DO UPDATE SET queries = excluded.queries, ended = excluded.ended)`,
		id, count.Folder, count.Queries, count.Ended)
}

// NoteRecordedJob stores a directory's RecordedJob.
func (s RecordingStore) NoteRecordedJob(ctx context.Context, id, job int64) error {
	return s.exec(ctx, `UPDATE tarn_directories SET recorded_job = $2 WHERE id = $1`, id, job)
}
