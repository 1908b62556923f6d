-- +goose Up
ALTER TABLE tarn_directories
    ADD COLUMN pinned     boolean NOT NULL DEFAULT false,
    ADD COLUMN was_shared boolean NOT NULL DEFAULT false;
