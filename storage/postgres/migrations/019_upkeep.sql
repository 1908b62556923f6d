-- +goose Up
-- The commit up to which upkeep has noted the changed tables of each branch. Branches are in lower case.
CREATE TABLE tarn_upkeep_branches (
    branch text COLLATE "C" PRIMARY KEY,
    commit bytea NOT NULL
);

-- The tables that have changed since their last compaction, or that could not have one.
CREATE TABLE tarn_upkeep_tables (
    branch     text COLLATE "C" NOT NULL,
    table_id   text COLLATE "C" NOT NULL,
    since      timestamptz NOT NULL,
    look_at    timestamptz NOT NULL,
    is_changed boolean NOT NULL,
    is_starved boolean NOT NULL DEFAULT false,
    problem    text NOT NULL DEFAULT '',
    PRIMARY KEY (branch, table_id)
);

-- The statements that engines have begun on a table, and not yet committed.
CREATE TABLE tarn_statements (
    branch      text COLLATE "C" NOT NULL,
    table_id    text COLLATE "C" NOT NULL,
    application text COLLATE "C" NOT NULL,
    snapshot_id bigint NOT NULL,
    at          timestamptz NOT NULL,
    PRIMARY KEY (branch, table_id, application)
);
