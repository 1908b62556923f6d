-- +goose Up
CREATE TABLE tarn_directories (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    place    text COLLATE "C" NOT NULL,
    table_id text COLLATE "C" NOT NULL,
    path     text COLLATE "C" NOT NULL UNIQUE,
    settled  bytea,
    target   bytea,
    digest   text,
    UNIQUE (place, table_id)
);

CREATE TABLE tarn_directory_files (
    directory bigint NOT NULL REFERENCES tarn_directories ON DELETE CASCADE,
    name      text COLLATE "C" NOT NULL,
    stored    text NOT NULL,
    size      bigint NOT NULL,
    version   text NOT NULL,
    pending   boolean NOT NULL,
    PRIMARY KEY (directory, name)
);
CREATE INDEX ON tarn_directory_files (directory) WHERE pending;
