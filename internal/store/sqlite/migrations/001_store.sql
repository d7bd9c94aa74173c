-- +goose Up
CREATE TABLE ledger (id TEXT NOT NULL);

CREATE TABLE runs (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    run     TEXT NOT NULL,
    state   TEXT NOT NULL DEFAULT '',
    message TEXT NOT NULL DEFAULT ''
);

CREATE TABLE lookup_tables (
    checksum TEXT PRIMARY KEY,
    content  BLOB NOT NULL
);

CREATE TABLE entries (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    txn         INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('staged', 'open', 'closed')),
    bound_to    TEXT NOT NULL DEFAULT '',
    replayed_by INTEGER,
    scope       TEXT NOT NULL,
    run         INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    code        TEXT NOT NULL,
    entry       TEXT NOT NULL,
    UNIQUE (txn, attempt, number)
);
CREATE INDEX open_entries ON entries (bound_to, id) WHERE state = 'open';

CREATE TABLE pieces (
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    number  INTEGER NOT NULL,
    part    INTEGER NOT NULL,
    data    BLOB,
    PRIMARY KEY (txn, attempt, number, part)
);

CREATE TABLE events (
    id      TEXT NOT NULL UNIQUE,
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    shown   INTEGER NOT NULL,
    event   TEXT NOT NULL
);
CREATE INDEX staged_events ON events (txn) WHERE NOT shown;

CREATE TABLE audits (
    txn   INTEGER PRIMARY KEY,
    run   INTEGER NOT NULL,
    audit TEXT NOT NULL
);
CREATE INDEX audits_by_run ON audits (run);
