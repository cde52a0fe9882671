//! What to do about a problem. Each front end words that for its reader, and `Display` is the command line's wording.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The next step after a [`Problem`](super::problem::Problem).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Hint {
    /// Look at the project's status.
    Status,
    /// Sync with the team.
    Sync,
    /// Import the project's sessions.
    Import,
    /// Look among the evidence.
    ListEvidence,
    /// Look among the claims, or among those in the state of this name.
    ListClaims(Option<String>),
    /// Look at the claim with this id.
    ShowClaim(String),
    /// Say why in a note.
    Note,
    /// Bring the claim back by amending it.
    Amend,
    /// Answer the records that overtake the claim's evidence.
    Despite,
    /// Quote the code as it is now.
    Requote,
    /// Refuse the claim with this id.
    Reject(String),
    /// Admit the right one of some versions again.
    Settle,
    /// Try again, or wait longer.
    Wait,
    /// Mend these checks, each given by its name, with what it found.
    Checks(Vec<(String, String, Hint)>),
    /// Do something that needs no command.
    Do(String),
    /// Use a command that only a terminal has.
    Terminal {
        /// The words that lead up to it.
        lead: String,
        /// What follows `proofpress`.
        command: String,
    },
}

impl Hint {
    pub(crate) fn terminal(lead: &str, command: impl Into<String>) -> Self {
        Self::Terminal { lead: lead.into(), command: command.into() }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status => f.write_str("run `proofpress status`"),
            Self::Sync => f.write_str("run `proofpress sync`"),
            Self::Import => f.write_str("run `proofpress evidence import`"),
            Self::ListEvidence => f.write_str("see `proofpress evidence list`"),
            Self::ListClaims(None) => f.write_str("see `proofpress claims list`"),
            Self::ListClaims(Some(state)) => write!(f, "run `proofpress claims list --state {state}`"),
            Self::ShowClaim(id) => write!(f, "see `proofpress claims show {id}`"),
            Self::Note => f.write_str("say why with --note"),
            Self::Amend => f.write_str("propose a new claim, or bring it back with `proofpress amend`"),
            Self::Despite => {
                f.write_str("propose a claim that cites the later evidence too, or admit this one with --despite")
            }
            Self::Requote => {
                f.write_str("restore them, or have a human amend the claim with a new quote or withdraw it")
            }
            Self::Reject(id) => write!(f, "refuse it with `proofpress review {id} --reject`"),
            Self::Settle => f.write_str("run `proofpress review CLAIM --admit --note WHY` on the right one"),
            Self::Wait => f.write_str("try again, or raise --wait"),
            Self::Checks(all) => {
                let each: Vec<_> =
                    all.iter().map(|(check, found, hint)| format!("{check} fails: {found}; {hint}")).collect();
                f.write_str(&each.join(". "))
            }
            Self::Do(advice) => f.write_str(advice),
            Self::Terminal { lead, command } => write!(f, "{lead} `proofpress {command}`"),
        }
    }
}
