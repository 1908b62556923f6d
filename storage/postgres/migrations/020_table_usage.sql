-- +goose Up
-- Who holds each table's bytes, as the last collection that listed its files found.
CREATE TABLE tarn_table_usage (
    table_id     text COLLATE "C" PRIMARY KEY,
    body         bytea NOT NULL,
    measured_by  bigint NOT NULL,
    measured_at  timestamptz NOT NULL,
    collected_at timestamptz -- the start of the last such collection that ran to its end
);
