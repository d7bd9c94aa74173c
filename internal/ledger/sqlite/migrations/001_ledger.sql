-- +goose Up
CREATE TABLE identity (
    id       TEXT NOT NULL,
    last_txn INTEGER NOT NULL
);
-- TxnIDs have 15 digits, so they are exact in JSON and Lua.
INSERT INTO identity VALUES (lower(hex(randomblob(16))), (100000 + abs(random() % 800000)) * 1000000000);

CREATE TABLE batches (
    txn       INTEGER PRIMARY KEY,
    scope     TEXT NOT NULL,
    collector TEXT NOT NULL,
    source    TEXT NOT NULL,
    batch     TEXT NOT NULL
);
CREATE INDEX batches_by_source ON batches (scope, collector, source);

CREATE TABLE marks (
    scope     TEXT NOT NULL,
    collector TEXT NOT NULL,
    source    TEXT NOT NULL,
    mark      TEXT NOT NULL,
    PRIMARY KEY (scope, collector, source)
) WITHOUT ROWID;

CREATE TABLE agents (
    scope    TEXT NOT NULL,
    agent    TEXT NOT NULL,
    -- What the agent's state means; empty if it has none or has left the workflow.
    meaning  TEXT NOT NULL DEFAULT '',
    -- The last number given to a thing that it staged.
    sequence INTEGER NOT NULL DEFAULT 0,
    -- The newest record time among its purged keys.
    horizon  INTEGER,
    PRIMARY KEY (scope, agent)
) WITHOUT ROWID;

-- Times are Unix seconds. keys holds 16-byte fingerprints, back to back.
CREATE TABLE key_packs (
    id        INTEGER PRIMARY KEY,
    scope     TEXT NOT NULL,
    agent     TEXT NOT NULL,
    kept_from INTEGER NOT NULL,
    newest    INTEGER NOT NULL,
    keys      BLOB NOT NULL
);
CREATE INDEX key_packs_by_age ON key_packs (scope, agent, kept_from);

-- The cancelled batches in a row of a run that aborts after some number of them.
CREATE TABLE streaks (
    run       INTEGER PRIMARY KEY,
    cancelled INTEGER NOT NULL
);

CREATE TABLE closed_runs (
    run     INTEGER PRIMARY KEY,
    aborted BOOLEAN NOT NULL
);

CREATE TABLE queue_limits (
    scope   TEXT PRIMARY KEY,
    batches INTEGER NOT NULL
);

CREATE TABLE chunks (
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    part    INTEGER NOT NULL,
    logged  BOOLEAN NOT NULL,
    scope   TEXT NOT NULL,
    agent   TEXT NOT NULL,
    untaken INTEGER NOT NULL,
    chunk   TEXT NOT NULL,
    data    BLOB NOT NULL,
    UNIQUE (txn, attempt, part)
);
CREATE INDEX logs ON chunks (scope, agent, txn, part) WHERE logged;

CREATE TABLE states (
    id      INTEGER PRIMARY KEY,
    scope   TEXT NOT NULL,
    agent   TEXT NOT NULL,
    key     TEXT NOT NULL,
    open    BOOLEAN NOT NULL,
    records INTEGER NOT NULL,
    -- Unix milliseconds.
    due     INTEGER NOT NULL,
    data    BLOB,
    UNIQUE (scope, agent, key)
);
CREATE INDEX states_by_due ON states (scope, agent, open, due, id, records);
