-- +goose Up
-- An expired commit stays in the log, but nothing may read or revive its state.
ALTER TABLE tarn_commits ADD COLUMN expired_at timestamptz;
-- A doomed node is about to be deleted, unless a commit stores it again first.
ALTER TABLE tarn_nodes ADD COLUMN doomed boolean NOT NULL DEFAULT false;

CREATE TABLE tarn_retention (
    refs    text COLLATE "C" PRIMARY KEY, -- a pattern, in lower case
    seconds bigint NOT NULL
);

CREATE TABLE tarn_collections (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at timestamptz NOT NULL,
    alive_at   timestamptz NOT NULL DEFAULT statement_timestamp(),
    state      text NOT NULL,
    body       bytea NOT NULL
);

-- Where tables keep files. It outlives the metadata that told of them.
CREATE TABLE tarn_folders (
    key      bytea PRIMARY KEY, -- a hash of table_id and path
    table_id text COLLATE "C" NOT NULL,
    name     text NOT NULL,
    path     text NOT NULL,
    claim    text NOT NULL,
    noted_at timestamptz NOT NULL
);
CREATE INDEX ON tarn_folders (table_id);

-- The last time that a table was adopted or unregistered.
CREATE TABLE tarn_handovers (
    table_id text COLLATE "C" PRIMARY KEY,
    at       timestamptz NOT NULL,
    is_owned boolean NOT NULL
);

-- Files that nothing retained could reach, from `since` on.
CREATE TABLE tarn_garbage (
    key      bytea PRIMARY KEY, -- a hash of path
    path     bytea NOT NULL,
    name     text NOT NULL, -- its table's
    size     bigint NOT NULL,
    version  text NOT NULL,
    since    timestamptz NOT NULL,
    found_by bigint NOT NULL,
    seen_by  bigint NOT NULL
) WITH (fillfactor = 70);

-- Garbage that a later collection found does not count: that one stopped, or died, before it went on.
CREATE TABLE tarn_garbage_confirmed (collection bigint NOT NULL);
INSERT INTO tarn_garbage_confirmed VALUES (0);

CREATE TABLE tarn_erased (
    key      bytea PRIMARY KEY, -- a hash of a metadata file's location
    table_id text COLLATE "C" NOT NULL,
    at       timestamptz NOT NULL
);
CREATE TABLE tarn_erased_tables (table_id text COLLATE "C" PRIMARY KEY);
