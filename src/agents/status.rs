//! Says whether all is well, and what to run where it is not.

use std::collections::BTreeMap;

use serde::Serialize;

use super::briefing::{BRIEFING_BYTES, Briefing};
use super::hosts::{Host, wiring};
use super::trace_setup::lack_of_sessions;
use crate::base::canonical::{ClaimId, Digest};
use crate::base::problem::{Code, Hint, MAX_PROBLEMS, Problem, Result};
use crate::base::text::{Room, listed};
use crate::claims::{ClaimState, Concern, Docket, Key, Projection, Records, is_erased_for_all, without_files};
use crate::evidence::import::{FileStatus, SessionStore};
use crate::ledger::{Access, Ledger};
use crate::share::{LastReceive, has_unsent};

const NEWS_SHOWN: usize = 5;

/// The state of a project. Finding it writes nothing and uses no network.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether nothing needs attention.
    pub ok: bool,
    /// The ledger's file, which need not exist yet.
    pub ledger: String,
    /// The project that the settings name.
    pub project: Option<String>,
    /// The id of the ledger's team.
    pub team: Option<Digest>,
    /// How many claims are in each state. It is empty if they could not be judged.
    pub claims: BTreeMap<ClaimState, usize>,
    /// What needs a person, each saying what to run.
    pub attention: Vec<Problem>,
}

impl Status {
    /// Whatever goes wrong on the way is one of the findings.
    #[must_use]
    pub fn of(ledger: &Ledger) -> Self {
        let ledger = &ledger.quiet().untouched_if(true);
        let mut status = Self { ledger: ledger.path().display().to_string(), ..Self::default() };
        for look in [Self::look_at_sessions, Self::look_at_claims, Self::look_at_paths] {
            let failure = look(&mut status, ledger).err();
            status.attention.extend(failure);
        }
        // A pin that the ledger lacks has been named already, and says to sync too.
        let is_new = |failure: &Problem| status.attention.iter().all(|known| known.code != failure.code);
        status.attention.extend(LastReceive::failure(ledger).filter(is_new));
        status.attention.extend(ledger.project.orphans().iter().map(|orphan| {
            let advice =
                "if the folder was renamed, rename the ledger's folder likewise, and otherwise move it elsewhere";
            let message = format!("the ledger {} is of a project whose folder is gone; {advice}", orphan.display());
            Problem::new(Code::OrphanedLedger, message)
        }));
        status.attention.dedup();
        Self { ok: status.attention.is_empty(), ..status }
    }

    /// One line for the person at a start, beside the problems that the start itself met.
    pub(super) fn news(ledger: &Ledger) -> String {
        let mut status = Self::default();
        // If claims cannot be judged, the briefing has said why.
        let _ = status.look_at_claims(ledger);
        let items: Vec<_> = status.attention.iter().take(NEWS_SHOWN).map(|problem| problem.message.as_str()).collect();
        if items.is_empty() {
            String::new()
        } else {
            format!("Proofpress: {}. See `proofpress status`.", items.join("; "))
        }
    }

    fn look_at_sessions(&mut self, ledger: &Ledger) -> Result<()> {
        let Some(store) = SessionStore::of(ledger)? else { return Ok(()) };
        self.project = Some(store.project.clone());
        let refreshed = store.refresh(ledger)?;
        let waiting = refreshed.report.files.iter().filter(|file| file.status == FileStatus::Imported).count();
        self.count(
            Code::NotImported,
            waiting,
            ["session has", "sessions have"],
            "events that are not imported",
            Hint::Import,
        );
        self.attention.extend(lack_of_sessions(ledger, &store, &refreshed));
        self.attention.extend(SessionStore::problems(&refreshed).into_iter().take(MAX_PROBLEMS));
        Ok(())
    }

    fn look_at_claims(&mut self, ledger: &Ledger) -> Result<()> {
        let store = ledger.open(Access::Optional)?;
        let blank = Self { attention: Vec::new(), ..self.clone() };
        let found = store.snapshot(|store| {
            Projection::of(ledger, &Docket::of(ledger, store)?, |projection| {
                let mut found = blank.clone();
                found.look_at_states(projection)?;
                found.attention.extend(projection.docket.policy_difference(ledger));
                found.look_at_team(projection).map(|()| found)
            })
        })?;
        (self.claims, self.team) = (found.claims, found.team);
        self.attention.extend(found.attention);
        let message = "claims or reviews are not sent until the next sync";
        self.attention
            .extend(has_unsent(ledger, &store)?.then(|| Problem::new(Code::NotSent, message).hint(Hint::Sync)));
        for host in
            Host::ALL.into_iter().filter(|host| wiring::outdated_hooks(*host, ledger.project.folder()).is_some())
        {
            let message = format!("{} has the hooks of an earlier release", host.ways().hooks);
            self.attention.push(Problem::new(Code::HooksOutdated, message).hint(Hint::terminal("run", "init")));
        }
        self.attention.dedup();
        Ok(())
    }

