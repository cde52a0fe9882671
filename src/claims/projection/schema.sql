-- One row: the state of the ledger and the rules that are projected, and how many admitted claims and words of theirs there are.
CREATE TABLE summary (milestone TEXT NOT NULL, rules TEXT NOT NULL, claims REAL NOT NULL, words REAL NOT NULL) STRICT;

-- What the judge last said of each claim, without any work tree. `footing` is there if a work tree can change the state.
-- Times are in microseconds, and `time` is that of the withdrawal that agents are told of, or else of the proposal.
CREATE TABLE claims (
    id INTEGER PRIMARY KEY,
    place INTEGER NOT NULL,
    state TEXT NOT NULL,
    time INTEGER,
    length INTEGER NOT NULL,
    footing TEXT
) STRICT;
CREATE INDEX claims_by_state ON claims (state, footing IS NULL, length);
CREATE TABLE verdicts (claim INTEGER PRIMARY KEY, verdict TEXT NOT NULL) STRICT;

-- What each verdict rests on: the ledger's look-ups, and a span of time in which no expiry that was read falls.
CREATE TABLE reads (lookup INTEGER, claim INTEGER, PRIMARY KEY (lookup, claim)) STRICT, WITHOUT ROWID;
CREATE TABLE spans (claim INTEGER PRIMARY KEY, since INTEGER NOT NULL, until INTEGER NOT NULL) STRICT;
CREATE INDEX spans_by_start ON spans (since);
CREATE INDEX spans_by_end ON spans (until);

-- What claims are found by. A key or a term is a hash.
CREATE TABLE keys (key INTEGER, claim INTEGER, PRIMARY KEY (key, claim)) STRICT, WITHOUT ROWID;
CREATE INDEX keys_by_claim ON keys (claim);
CREATE TABLE terms (
    term INTEGER,
    claim INTEGER,
    count INTEGER NOT NULL,
    length INTEGER NOT NULL,
    PRIMARY KEY (term, claim)
) STRICT, WITHOUT ROWID;
-- Every path that a pattern covers has the step `name` and the text `literal`. Either may be empty.
CREATE TABLE patterns (
    name TEXT,
    literal TEXT,
    pattern TEXT,
    claim INTEGER,
    PRIMARY KEY (name, literal, pattern, claim)
) STRICT, WITHOUT ROWID;

-- The patterns of the claims that are admitted or unresolved, or may stand in. Every command that a pattern matches has its `key`.
CREATE TABLE commands (
    key TEXT,
    pattern TEXT,
    is_forbidden INTEGER,
    claim INTEGER,
    PRIMARY KEY (key, pattern, is_forbidden, claim)
) STRICT, WITHOUT ROWID;
CREATE INDEX commands_by_claim ON commands (claim);
