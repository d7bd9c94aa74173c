-- +goose Up
-- Times are microseconds since 1970.
CREATE TABLE ledger (id TEXT NOT NULL);

CREATE TABLE documents (
    name    TEXT PRIMARY KEY,
    content BLOB NOT NULL
);

CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    version  INTEGER NOT NULL,
    replay   BOOLEAN NOT NULL,
    time     INTEGER NOT NULL,
    -- Each keyword stands between line ends.
    keywords TEXT NOT NULL,
    state    TEXT NOT NULL,
    -- Served, and not ended.
    active   BOOLEAN NOT NULL,
    post     TEXT UNIQUE,
    firing   TEXT UNIQUE,
    run      TEXT NOT NULL,
    progress TEXT NOT NULL,
    summary  TEXT NOT NULL
);
CREATE INDEX active_runs ON runs (id) WHERE active;
CREATE INDEX runs_by_scope ON runs (workflow, context, replay, id);

CREATE TABLE versions (
    workflow TEXT NOT NULL,
    number   INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    version  TEXT NOT NULL,
    PRIMARY KEY (workflow, number)
);

CREATE TABLE files (
    checksum TEXT PRIMARY KEY,
    time     INTEGER NOT NULL,
    content  BLOB
);

CREATE TABLE entries (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    txn         INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    state       TEXT NOT NULL CHECK (state IN ('staged', 'open', 'replayed', 'discarded')),
    bound_to    TEXT NOT NULL DEFAULT '',
    closed      INTEGER NOT NULL DEFAULT 0,
    replayed_by INTEGER NOT NULL DEFAULT 0,
    revision    INTEGER NOT NULL DEFAULT 0,
    parts       INTEGER NOT NULL,
    workflow    TEXT NOT NULL,
    context     TEXT NOT NULL,
    run         INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    tries       INTEGER NOT NULL,
    -- Users choose codes and the names of files, so these are any bytes.
    code        BLOB,
    folder      BLOB,
    file        BLOB,
    start       INTEGER NOT NULL,
    entry       TEXT NOT NULL,
    UNIQUE (txn, attempt, number)
);
CREATE INDEX entries_by_key ON entries (bound_to, id) WHERE state = 'open';
CREATE INDEX entries_by_binding ON entries (bound_to, id) WHERE bound_to != '';
CREATE INDEX entries_by_kind ON entries (kind, workflow, context, run, code, bound_to) WHERE state = 'open';
-- A search that matches little reads this index, and not the entries.
CREATE INDEX entries_by_state ON entries (state, id, time, agent, workflow, context, run, kind);
CREATE INDEX entries_by_code ON entries (code, state, id);
CREATE INDEX entries_by_file ON entries (file, state, id);
CREATE INDEX entries_by_replay ON entries (replayed_by, start) WHERE state = 'replayed';

CREATE TABLE pieces (
    txn      INTEGER NOT NULL,
    attempt  INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    part     INTEGER NOT NULL,
    data     BLOB,
    PRIMARY KEY (txn, attempt, number, revision, part)
);

-- The entries that a search by field values has chosen.
CREATE TABLE tags (
    tag   TEXT NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (tag, entry)
);
CREATE INDEX tags_by_entry ON tags (entry);

CREATE TABLE changes (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    entry  INTEGER NOT NULL,
    change TEXT NOT NULL
);
CREATE INDEX changes_by_entry ON changes (entry);

-- What has become of a batch's errors, which outlasts their entries.
CREATE TABLE fates (
    txn       INTEGER PRIMARY KEY,
    replayed  INTEGER NOT NULL,
    discarded INTEGER NOT NULL
);

CREATE TABLE staged_events (
    place   INTEGER PRIMARY KEY AUTOINCREMENT,
    id      TEXT NOT NULL UNIQUE,
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    event   TEXT NOT NULL
);
CREATE INDEX staged_events_by_batch ON staged_events (txn);

CREATE TABLE events (
    place    INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT NOT NULL UNIQUE,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    run      INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    type     BLOB,
    level    INTEGER NOT NULL,
    event    TEXT NOT NULL
);

CREATE TABLE audits (
    txn      INTEGER PRIMARY KEY,
    attempt  INTEGER NOT NULL,
    -- The batch that it corrects, or 0.
    corrects INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    run      INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    audit    TEXT NOT NULL
);
CREATE INDEX audits_by_run ON audits (run);
CREATE INDEX audits_by_corrected ON audits (corrects, txn) WHERE corrects != 0;

-- The pages of package trail. A search reads the keys of each, and the notes of few.
CREATE TABLE trails (
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    page    INTEGER NOT NULL,
    keys    BLOB,
    notes   BLOB NOT NULL,
    PRIMARY KEY (txn, attempt, page)
);
