-- +goose Up
-- In these tables, refs are named in lower case.
CREATE TABLE tarn_check_runs (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id       text COLLATE "C" NOT NULL UNIQUE,
    at       timestamptz NOT NULL DEFAULT statement_timestamp(),
    branch   text COLLATE "C" NOT NULL,
    source   text COLLATE "C" NOT NULL,
    body     bytea NOT NULL
);
CREATE INDEX ON tarn_check_runs (branch, position);
CREATE INDEX ON tarn_check_runs (source, position);

-- A status is of a commit, which is why a new commit starts without any.
CREATE TABLE tarn_statuses (
    branch      text COLLATE "C" NOT NULL,
    commit_id   bytea NOT NULL,
    name        text COLLATE "C" NOT NULL,
    state       text NOT NULL,
    description text NOT NULL,
    url         text NOT NULL,
    reporter    text NOT NULL,
    at          timestamptz NOT NULL,
    PRIMARY KEY (branch, commit_id, name)
);

CREATE TABLE tarn_merge_requests (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source  text COLLATE "C" NOT NULL,
    target  text COLLATE "C" NOT NULL,
    state   text NOT NULL CHECK (state IN ('open', 'merged', 'closed')),
    is_auto boolean NOT NULL,
    body    bytea NOT NULL
);
CREATE UNIQUE INDEX ON tarn_merge_requests (source, target) WHERE state = 'open';
