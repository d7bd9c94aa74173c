-- +goose Up
-- The XXH3 of keys, with newest as the seed. Packs that were stored before have none.
ALTER TABLE key_packs ADD COLUMN checksum INTEGER;
