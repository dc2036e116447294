-- From format 1 to format 2.

-- Derived: what Agent360 keeps of each run. The times are null if no agent worked in it.
CREATE TABLE sheets (
    run          INTEGER PRIMARY KEY,
    epoch        INTEGER NOT NULL,
    observations INTEGER NOT NULL,
    project      TEXT NOT NULL,
    first        INTEGER,
    last         INTEGER,
    data         BLOB NOT NULL
) STRICT;
