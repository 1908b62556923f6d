-- +goose Up
CREATE TABLE tarn_shared_folders (
    table_id      text COLLATE "C" NOT NULL,
    path          text NOT NULL,
    partition_key bytea NOT NULL,
    is_due        boolean NOT NULL,
    announced_at  timestamptz NOT NULL,
    listed_at     timestamptz NOT NULL,
    files         integer NOT NULL,
    newest        timestamptz NOT NULL,
    lost_at       timestamptz NOT NULL
);

CREATE UNIQUE INDEX tarn_shared_folders_path ON tarn_shared_folders (table_id, hashtextextended(path, 0));
CREATE INDEX tarn_shared_folders_announced ON tarn_shared_folders (announced_at);
CREATE INDEX tarn_shared_folders_due ON tarn_shared_folders (announced_at) WHERE is_due;
