//! Who acts, and the course that every act takes: check, sign with no lock held, check again, write.

use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fmt};

use super::rules::Rules;
use super::state::ClaimState;
use crate::canonical::Digest;
use crate::ledger::{Access, Ledger, Store, Writer};
use crate::problem::{Code, Problem, Result};
use crate::record::{Act, SignedStatement, Statement, now_text};
use crate::team::{Cancellation, Chain, Signer, pinned_chain};
use crate::text::{excerpt, visible};

/// The limit of a note or a reason.
const MAX_NOTE_BYTES: usize = 1 << 20;

type Announce = dyn Fn(&[String]) + Send + Sync;

/// A person who reviews, amends, supersedes, withdraws and erases claims, and changes the team.
///
/// Without a team their handle is taken on trust. In a team each act is signed with their SSH key, which names them.
#[derive(Clone, Default)]
#[must_use]
pub struct Reviewer {
    pub(crate) handle: Option<String>,
    ssh_key: Option<PathBuf>,
    is_key_unprotected: bool,
    no_send: bool,
    announce: Vec<Arc<Announce>>,
    pub(super) seen: Option<(Digest, ClaimState)>,
    cancellation: Option<Cancellation>,
}

/// What one part of a command comes to.
pub(super) enum Step<T> {
    /// The ledger says so already.
    Done(T),
    /// It is to be recorded. The lines tell the reviewer what they are signing.
    Record(Act, Vec<String>),
}

/// Who is acting, and under which rules.
pub(super) struct Acting<'a> {
    pub(super) rules: &'a Rules,
    pub(super) reviewer: &'a str,
    pub(super) seen: Option<(Digest, ClaimState)>,
}

impl Reviewer {
    /// A reviewer who is known only by their key, which needs a team.
    pub fn new() -> Self {
        Self::default()
    }

    /// A reviewer with this handle. In a team it must be the one that their key has.
    pub fn named(handle: &str) -> Self {
        Self { handle: Some(handle.trim().into()), ..Self::default() }
    }

    /// Signs with this private key file, or with the agent's key that this `.pub` file names. The default is
    /// `PROOFPRESS_SSH_KEY`, or else the key that Git signs with where `gpg.format` is `ssh`.
    pub fn ssh_key(self, file: impl Into<PathBuf>) -> Self {
        Self { ssh_key: Some(file.into()), ..self }
    }

    /// Allows a key file that has no passphrase, as `PROOFPRESS_UNPROTECTED_KEY=1` does. An agent could sign with it too.
    pub fn unprotected_key(self, is_key_unprotected: bool) -> Self {
        Self { is_key_unprotected, ..self }
    }

    /// Leaves what this reviewer signs for the next sync, as `PROOFPRESS_NO_SEND=1` does.
    pub fn no_send(self, no_send: bool) -> Self {
        Self { no_send, ..self }
    }

    pub(crate) fn sends_at_once(&self) -> bool {
        !self.no_send && env::var_os("PROOFPRESS_NO_SEND").is_none_or(|value| value != "1")
    }

    /// Has `announce` called, before each signing, with lines that say what is being signed. They may hold any text.
    pub fn before_signing(mut self, announce: impl Fn(&[String]) + Send + Sync + 'static) -> Self {
        self.announce.push(Arc::new(announce));
        self
    }

    /// Refuses to review, amend, withdraw or supersede a claim unless it still has the digest and the state that this person saw.
    pub fn having_seen(self, digest: Digest, state: ClaimState) -> Self {
        Self { seen: Some((digest, state)), ..self }
    }

