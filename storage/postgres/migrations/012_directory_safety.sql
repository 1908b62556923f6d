-- +goose Up
ALTER TABLE tarn_directories
    -- The copy of the database in which the row was last known to describe the directory.
    ADD COLUMN checked_in text NOT NULL DEFAULT '',
    -- The name of the file that was written to the warehouse before the directory's last change.
    ADD COLUMN stamp      text NOT NULL DEFAULT '',
    -- The time of its _SUCCESS file when it was last recorded whole, in Unix nanoseconds.
    ADD COLUMN recorded_job bigint NOT NULL DEFAULT 0,
    -- The stored names of the files that a commit is about to take from the directory.
    ADD COLUMN recording  text[];
UPDATE tarn_directories SET checked_in = tableoid::text;

-- How many of some Trino queries that write to one folder have ended, where their calls did not say which.
CREATE TABLE tarn_directory_queries (
    directory bigint NOT NULL REFERENCES tarn_directories ON DELETE CASCADE,
    folder    text COLLATE "C" NOT NULL,
    queries   text[] NOT NULL,
    ended     integer NOT NULL,
    PRIMARY KEY (directory, folder)
);

-- Folders in which a table's files can outlast it. file is one that was there at the drop, or empty for any.
CREATE TABLE tarn_kept_folders (
    folder text COLLATE "C" PRIMARY KEY,
    file   text NOT NULL
);

-- Folders outside Tarn's own that were empty when an engine asked for the name that goes with them.
CREATE TABLE tarn_empty_folders (
    folder  text COLLATE "C" PRIMARY KEY,
    seen_at timestamptz NOT NULL
);
CREATE INDEX ON tarn_empty_folders (seen_at);
