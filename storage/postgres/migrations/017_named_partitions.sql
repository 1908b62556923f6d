-- +goose Up
CREATE TABLE tarn_named_partitions (
    directory bigint NOT NULL REFERENCES tarn_directories ON DELETE CASCADE,
    folder    text COLLATE "C" NOT NULL,
    named_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (directory, folder)
);
