-- +goose Up
-- One row for each long merge, which its server renews. A try is one server's run of a request.
CREATE TABLE tarn_running_merges (
    try        text COLLATE "C" PRIMARY KEY,
    id         text COLLATE "C" NOT NULL UNIQUE,
    receipt    text COLLATE "C" NOT NULL UNIQUE,
    body       bytea NOT NULL,
    expires_at timestamptz NOT NULL
);
