//! The library's error type.

use std::path::Path;
use std::{fmt, io};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

pub use super::hint::Hint;
use super::secrets::mask_secrets;
use super::text::{display_as_serialized, printable};

/// How many problems are listed for one file.
pub(crate) const MAX_PROBLEMS: usize = 20;

/// The result of a fallible operation.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Something that went wrong, or a warning. Match on [`Problem::code`]. It displays as one line for a person at a terminal,
/// which is also its `message` in JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The stable name of what happened.
    pub code: Code,
    /// What was found, as one printable line. It never quotes a session's content, or a credential.
    pub message: String,
    /// What to do about it, where that depends on who is reading.
    pub hint: Option<Box<Hint>>,
    /// A JSON Pointer to the offending value, or to the object that lacks a key.
    pub pointer: Option<String>,
    /// The id of the TRACE event concerned.
    pub event: Option<Box<str>>,
    /// The index of the first bad ledger entry, from 0.
    pub entry: Option<u64>,
    /// The `trace_version` that is not accepted, escaped and cut short.
    pub version: Option<Box<str>>,
}

impl Problem {
    /// Any credential in the message is masked, and hidden characters are escaped.
    pub fn new(code: Code, message: impl AsRef<str>) -> Self {
        Self {
            code,
            message: printable(&mask_secrets(message.as_ref())).into_owned(),
            hint: None,
            pointer: None,
            event: None,
            entry: None,
            version: None,
        }
    }

    /// A failure to `action` ("read", "write") a file.
    #[must_use]
    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        Self::new(Code::Io, format!("cannot {action} {}: {error}", path.display()))
    }

    pub(crate) fn hint(self, hint: Hint) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Its line without the hint, for quoting in another problem.
    pub(crate) fn finding(&self) -> String {
        if self.code.is_spoken() { format!("{} ({})", self.message, self.code) } else { self.message.clone() }
    }

    pub(crate) fn at(self, pointer: impl Into<String>) -> Self {
        Self { pointer: Some(mask_secrets(&pointer.into()).into()), ..self }
    }

    pub(crate) fn about_event(self, id: &str) -> Self {
        Self { event: Some(mask_secrets(id).into()), ..self }
    }

    /// Says first where the problem lies: in which file, say.
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{}: {}", printable(&mask_secrets(&place.to_string())), self.message), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.finding())?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {}", printable(&mask_secrets(&hint.to_string()))))
    }
}

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { code, pointer, event, entry, version, .. } = self;
        let all = [
            ("code", json!(code)),
            ("message", json!(self.to_string())),
            ("pointer", json!(pointer)),
            ("event", json!(event)),
            ("entry", json!(entry)),
            ("version", json!(version)),
        ];
        serializer.collect_map(all.into_iter().filter(|(_, value)| !value.is_null()))
    }
}

impl Code {
    /// A script may have only standard error to learn of these from, so a problem's line names them.
    fn is_spoken(self) -> bool {
        use Code::{
            AgentShell, DuplicateClaim, KeyUnprotected, NotSent, QuoteNotCommitted, RemoteChanged, ScrubRefused,
            TeamRefMissing,
        };
        [
            AgentShell,
            Self::DeadPath,
            DuplicateClaim,
            KeyUnprotected,
            NotSent,
            QuoteNotCommitted,
            RemoteChanged,
            ScrubRefused,
            TeamRefMissing,
        ]
        .contains(&self)
    }
}

impl std::error::Error for Problem {}

display_as_serialized!(Code);

/// The broad class of a [`Code`], in rising order of exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Class {
    /// The work was done, with something worth knowing.
    Warning,
    /// The work could not run.
    Unavailable,
    /// The input was refused.
    Refused,
    /// The input contradicts what the ledger holds.
    Conflict,
    /// A check said no.
    Denied,
}

impl Class {
    /// The exit code of a command that ends this way.
    #[must_use]
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Warning => 0,
            Self::Unavailable => 1,
            Self::Refused => 3,
            Self::Conflict => 4,
            Self::Denied => 5,
        }
    }
}

