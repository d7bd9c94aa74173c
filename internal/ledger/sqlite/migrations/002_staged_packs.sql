-- +goose Up
-- A staged pack was written ahead of its commit, and counts only from then.
ALTER TABLE key_packs ADD COLUMN staged BOOLEAN NOT NULL DEFAULT false;
CREATE INDEX staged_packs ON key_packs (id) WHERE staged;
DROP INDEX key_packs_by_age;
CREATE INDEX key_packs_by_age ON key_packs (scope, agent, kept_from) WHERE NOT staged;
