-- +goose Up
-- Every move of a ref reads this table, so what changes with each delivery is kept out of it.
CREATE TABLE tarn_webhooks (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text COLLATE "C" NOT NULL,
    url        text NOT NULL,
    secret     text NOT NULL, -- its name, never its value
    refs       text COLLATE "C" NOT NULL,
    keys_like  text COLLATE "C" GENERATED ALWAYS AS (replace(replace(lower(refs), '_', '\_'), '*', '%')) STORED,
    kinds      text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp()
);
CREATE UNIQUE INDEX ON tarn_webhooks (lower(name));

-- One row for each webhook.
CREATE TABLE tarn_deliveries (
    webhook      bigint PRIMARY KEY,
    claim        bigint NOT NULL DEFAULT 0, -- grows with each claim, which ends the one before
    due_at       timestamptz NOT NULL DEFAULT statement_timestamp(), -- the end of a lease or of a backoff
    failures     integer NOT NULL DEFAULT 0,
    last_error   text NOT NULL DEFAULT '',
    delivered_at timestamptz
) WITH (fillfactor = 50);

-- Events that have yet to be delivered. A foreign key would let the deletion of a webhook fail a commit.
CREATE TABLE tarn_events (
    webhook  bigint NOT NULL,
    -- Drawn while the ref's row is locked, so one ref's events are numbered, and become visible, in order.
    position bigint GENERATED ALWAYS AS IDENTITY,
    id       uuid NOT NULL DEFAULT gen_random_uuid(),
    kind     text NOT NULL,
    ref      text NOT NULL,
    at       timestamptz NOT NULL,
    author   text NOT NULL, -- of the move, which for a batch is its last commit's
    old_head bytea,
    new_head bytea NOT NULL,
    PRIMARY KEY (webhook, position)
);