macro_rules! codes {
    ($($class:ident { $($(#[$doc:meta])* $code:ident,)* })*) => {
        /// What a [`Problem`] is about. In JSON a code is written in `snake_case`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Code {
            $($($(#[$doc])* $code,)*)*
        }

        impl Code {
            #[cfg(test)]
            const ALL: &[Self] = &[$($(Self::$code,)*)*];

            /// The class that this code belongs to.
            #[must_use]
            pub fn class(self) -> Class {
                match self {
                    $($(Self::$code)|* => Class::$class,)*
                }
            }
        }
    };
}

codes! {
    Warning {
        /// An event has no timestamp.
        TimestampMissing,
        /// A timestamp has no zone, and is taken as UTC.
        TimestampWithoutZone,
        /// A file was passed over.
        Skipped,
        /// There is no ledger yet, so it was read as empty.
        NoLedger,
        /// No session belongs to the project.
        NoSessions,
        /// An event was passed over, because it has been erased here.
        EventErased,
        /// A text holds a credential, and was stored as it is.
        SecretFound,
        /// A credential was replaced by a marker.
        SecretMasked,
        /// The stored record of an event holds a credential.
        SecretStored,
        /// `policy.json` is not the team's policy, and has no effect.
        PolicyDiffers,
        /// Claims await a review.
        NeedsReview,
        /// The settings' pin has changed, and should be committed.
        PinChanged,
        /// Something on the remote or in a bundle does not verify, and was left out.
        ItemIgnored,
        /// No admitted claim has this scope.
        UnknownScope,
        /// Sessions of the project have events that are not in the ledger yet.
        NotImported,
        /// Claims that were admitted have left context.
        Unresolved,
        /// The ledger holds something that the remote lacked at the last sync.
        NotSent,
        /// A take-back or an erasure is not signed, and stands in this ledger alone.
        UnsignedTakeBack,
        /// The repository's ignore rules keep the settings out of Git.
        IgnoredByGit,
        /// Git's folder holds the ledger of a project whose folder is gone.
        OrphanedLedger,
        /// A proposal repeats the statement of a claim that is admitted or awaits review.
        DuplicateClaim,
        /// An amended claim quotes lines that other work trees may not have yet.
        NewQuote,
        /// A claim that has never been admitted quotes lines that are not committed, and stays here until they are.
        QuoteNotCommitted,
        /// Versions of one claim are admitted side by side, or have superseded each other.
        UnsettledVersions,
        /// The claims that no call brings are more than an agent's start has room for.
        BriefingFull,
        /// A host's file has the hooks of an earlier release.
        HooksOutdated,
        /// The team has begun to use something that an earlier release does not understand.
        UpgradeNeeded,
        /// No evidence meets the filters of a report.
        NothingFound,
        /// A claim's pattern matches no file.
        DeadPath,
        /// Claims that await review quote lines that this work tree lacks.
        AwaitsCode,
    }
    Unavailable {
        /// A file could not be read or written.
        Io,
        /// There is no ledger at the path.
        LedgerMissing,
        /// The file is not a Proofpress ledger.
        NotALedger,
        /// The ledger was written by a later release.
        LedgerTooNew,
        /// The ledger does not hold what was written to it.
        LedgerDamaged,
        /// Another process held the ledger for the whole wait.
        LedgerLocked,
        /// Git failed, or the repository, ref or identity is missing.
        Git,
        /// The signing key that the ledger once had is gone.
        KeyLost,
        /// `ssh-keygen` failed or was cancelled, and nothing was written.
        SigningFailed,
        /// A project has two different ledgers, or two signing keys.
        TwoLedgers,
        /// The project has no ledger, but may have had one before it was moved.
        LedgerMoved,
        /// A ledger came with a checkout, and was not read.
        ForeignLedger,
        /// The team's ref has gone from the remote, and take-backs may have gone with it.
        TeamRefMissing,
    }
    Refused {
        /// The input is larger than its limit.
        FileTooLarge,
        /// The bytes are not UTF-8, nor UTF-16 with a byte order mark.
        BadEncoding,
        /// The text is not JSON.
        MalformedJson,
        /// The JSON is not an object with a `trace_version`.
        NotASession,
        /// The `trace_version` is not pinned.
        UnsupportedVersion,
        /// A required field is absent.
        MissingField,
        /// A kept key is given twice.
        DuplicateKey,
        /// A value has the wrong type, or breaks a rule of the profile.
        InvalidValue,
        /// A kept text is larger than 1 MiB.
        TextTooLong,
        /// The file is not a JSON Schema that can be used offline.
        InvalidSchema,
        /// The session breaks the whole pinned schema.
        SchemaViolation,
        /// The session is too deep or too malformed for the schema validator.
        NotValidatable,
        /// The id is malformed, or not in the ledger.
        UnknownId,
        /// The reference could name more than one event.
        AmbiguousId,
        /// The proposal breaks a rule for claims.
        InvalidProposal,
        /// The policy file is malformed.
        InvalidPolicy,
        /// The signing or public key is malformed.
        InvalidKey,
        /// A file given as input is the ledger itself.
        LedgerAsInput,
        /// TRACE's registry of projects is malformed.
        InvalidRegistry,
        /// The evidence or claim has been erased.
        Erased,
        /// A text holds a credential, and was refused. In JSON this too is `secret_found`.
        #[serde(rename(serialize = "secret_found"))]
        SecretRefused,
        /// The settings file is malformed.
        InvalidSettings,
        /// There is no team, so the reviewer has to be named.
        ReviewerMissing,
        /// A file of the agent's host cannot be parsed, so nothing was changed.
        InvalidHostFile,
        /// The file changed while it was being read.
        FileChanged,
    }
    Conflict {
        /// Other content is stored under this identity.
        ImmutableConflict,
        /// A stored open decision has since been resolved.
        DecisionResolved,
        /// A stored session without a project key has since been given one.
        SessionAdopted,
        /// Two clones hold one event in forms that really differ.
        DifferingForms,
    }
    Denied {
        /// The rules forbid this review or supersession.
        ReviewForbidden,
        /// The ledger, a checkpoint or a proof does not verify.
        VerificationFailed,
        /// The ledger's team is not the pinned one.
        TeamMismatch,
        /// There is no signing key, or it is not that reviewer's.
        NotAMember,
        /// The rules forbid this change of the team, or there is no team.
        TeamChangeForbidden,
        /// A claim cannot leave this ledger, because of a secret or its size.
        ClaimWithheld,
        /// The team's chain has forked on the remote, and no pin says which branch to follow.
        TeamForked,
        /// A command that only a person may run was run in an agent's shell.
        AgentShell,
        /// The signing key has no passphrase, so an agent could use it.
        KeyUnprotected,
        /// The ledger's remote has a new URL, where the team's ref is not.
        RemoteChanged,
        /// The remote refuses the forced push that takes erased text out of the ref's history.
        ScrubRefused,
        /// An earlier version of a claim would keep the words that are to be erased.
        OtherVersions,
        /// The change would loosen a policy that is in use.
        PolicyInUse,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_code_with_its_exit_code() {
        let manual = include_str!("../../docs/errors.md");
        for code in Code::ALL {
            let name = serde_json::to_value(code).unwrap();
            let row = manual.lines().find(|line| line.starts_with(&format!("| {}: ", code.class().exit_code())));
            assert!(row.unwrap().contains(&format!("`{}`", name.as_str().unwrap())), "docs/errors.md lacks {name}");
        }
    }
}
