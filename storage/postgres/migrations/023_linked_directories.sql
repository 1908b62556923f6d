-- +goose Up
-- A linked directory has a log that names inherited files where they are stored, and no copies of them.
ALTER TABLE tarn_directories ADD COLUMN is_linked boolean NOT NULL DEFAULT false;
