-- +goose Up
-- The signature of an entry's record, by package signature. One with all bits set may hold any value.
ALTER TABLE entries ADD COLUMN word0 INTEGER NOT NULL DEFAULT -1;
ALTER TABLE entries ADD COLUMN word1 INTEGER NOT NULL DEFAULT -1;
ALTER TABLE entries ADD COLUMN word2 INTEGER NOT NULL DEFAULT -1;
ALTER TABLE entries ADD COLUMN word3 INTEGER NOT NULL DEFAULT -1;

DROP INDEX entries_by_state;
CREATE INDEX entries_by_state ON entries (state, id, time, agent, workflow, context, run, kind, word0, word1, word2, word3);
DROP INDEX entries_by_code;
CREATE INDEX entries_by_code ON entries (code, state, id, word0, word1, word2, word3);

-- The audit counts the open errors of each batch.
CREATE INDEX errors_by_batch ON entries (txn) WHERE state = 'open' AND kind != 'deferred';
