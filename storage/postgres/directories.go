package postgres

import (
	"context"
	"errors"
	"time"
)

// DirectoryStore keeps working directories, their files, and how far those have been recorded.
type DirectoryStore struct{ *conn }

// ErrLockLost means that the lock under which a change was to be made has expired.
var ErrLockLost = errors.New("the lock has expired")

// Directory is the working directory that a table has in one place, such as a branch.
type Directory struct {
	ID                   int64
	Place, TableID, Path string
	// CheckedOut is the commit that it was last brought to, and Target the one that it is being brought to.
	CheckedOut, Target []byte
	// Digest is that of the table's parts at CheckedOut, or nil while any file is pending.
	Digest *string
	// KeepsPath means that some revisions have it for a shared table's, so it is never moved or removed.
	KeepsPath bool
	// WasShared means that its table has been shared since it was last brought up to date.
	WasShared bool
	// Restored means that the database was restored from a backup since the directory was last looked at,
	// or that another database has changed the directory.
	Restored bool
	// Stamp names the file by which the warehouse shows that this database was the last to change it.
	Stamp string
	// RecordedJob is the time of its _SUCCESS file when it was last recorded whole, in Unix nanoseconds.
	RecordedJob int64
	// IsLinked means that its log names the files that it has inherited by where they are stored.
	IsLinked bool
}

// DirectoryFile is a file that a directory was given, or that was recorded from it.
type DirectoryFile struct {
	Name string
	// Stored names the copy that is kept. Empty, it stands for no file.
	Stored string
	Size   int64
	// Version is that of the file in the directory, which for a pending one is the one to replace.
	Version string
	Pending bool
}

// thisCopy tells this database from those that are restored from it. pg_restore gives the table another
// oid, and Load another comment.
const thisCopy = `'tarn_directories'::regclass::oid ||
	coalesce(obj_description('tarn_directories'::regclass, 'pg_class'), '')`

const directoryColumns = `id, place, table_id, path, settled, target, digest, pinned, was_shared,
	checked_in <> ` + thisCopy + `, stamp, recorded_job, is_linked`

// Directory returns a table's directory in a place, or ErrNotFound.
func (s DirectoryStore) Directory(ctx context.Context, place, tableID string) (Directory, error) {
	return queryOne[Directory](ctx, s,
		`SELECT `+directoryColumns+` FROM tarn_directories WHERE place = $1 AND table_id = $2`, place, tableID)
}

// DirectoryAt returns the directory with a path, or ErrNotFound.
func (s DirectoryStore) DirectoryAt(ctx context.Context, path string) (Directory, error) {
	return queryOne[Directory](ctx, s, `SELECT `+directoryColumns+` FROM tarn_directories WHERE path = $1`, path)
}

// Directories returns the directories of a place.
func (s DirectoryStore) Directories(ctx context.Context, place string) ([]Directory, error) {
	return queryAll[Directory](ctx, s, `
		SELECT `+directoryColumns+` FROM tarn_directories WHERE place = $1 ORDER BY path`, place)
}

