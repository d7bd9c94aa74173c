-- +goose Up
-- A pack whose keys are empty has them in a file: size bytes from start. It gets its row only with its commit.
DELETE FROM key_packs WHERE staged;
DROP INDEX staged_packs;
DROP INDEX key_packs_by_age;
-- To drop the column would write every pack again. It is 0 in all rows.
ALTER TABLE key_packs RENAME COLUMN staged TO size;
ALTER TABLE key_packs ADD COLUMN file TEXT NOT NULL DEFAULT '';
ALTER TABLE key_packs ADD COLUMN start INTEGER NOT NULL DEFAULT 0;
CREATE INDEX key_packs_by_age ON key_packs (scope, agent, kept_from);
CREATE INDEX key_packs_by_file ON key_packs (file) WHERE file != '';
