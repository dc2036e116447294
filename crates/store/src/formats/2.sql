-- From format 1 to format 2.

-- Counts the times that the run's blocks were written anew, which renumbers its pieces.
ALTER TABLE runs ADD COLUMN generation INTEGER NOT NULL DEFAULT 0;
-- The length of the log after its newest control record. A command that was judged before that is judged again.
ALTER TABLE runs ADD COLUMN controlled INTEGER NOT NULL DEFAULT 0;

-- When it came to this store. An imported run keeps its times of receipt, and must not expire at once.
ALTER TABLE runs ADD COLUMN created INTEGER NOT NULL DEFAULT 0;

-- With an object store, a block of pieces is there under this key, and its `data` is empty.
ALTER TABLE sealed_blocks ADD COLUMN object TEXT;
ALTER TABLE sealed_blocks ADD COLUMN object_bytes INTEGER NOT NULL DEFAULT 0;

-- Objects that no block refers to, with when they may be deleted.
CREATE TABLE garbage (
    object TEXT PRIMARY KEY,
    due    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What is not about one run, such as tokens and leases.
CREATE TABLE entries (
    kind    TEXT NOT NULL,
    key     TEXT NOT NULL,
    value   TEXT NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT, WITHOUT ROWID;

CREATE INDEX routes_by_run ON routes (run);

-- When the run last received anything. It is 0 until the run has been derived in this format.
ALTER TABLE run_index ADD COLUMN received INTEGER NOT NULL DEFAULT 0;

-- Derived, and now compressed.
DROP TABLE run_summaries;
CREATE TABLE run_summaries (
    run     INTEGER PRIMARY KEY,
    summary BLOB NOT NULL
) STRICT;

-- Derived: what the agent pages keep of each run. The times are null if no agent worked in it.
CREATE TABLE sheets (
    run          INTEGER PRIMARY KEY,
    epoch        INTEGER NOT NULL,
    observations INTEGER NOT NULL,
    project      TEXT NOT NULL,
    first        INTEGER,
    last         INTEGER,
    data         BLOB NOT NULL
) STRICT;
CREATE INDEX sheets_by_last ON sheets (last, first, epoch, project);
