-- +goose Up
CREATE TABLE tarn_write_folders (
    table_id text COLLATE "C" NOT NULL,
    branch   text COLLATE "C" NOT NULL,
    folder   text NOT NULL,
    PRIMARY KEY (table_id, branch)
);

CREATE TABLE tarn_filled_locations (
    location text COLLATE "C" NOT NULL
);

CREATE TABLE tarn_drops (
    id         text COLLATE "C" PRIMARY KEY,
    table_id   text COLLATE "C" NOT NULL,
    metadata   text NOT NULL,
    files      text[] NOT NULL,
    dropped_at timestamptz NOT NULL
);