    /// It runs Git, so a start does without it.
    fn look_at_paths(&mut self, ledger: &Ledger) -> Result<()> {
        if self.claims.get(&ClaimState::Admitted).is_none_or(|count| *count == 0) {
            return Ok(());
        }
        let dead = Projection::open(ledger, |projection| {
            let dead = projection.verdicts(without_files(&ledger.project, &projection.path_patterns()?)?)?;
            Ok(dead.iter().filter_map(|verdict| Some(verdict.admitted()?.id)).collect::<Vec<_>>())
        })?;
        let (rest, hint) = (
            format!("paths of which none matches a file: {}", listed(dead.iter().take(MAX_PROBLEMS))),
            "amend or withdraw each",
        );
        self.count(
            Code::DeadPath,
            dead.len(),
            ["admitted claim has", "admitted claims have"],
            &rest,
            Hint::Do(hint.into()),
        );
        Ok(())
    }

    fn look_at_states(&mut self, projection: &Projection<'_>) -> Result<()> {
        self.claims = projection.counts()?;
        let all = projection.waiting()?;
        let [waiting, unresolved, without_code] =
            [ClaimState::NeedsReview, ClaimState::Unresolved, ClaimState::Blocked]
                .map(|state| all.iter().filter(|claim| claim.state == state).count());
        let rest = "code that this work tree lacks, to be reviewed on its branch or after the merge";
        self.count(
            Code::AwaitsCode,
            without_code,
            ["proposal quotes", "proposals quote"],
            rest,
            Hint::ListClaims(Some(ClaimState::Blocked.to_string())),
        );
        self.count(
            Code::NeedsReview,
            waiting,
            ["claim awaits", "claims await"],
            "review",
            Hint::ListClaims(Some(ClaimState::NeedsReview.to_string())),
        );
        self.count(
            Code::Unresolved,
            unresolved,
            ["admitted claim has", "admitted claims have"],
            "left context",
            Hint::ListClaims(Some(ClaimState::Unresolved.to_string())),
        );
        if Briefing::within(Room(BRIEFING_BYTES), projection, &[])?.is_full {
            let message =
                "an agent's start has no room for all the claims that name no path or command, so it gets their titles";
            let advice =
                "amend claims to name their files or commands, shorten some, or withdraw those that are not needed";
            self.attention.push(Problem::new(Code::BriefingFull, message).hint(Hint::Do(advice.into())));
        }
        let join = Hint::terminal("run", "review CLAIM --admit --supersedes OTHER");
        for (concern, finding, hint) in [
            (Concern::HasRival, "are admitted versions that keep each other out of context", Hint::Settle),
            (Concern::HasTwin, "are admitted side by side, though some are versions of one claim", join),
            (Concern::InCircle, "have superseded each other", Hint::Do("amend the right one, with a note".into())),
        ] {
            let ids = with(concern, projection)?;
            let message = format!("{} {finding}", listed(ids.iter().take(MAX_PROBLEMS)));
            self.attention.extend((!ids.is_empty()).then(|| Problem::new(Code::UnsettledVersions, message).hint(hint)));
        }
        for id in with(Concern::LostEvidence, projection)? {
            let docket = projection.docket;
            for form in docket.case(id)?.forms.iter().take(1) {
                self.attention.extend(docket.check_evidence(id, &docket.citations(form)?).err());
            }
        }
        Ok(())
    }

    fn look_at_team(&mut self, projection: &Projection<'_>) -> Result<()> {
        let Docket { store, rules, .. } = projection.docket;
        let Some(chain) = &rules.team else { return Ok(()) };
        self.team = Some(chain.id());
        self.attention.extend(chain.lost_change());
        let mut unsigned: Vec<_> =
            with(Concern::UnsignedTakeBack, projection)?.iter().map(ToString::to_string).collect();
        for subject in &store.erasures()?.subjects {
            unsigned.extend((!is_erased_for_all(store, chain, *subject)?).then(|| subject.to_string()));
        }
        if let Some(first) = unsigned.iter().min() {
            let hint = Hint::Do(format!(
                "a member signs it by repeating its `review`, `withdraw`, `supersede` or `erase`, as for {first}"
            ));
            self.count(
                Code::UnsignedTakeBack,
                unsigned.len(),
                ["take-back or erasure is", "take-backs or erasures are"],
                "unsigned, and known to this ledger alone",
                hint,
            );
        }
        let contradicted = with(Concern::Contradicted, projection)?;
        if let Some(first) = contradicted.first() {
            let (rest, hint) = ("evidence that clones hold in differing forms", Hint::ShowClaim(first.to_string()));
            self.count(Code::DifferingForms, contradicted.len(), ["claim cites", "claims cite"], rest, hint);
        }
        Ok(())
    }

    fn count(&mut self, code: Code, count: usize, [one, many]: [&str; 2], rest: &str, hint: Hint) {
        let subject = if count == 1 { one } else { many };
        self.attention.extend((count > 0).then(|| Problem::new(code, format!("{count} {subject} {rest}")).hint(hint)));
    }
}

fn with(concern: Concern, projection: &Projection<'_>) -> Result<Vec<ClaimId>> {
    projection.newest(Key::Concern(concern))
}
