-- +goose Up
-- The digest of the request that made the commit, if its client would delete files after a refusal.
ALTER TABLE tarn_commits ADD COLUMN request bytea;
CREATE INDEX ON tarn_commits (request) WHERE request IS NOT NULL;

-- The files by which databases that share a warehouse know of each other.
CREATE TABLE tarn_warehouse_markers (
    location text COLLATE "C" PRIMARY KEY,
    database text NOT NULL, -- where this row was first stored, which a copy of it is not
    is_first boolean NOT NULL,
    at       timestamptz NOT NULL DEFAULT statement_timestamp()
);

-- Folders of other tables in which a table has files, for the time when it cannot be read.
CREATE TABLE tarn_borrowed_folders (
    key      bytea PRIMARY KEY, -- a hash of table_id and path
    table_id text COLLATE "C" NOT NULL,
    path     bytea NOT NULL
);

-- Files that collections have lately deleted, in case a slow write commits one of them.
CREATE TABLE tarn_deleted_files (
    key  bytea PRIMARY KEY, -- as in tarn_garbage
    path bytea NOT NULL,
    name text NOT NULL,
    at   timestamptz NOT NULL
);
