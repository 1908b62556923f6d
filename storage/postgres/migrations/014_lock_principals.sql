-- +goose Up
-- Empty for the servers' own locks, and where nobody is authenticated.
ALTER TABLE tarn_locks ADD COLUMN principal text NOT NULL DEFAULT '';
