-- +goose Up
CREATE TABLE tarn_named_partitions (
    directory bigint NOT NULL REFERENCES tarn_directories ON DELETE CASCADE,
    folder    text COLLATE "C" NOT NULL,
    PRIMARY KEY (directory, folder)
);
