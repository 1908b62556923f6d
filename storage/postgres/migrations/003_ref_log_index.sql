-- +goose Up
-- Finds a deletion or a reset among the commits of a busy branch.
CREATE INDEX ON tarn_ref_log (at, version) WHERE action NOT IN ('commit', 'merge');
