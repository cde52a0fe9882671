-- One row: the state of the ledger that is indexed, and how many approved claims and words of theirs there are.
CREATE TABLE summary (milestone TEXT NOT NULL, claims REAL NOT NULL, words REAL NOT NULL) STRICT;

-- `stage` follows from the kinds of a claim's entries. Times are in microseconds. `admitted_under` is the policy under
-- which the claim was last judged and found admitted, unless an entry has borne on it since.
CREATE TABLE claims (
    id INTEGER PRIMARY KEY,
    stage TEXT NOT NULL,
    is_always INTEGER NOT NULL,
    time INTEGER,
    expiry INTEGER,
    length INTEGER NOT NULL,
    admitted_under TEXT
) STRICT;
CREATE INDEX claims_in_order ON claims (stage, is_always, time);

CREATE TABLE revisions (earlier INTEGER, claim INTEGER, PRIMARY KEY (earlier, claim)) STRICT, WITHOUT ROWID;
-- `statement` is a hash of it without case, spacing and punctuation.
CREATE TABLE statements (statement INTEGER, claim INTEGER, PRIMARY KEY (statement, claim)) STRICT, WITHOUT ROWID;
CREATE TABLE citations (evidence INTEGER, claim INTEGER, PRIMARY KEY (evidence, claim)) STRICT, WITHOUT ROWID;

-- The rest is of approved claims only.
CREATE TABLE terms (
    term INTEGER,
    claim INTEGER,
    count INTEGER NOT NULL,
    length INTEGER NOT NULL,
    PRIMARY KEY (term, claim)
) STRICT, WITHOUT ROWID;

-- `name` is a step of every path that the pattern covers, or is empty if there is no such step.
CREATE TABLE patterns (name TEXT, pattern TEXT, claim INTEGER, PRIMARY KEY (name, pattern, claim)) STRICT, WITHOUT ROWID;

CREATE TABLE quotes (claim INTEGER NOT NULL, path TEXT NOT NULL, text TEXT NOT NULL) STRICT;
CREATE INDEX quotes_by_claim ON quotes (claim);
CREATE INDEX quotes_by_path ON quotes (path);