// AllDirectories returns up to limit directories whose id follows after, in order.
func (s DirectoryStore) AllDirectories(ctx context.Context, after int64, limit int) ([]Directory, error) {
	return queryAll[Directory](ctx, s, `
		SELECT `+directoryColumns+` FROM tarn_directories WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// ForgetDirectory is DeleteDirectory for a place that nobody can reach any more.
func (s DirectoryStore) ForgetDirectory(ctx context.Context, id int64) error {
	return s.exec(ctx, `DELETE FROM tarn_directories WHERE id = $1`, id)
}

// AddDirectory adds a directory that holds nothing yet. It returns ErrExists if the path is taken.
func (s DirectoryStore) AddDirectory(ctx context.Context, dir Directory) (Directory, error) {
	added, err := queryOne[Directory](ctx, s,
		`INSERT INTO tarn_directories (place, table_id, path, pinned, stamp, checked_in)
		VALUES ($1, $2, $3, $4, $5, `+thisCopy+`)
		ON CONFLICT DO NOTHING RETURNING `+directoryColumns, dir.Place, dir.TableID, dir.Path, dir.KeepsPath, dir.Stamp)
	if errors.Is(err, ErrNotFound) {
		err = ErrExists
	}
	return added, err
}

const directoryFileColumns = `name, stored, size, version, pending`

// DirectoryFiles returns a directory's files whose name starts with one of the prefixes.
func (s DirectoryStore) DirectoryFiles(ctx context.Context, id int64, prefixes []string) ([]DirectoryFile, error) {
	return queryAll[DirectoryFile](ctx, s, `
		SELECT file.* FROM unnest($2::text[]) prefix, LATERAL (
			SELECT `+directoryFileColumns+` FROM tarn_directory_files
			WHERE directory = $1 AND name >= prefix AND name < prefix || chr(1114111) OFFSET 0) file`,
		planEachTime, id, prefixes)
}

// PendingFiles returns the files that a directory has yet to be given, or to lose.
func (s DirectoryStore) PendingFiles(ctx context.Context, id int64) ([]DirectoryFile, error) {
	return queryAll[DirectoryFile](ctx, s,
		`SELECT `+directoryFileColumns+` FROM tarn_directory_files WHERE directory = $1 AND pending`, id)
}

// SaveDirectory stores a directory's state and some of its files, all or nothing, if a lock still lasts.
// A file that is neither stored nor pending is forgotten.
func (s DirectoryStore) SaveDirectory(ctx context.Context, lock LockID, dir Directory, files []DirectoryFile) error {
	var names, stored, versions, forgotten []string
	var sizes []int64
	var pending []bool
	for _, file := range files {
		if file.Stored == "" && !file.Pending {
			forgotten = append(forgotten, file.Name)
			continue
		}
		names, stored, versions = append(names, file.Name), append(stored, file.Stored), append(versions, file.Version)
		sizes, pending = append(sizes, file.Size), append(pending, file.Pending)
	}
	return s.underLock(ctx, lock, `
		state AS (
			UPDATE tarn_directories
			SET settled = $3, target = $4, digest = $5, pinned = $12, was_shared = $13, is_linked = $14,
				recording = NULL
			WHERE id = $2 AND EXISTS (SELECT FROM held) RETURNING id),
		forgotten AS (
			DELETE FROM tarn_directory_files WHERE directory = (SELECT id FROM state) AND name = ANY ($6)),
		saved AS (
			INSERT INTO tarn_directory_files
			SELECT state.id, file.*
			FROM state, unnest($7::text[], $8::text[], $9::bigint[], $10::text[], $11::boolean[]) file
			ON CONFLICT (directory, name) DO UPDATE
			SET stored = excluded.stored, size = excluded.size, version = excluded.version,
				pending = excluded.pending)`,
		dir.ID, dir.CheckedOut, dir.Target, dir.Digest, forgotten, names, stored, sizes, versions, pending,
		dir.KeepsPath, dir.WasShared, dir.IsLinked)
}

// ClearRestored marks a directory as no longer Restored, if a lock still lasts.
func (s DirectoryStore) ClearRestored(ctx context.Context, lock LockID, id int64, stamp string) error {
	return s.underLock(ctx, lock, `
		trusted AS (
			UPDATE tarn_directories SET checked_in = `+thisCopy+`, stamp = $3
			WHERE id = $2 AND EXISTS (SELECT FROM held))`, id, stamp)
}

// MarkRestored marks a directory as Restored, if a lock still lasts.
func (s DirectoryStore) MarkRestored(ctx context.Context, lock LockID, id int64) error {
	return s.underLock(ctx, lock, `
		distrusted AS (UPDATE tarn_directories SET checked_in = '' WHERE id = $2 AND EXISTS (SELECT FROM held))`, id)
}

// StampDirectory stores a directory's new Stamp, if a lock still lasts.
func (s DirectoryStore) StampDirectory(ctx context.Context, lock LockID, id int64, stamp string) error {
	return s.underLock(ctx, lock, `
		stamped AS (UPDATE tarn_directories SET stamp = $3 WHERE id = $2 AND EXISTS (SELECT FROM held))`, id, stamp)
}

// DeleteDirectory forgets a directory and its files, if a lock still lasts.
func (s DirectoryStore) DeleteDirectory(ctx context.Context, lock LockID, id int64) error {
	return s.underLock(ctx, lock, `
		deleted AS (DELETE FROM tarn_directories WHERE id = $2 AND EXISTS (SELECT FROM held))`, id)
}

// underLock runs common table expressions that can test for the lock in "held". It is the first argument.
func (c *conn) underLock(ctx context.Context, lock LockID, expressions string, args ...any) error {
	held, err := writeOne[bool](ctx, c, `
		WITH held AS (SELECT FROM tarn_locks WHERE id = $1 AND expires_at > statement_timestamp()), `+expressions+`
		SELECT EXISTS (SELECT FROM held)`, append([]any{planEachTime, lock.Number}, args...)...)
	if err == nil && !held {
		return failure(ErrLockLost)
	}
	return err
}

// isInUse leaves out the directories that are only kept free for a shared table.
const isInUse = `NOT was_shared AND (settled IS NOT NULL OR NOT pinned)`

// HasDirectoriesInUse reports whether any isolated table has a working directory.
func (s DirectoryStore) HasDirectoriesInUse(ctx context.Context) (bool, error) {
	return queryOne[bool](ctx, s, `SELECT EXISTS (SELECT FROM tarn_directories WHERE `+isInUse+`)`)
}

// DirectoriesInUse returns the paths of the working directories that have one of some paths, and of those in a place
// that do not start with a prefix.
func (s DirectoryStore) DirectoriesInUse(ctx context.Context, paths []string, place, prefix string) ([]string, error) {
	return queryAll[string](ctx, s, `
		SELECT path FROM tarn_directories
		WHERE (path = ANY ($1) OR place = $2 AND NOT starts_with(path, $3)) AND `+isInUse, paths, place, prefix)
}

// BeginRecording notes the stored names of the files that a commit is about to take from a directory, if
// a lock still lasts. The note holds until the directory is next saved.
func (s DirectoryStore) BeginRecording(ctx context.Context, lock LockID, id int64, stored []string) error {
	return s.underLock(ctx, lock, `
		noted AS (UPDATE tarn_directories SET recording = $3 WHERE id = $2 AND EXISTS (SELECT FROM held))`, id, stored)
}

// Recording returns what BeginRecording has noted.
func (s DirectoryStore) Recording(ctx context.Context, id int64) ([]string, error) {
	return queryAll[string](ctx, s, `SELECT unnest(recording) FROM tarn_directories WHERE id = $1`, id)
}

// EndedQueries says how many of some queries that write to a folder have ended, but not which.
type EndedQueries struct {
	Folder  string
	Queries []string
	Ended   int
}

// EndedQueries returns those of a directory.
func (s DirectoryStore) EndedQueries(ctx context.Context, id int64) ([]EndedQueries, error) {
	return queryAll[EndedQueries](ctx, s,
		`SELECT folder, queries, ended FROM tarn_directory_queries WHERE directory = $1`, id)
}

// SaveEndedQueries replaces those of one folder, if a lock still lasts.
func (s DirectoryStore) SaveEndedQueries(ctx context.Context, lock LockID, id int64, count EndedQueries) error {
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

// NoteRecordedJob stores a directory's RecordedJob, and forgets the NamedPartitions from before it. An object
// store rounds that time down to the second.
func (s DirectoryStore) NoteRecordedJob(ctx context.Context, id, job int64) error {
	return s.exec(ctx, `
		WITH forgotten AS (DELETE FROM tarn_named_partitions WHERE directory = $1 AND named_at < $3)
		UPDATE tarn_directories SET recorded_job = $2 WHERE id = $1`, id, job, time.Unix(0, job).Add(time.Second))
}

// NoteNamedPartition adds to a directory's NamedPartitions.
func (s DirectoryStore) NoteNamedPartition(ctx context.Context, id int64, folder string) error {
	return s.exec(ctx, `
		INSERT INTO tarn_named_partitions SELECT id, $2 FROM tarn_directories WHERE id = $1
		ON CONFLICT (directory, folder) DO UPDATE SET named_at = now()`, id, folder)
}

// NamedPartitions returns the folders that statements have named in full since the RecordedJob.
func (s DirectoryStore) NamedPartitions(ctx context.Context, id int64) ([]string, error) {
	return queryAll[string](ctx, s, `SELECT folder FROM tarn_named_partitions WHERE directory = $1`, id)
}

// KeptFolder is a folder in which a table's files can outlast the table, or its partition.
type KeptFolder struct {
	// Folder ends in a slash.
	Folder string
	// File is one that was there at the drop. Empty, it stands for any.
	File string
}

// KeepFolder adds or replaces a kept folder.
func (s DirectoryStore) KeepFolder(ctx context.Context, kept KeptFolder) error {
	return s.exec(ctx, `
		INSERT INTO tarn_kept_folders VALUES ($1, $2) ON CONFLICT (folder) DO UPDATE SET file = excluded.file`,
		kept.Folder, kept.File)
}

// KeptFolders returns those that are, or lie in, one of some folders.
func (s DirectoryStore) KeptFolders(ctx context.Context, folders []string) ([]KeptFolder, error) {
	return queryAll[KeptFolder](ctx, s, `
		SELECT kept.* FROM unnest($1::text[]) prefix, LATERAL (
			SELECT folder, file FROM tarn_kept_folders
			WHERE folder >= prefix AND folder < prefix || chr(1114111) OFFSET 0) kept`, planEachTime, folders)
}

// ForgetKeptFolder removes a kept folder.
func (s DirectoryStore) ForgetKeptFolder(ctx context.Context, folder string) error {
	return s.exec(ctx, `DELETE FROM tarn_kept_folders WHERE folder = $1`, folder)
}

// NoteEmptyFolder notes that a folder is empty now, and forgets the notes that are older than keep.
func (s DirectoryStore) NoteEmptyFolder(ctx context.Context, folder string, keep time.Duration) error {
	return s.exec(ctx, `
		WITH forgotten AS (DELETE FROM tarn_empty_folders WHERE seen_at < now() - $2::interval AND folder <> $1)
		INSERT INTO tarn_empty_folders VALUES ($1, now())
		ON CONFLICT (folder) DO UPDATE SET seen_at = now()`, folder, keep)
}

// WasEmptyFolder reports whether a folder was noted as empty within some time.
func (s DirectoryStore) WasEmptyFolder(ctx context.Context, folder string, within time.Duration) (bool, error) {
	return queryOne[bool](ctx, s,
		`SELECT EXISTS (SELECT FROM tarn_empty_folders WHERE folder = $1 AND seen_at > now() - $2::interval)`,
		folder, within)
}
