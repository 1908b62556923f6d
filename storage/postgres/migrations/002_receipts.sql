-- +goose Up
CREATE TABLE tarn_receipts (
    key  text COLLATE "C" PRIMARY KEY,
    at   timestamptz NOT NULL,
    data bytea NOT NULL
);
CREATE INDEX ON tarn_receipts (at);
