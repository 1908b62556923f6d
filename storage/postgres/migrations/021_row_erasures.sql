-- +goose Up
-- One row for each erasure of rows that has taken effect. Nothing here tells which rows.
CREATE TABLE tarn_erasures (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_id    text COLLATE "C" NOT NULL,
    at          timestamptz NOT NULL,
    last_export bigint NOT NULL, -- exports up to this one may hold the rows
    body        bytea NOT NULL,
    is_finished boolean NOT NULL DEFAULT false
);

-- The tables that erasures have reached, each with its last.
CREATE TABLE tarn_rewritten_tables (
    table_id text COLLATE "C" PRIMARY KEY,
    erasure  bigint NOT NULL,
    at       timestamptz NOT NULL
);

-- Commits name a version by its first metadata file for good. The keys are hashes of the locations.
CREATE TABLE tarn_rewritten_versions (
    first_key      bytea PRIMARY KEY,
    first_location text NOT NULL,
    key            bytea NOT NULL UNIQUE,
    location       text NOT NULL,
    lost_rows_at   timestamptz
);

-- The files that erasures have replaced. A path can hold a value, so it is kept only until its file is deleted.
CREATE TABLE tarn_replaced_files (
    key        bytea PRIMARY KEY, -- a hash of path
    table_id   text COLLATE "C" NOT NULL, -- the erasure's
    path       bytea,
    at         timestamptz NOT NULL,
    is_garbage boolean NOT NULL DEFAULT false -- no retained version had it, and it goes along
);

-- Tables whose writers wait, while an erasure catches up with them.
CREATE TABLE tarn_paused_tables (
    table_id text COLLATE "C" PRIMARY KEY,
    token    text NOT NULL,
    ends_at  timestamptz NOT NULL
);