    /// Gives up, with nothing written, if the act is cancelled while it waits for a key or for the ledger.
    #[cfg(feature = "ui")]
    pub(crate) fn unless(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    /// The handle that this reviewer's acts would be recorded under in this ledger.
    pub fn handle_in(&self, ledger: &Ledger) -> Result<String> {
        let team = ledger.open(Access::Read)?.snapshot(|store| pinned_chain(ledger, store))?;
        let key = team.as_ref().map(|_| self.key(ledger)).transpose()?;
        self.identify(team.as_ref(), key.as_ref())
    }

    pub(crate) fn key(&self, ledger: &Ledger) -> Result<Signer> {
        let key = Signer::find(self.ssh_key.as_deref(), ledger.project.working_folder())?;
        if !self.is_key_unprotected && env::var_os("PROOFPRESS_UNPROTECTED_KEY").is_none_or(|value| value != "1") {
            key.check_protected()?;
        }
        Ok(key)
    }

    pub(crate) fn identify(&self, team: Option<&Chain>, key: Option<&Signer>) -> Result<String> {
        let Some(team) = team else {
            let message = "this ledger has no team, so say who you are with --reviewer, like human:lead";
            return self.handle.clone().ok_or_else(|| Problem::new(Code::ReviewerMissing, message));
        };
        let refuse = |message: String| Err(Problem::new(Code::NotAMember, message));
        let Some(Signer { public, .. }) = key else {
            return refuse("a team was made meanwhile; run this again to sign it".into());
        };
        match (team.member_with(public), &self.handle) {
            (None, _) => refuse(format!(
                "the key {} is no member's; a member adds it with `proofpress team add`",
                public.fingerprint()
            )),
            (Some(member), Some(given)) if member != given => refuse(format!(
                "this is the key of `{}`, not of `{}`; sign with your own",
                excerpt(member),
                excerpt(given)
            )),
            (Some(member), _) => Ok(member.into()),
        }
    }

    pub(crate) fn sign(
        &self,
        key: &Signer,
        statements: &[Statement],
        lines: &[String],
    ) -> Result<Vec<SignedStatement>> {
        let Some(Statement { reviewer, .. }) = statements.first() else { return Ok(Vec::new()) };
        // The further lines of a stored text are marked, so that none can pass for one of ours.
        let marked: Vec<_> = lines.iter().map(|line| line.replace('\n', "\n    | ")).collect();
        let mut lines: Vec<_> = marked.iter().flat_map(|text| text.lines()).map(String::from).collect();
        lines.push(format!(
            "Signing as {reviewer} with {}. Touch the key or give its passphrase if it asks.",
            key.public.fingerprint()
        ));
        self.announce.iter().for_each(|announce| announce(&lines));
        key.sign(statements, self.cancellation.as_ref())
    }

    /// Does all of the steps that `plan` gives, or none. Returns their results, and the ledger after the commit.
    pub(super) fn perform<T>(
        &self,
        ledger: &Ledger,
        plan: impl Fn(&Store, &Acting<'_>) -> Result<Vec<Step<T>>>,
        record: impl Fn(&mut Writer, &Acting<'_>, Act, Option<SignedStatement>) -> Result<T>,
    ) -> Result<(Vec<T>, Store)> {
        let store = ledger.open(Access::Read)?;
        let rules = store.snapshot(|store| Rules::of(ledger, store))?;
        let key = rules.team.as_ref().map(|_| self.key(ledger)).transpose()?;
        let reviewer = self.identify(rules.team.as_ref(), key.as_ref())?;
        let steps =
            store.snapshot(|store| plan(store, &Acting { rules: &rules, reviewer: &reviewer, seen: self.seen }))?;

        let (mut statements, mut lines) = (Vec::new(), Vec::new());
        for step in steps {
            let Step::Record(act, description) = step else { continue };
            let (team, created_at) = (rules.team.as_ref().map(Chain::id), now_text()?);
            statements.push(Statement { reviewer: reviewer.clone(), created_at, team, act });
            lines.extend(description);
        }
        if let Some(Statement { act, .. }) = statements.first() {
            check_note(ledger, act, key.is_some())?;
        }
        let signed = key.as_ref().map(|key| self.sign(key, &statements, &lines)).transpose()?.unwrap_or_default();

        let mut writer = ledger.lock(store)?;
        self.cancellation.iter().try_for_each(Cancellation::check)?;
        let rules = Rules::of(&ledger.quiet(), writer.store())?;
        let acting =
            Acting { reviewer: &self.identify(rules.team.as_ref(), key.as_ref())?, rules: &rules, seen: self.seen };
        let mut results = Vec::new();
        for step in plan(writer.store(), &acting)? {
            results.push(match step {
                Step::Done(result) => result,
                Step::Record(act, _) if key.is_none() => record(&mut writer, &acting, act, None)?,
                Step::Record(act, _) => {
                    let index = statements.iter().position(|statement| statement.act == act);
                    let stale = || forbidden("what you signed changed while it was being signed; look at it again");
                    record(&mut writer, &acting, act, Some(signed[index.ok_or_else(stale)?].clone()))?
                }
            });
        }
        Ok((results, writer.commit()?))
    }
}

impl fmt::Debug for Reviewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reviewer").field("handle", &self.handle).field("ssh_key", &self.ssh_key).finish_non_exhaustive()
    }
}

/// A signed note has to be able to travel, and the reason for an erasure can never be erased, so no mode lets a secret into them.
pub(super) fn check_note(ledger: &Ledger, act: &Act, is_signed: bool) -> Result<()> {
    let (note, guard) = (act.note().unwrap_or_default(), ledger.project.settings()?.guard(None));
    if note.len() > MAX_NOTE_BYTES {
        return Err(Problem::new(Code::TextTooLong, "the note is over the limit of 1 MiB"));
    }
    ledger.warn(match act {
        Act::Erase { .. } => guard.refusing().check_words("the reason", note)?,
        _ if is_signed => guard.refusing().check_words("the note", note)?,
        _ => guard.check_words("the note", note)?,
    });
    Ok(())
}

/// The rules that an act must meet whatever the ledger holds, and so wherever it was made.
pub(crate) fn objection_to_act(act: &Act) -> Option<&'static str> {
    let is_unexplained = act.note().is_none_or(|note| visible(note).is_empty());
    match act {
        Act::Reject { .. } | Act::RequestChanges { .. } if is_unexplained => {
            Some("rejecting or requesting changes needs a note; say why with --note")
        }
        Act::Withdraw { .. } if is_unexplained => {
            Some("withdrawing needs a note, which agents are told; say why with --note")
        }
        Act::Erase { .. } if is_unexplained => Some("erasing needs a reason; say why with --reason"),
        Act::Admit(admission) if is_unexplained && !admission.despite.is_empty() => {
            Some("admitting despite later evidence needs a note; say why with --note")
        }
        Act::Supersede { claim, superseded_by, .. } if claim == superseded_by => {
            Some("a claim cannot supersede itself; give another with --by")
        }
        _ => None,
    }
}

impl<T> Step<T> {
    pub(super) fn record(act: Act, description: Vec<String>) -> Result<Self> {
        objection_to_act(&act).map_or(Ok(()), |objection| Err(forbidden(objection)))?;
        let note = act.note().map(|note| format!("  note: {note}"));
        Ok(Self::Record(act, description.into_iter().chain(note).collect()))
    }

    pub(super) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Step<U> {
        match self {
            Self::Done(result) => Step::Done(convert(result)),
            Self::Record(act, description) => Step::Record(act, description),
        }
    }
}

pub(super) fn written(note: Option<&str>) -> Option<String> {
    note.filter(|note| !visible(note).is_empty()).map(Into::into)
}

pub(super) fn forbidden(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ReviewForbidden, message)
}
