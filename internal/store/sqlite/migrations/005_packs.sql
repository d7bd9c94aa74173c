-- +goose Up
-- A row of entries with several members stands for those with the IDs from its own on, which are alike in
-- all its columns but start, number and entry. Their offsets lie from start to start + reach.
ALTER TABLE entries ADD COLUMN members INTEGER NOT NULL DEFAULT 1;
ALTER TABLE entries ADD COLUMN reach INTEGER NOT NULL DEFAULT 0;

-- What differs between the members of such a row.
CREATE TABLE packs (
    id           INTEGER PRIMARY KEY,
    descriptions BLOB NOT NULL,
    signatures   BLOB NOT NULL,
    contents     BLOB NOT NULL
);

DROP INDEX entries_by_kind;
CREATE INDEX entries_by_kind ON entries (kind, workflow, context, run, code, bound_to, members) WHERE state = 'open';
DROP INDEX errors_by_batch;
CREATE INDEX errors_by_batch ON entries (txn, members) WHERE state = 'open' AND kind != 'deferred';

-- IDs are reserved in ranges.
INSERT INTO sqlite_sequence SELECT 'entries', 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'entries');
