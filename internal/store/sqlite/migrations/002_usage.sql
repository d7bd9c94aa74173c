-- +goose Up
-- The pages of package usage. One whose data is empty has that in a file.
CREATE TABLE usage_pages (
    txn     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    page    INTEGER NOT NULL,
    shape   TEXT NOT NULL,
    summary TEXT NOT NULL,
    data    BLOB,
    PRIMARY KEY (txn, attempt, page)
);

CREATE TABLE usage_files (
    id       TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    context  TEXT NOT NULL,
    state    TEXT NOT NULL CHECK (state IN ('reserved', 'live', 'dropped')),
    time     INTEGER NOT NULL,
    shape    TEXT NOT NULL,
    file     TEXT NOT NULL
);
