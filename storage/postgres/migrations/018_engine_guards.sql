-- +goose Up
CREATE TABLE tarn_write_folders (
    branch     text COLLATE "C" NOT NULL,
    table_id   text COLLATE "C" NOT NULL,
    generation bigint NOT NULL,
    PRIMARY KEY (branch, table_id)
);

CREATE TABLE tarn_drops (
    id         text COLLATE "C" PRIMARY KEY,
    table_id   text COLLATE "C" NOT NULL,
    metadata   text NOT NULL,
    files      text[] NOT NULL,
    dropped_at timestamptz NOT NULL
);
