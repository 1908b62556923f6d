-- +goose Up
CREATE SEQUENCE tarn_lock_ids;

-- One row for each thing that a lock covers.
CREATE TABLE tarn_locks (
    id         bigint NOT NULL,
    scope      text COLLATE "C" NOT NULL,
    path       text COLLATE "C" NOT NULL,
    mode       smallint NOT NULL,
    holder     text NOT NULL,
    host       text NOT NULL,
    agent      text NOT NULL,
    renewed_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON tarn_locks (id);
