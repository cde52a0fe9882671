-- Format 3 is format 2 with this table.

-- The records and claims that have been seen on the team's ref, by evidence id or claim id. `is_own` says that one was
-- also imported or proposed here. Whatever has no row is this ledger's own, and has never left it.
CREATE TABLE shared (
    id INTEGER PRIMARY KEY,
    is_own INTEGER NOT NULL
) STRICT;
