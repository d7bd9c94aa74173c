-- +goose Up
-- A pack holds the states of a log whose keys have a hash up to last, and above that of the pack before.
CREATE TABLE state_packs (
    id       INTEGER PRIMARY KEY,
    scope    TEXT NOT NULL,
    agent    TEXT NOT NULL,
    last     INTEGER NOT NULL,
    records  INTEGER NOT NULL,
    -- When the first state with records is due, and the first without, in Unix milliseconds.
    open_due INTEGER,
    idle_due INTEGER,
    states   BLOB NOT NULL,
    UNIQUE (scope, agent, last)
);
CREATE INDEX open_state_packs ON state_packs (scope, agent, open_due, last, records) WHERE open_due IS NOT NULL;
CREATE INDEX idle_state_packs ON state_packs (scope, agent, idle_due, last) WHERE idle_due IS NOT NULL;

-- Opening the ledger moves these to packs.
DROP INDEX states_by_due;
ALTER TABLE states RENAME TO unpacked_states;
