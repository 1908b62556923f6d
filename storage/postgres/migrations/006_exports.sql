-- +goose Up
CREATE TABLE tarn_exports (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    destination text COLLATE "C" NOT NULL,
    registry    text COLLATE "C" NOT NULL,
    commit_id   bytea NOT NULL,
    directory   text NOT NULL,
    state       text NOT NULL DEFAULT 'running' CHECK (state IN ('running', 'done', 'failed', 'deleted')),
    -- All of its files are written, so that a registry or a later export may point to them.
    complete    boolean NOT NULL DEFAULT false,
    followed    boolean NOT NULL,
    cancelled   boolean NOT NULL DEFAULT false,
    -- How many files the last sweep of its directory left, for others that need them.
    left_files  bigint,
    details     bytea NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT statement_timestamp(),
    alive_at    timestamptz NOT NULL DEFAULT statement_timestamp()
);
CREATE INDEX ON tarn_exports (destination, id);

CREATE TABLE tarn_export_tables (
    export   bigint NOT NULL REFERENCES tarn_exports ON DELETE CASCADE,
    name     text COLLATE "C" NOT NULL,
    table_id text COLLATE "C" NOT NULL,
    summary  bytea NOT NULL,
    content  bytea NOT NULL,
    PRIMARY KEY (export, name)
);
CREATE INDEX ON tarn_export_tables (table_id, export);

-- A table in Glue or a metastore. It may point into any complete export that has it, from `oldest` on.
CREATE TABLE tarn_export_registrations (
    destination text COLLATE "C" NOT NULL,
    registry    text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    source      text[] NOT NULL,
    oldest      bigint NOT NULL,
    PRIMARY KEY (destination, registry, name)
);

CREATE TABLE tarn_export_follows (
    destination text COLLATE "C" PRIMARY KEY,
    details     bytea NOT NULL,
    ran_at      timestamptz NOT NULL DEFAULT statement_timestamp()
);
