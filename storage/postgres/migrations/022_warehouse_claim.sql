-- +goose Up
-- A database that has a catalog already may be a copy, whose original runs a release that writes no marker.
CREATE TABLE tarn_warehouse_claim (
    is_confirmed boolean NOT NULL,
    alone_since  timestamptz NOT NULL -- what was written before is no sign of another database
);
INSERT INTO tarn_warehouse_claim
SELECT count(*) = 0, greatest(max(updated_at), (SELECT max(at) FROM tarn_ref_log), 'epoch') FROM tarn_refs;
