-- +goose Up
-- Roles and protections. They are outside the branches, so that no commit can change its own gate.
CREATE TABLE tarn_rules (
    kind text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (kind, name)
);

-- Its one row changes with every rule, which tells a server that its copy of them is stale.
CREATE TABLE tarn_rules_version (version bigint NOT NULL);
INSERT INTO tarn_rules_version VALUES (1);

CREATE TABLE tarn_tokens (
    id         text COLLATE "C" PRIMARY KEY,
    hash       bytea NOT NULL,
    principal  text NOT NULL,
    comment    text NOT NULL,
    -- The token for which OAuth2 has issued this one.
    parent     text COLLATE "C" REFERENCES tarn_tokens,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    expires_at timestamptz,
    revoked_at timestamptz
);
CREATE INDEX ON tarn_tokens (parent, expires_at);

CREATE TABLE tarn_audit (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor   text NOT NULL,
    action  text NOT NULL,
    subject text NOT NULL,
    detail  text NOT NULL
);
CREATE INDEX ON tarn_audit (at);
