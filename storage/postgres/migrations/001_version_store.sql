-- A migration that has been released is never edited: add the next one.

-- +goose Up
CREATE TABLE tarn_nodes (
    hash bytea PRIMARY KEY,
    data bytea NOT NULL
);
-- Nodes are about as large as the threshold for moving a value out of its row.
ALTER TABLE tarn_nodes SET (toast_tuple_target = 8160);

CREATE TABLE tarn_commits (
    id     bytea PRIMARY KEY,
    parent bytea, -- the first parent, repeated from data so that one query can follow a history
    data   bytea NOT NULL
);

-- One sequence for all refs, so that a ref that is deleted and made again never repeats a version.
CREATE SEQUENCE tarn_ref_versions;

CREATE TABLE tarn_refs (
    key        text COLLATE "C" PRIMARY KEY, -- the name in lower case
    name       text NOT NULL,
    kind       text NOT NULL CHECK (kind IN ('branch', 'tag')),
    head       bytea NOT NULL,
    version    bigint NOT NULL, -- changes with every write to the row
    epoch      bigint NOT NULL, -- changes when the ref is created, reset or merged into
    updated_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    author     text NOT NULL,
    message    text NOT NULL,
    meta       jsonb NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE tarn_ref_log (
    key      text COLLATE "C" NOT NULL,
    at       timestamptz NOT NULL,
    version  bigint NOT NULL,
    name     text NOT NULL,
    kind     text NOT NULL,
    action   text NOT NULL,
    old_head bytea,
    new_head bytea,
    author   text NOT NULL,
    PRIMARY KEY (key, at, version)
);
