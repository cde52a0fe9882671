//! What an agent's host runs. A hook never prompts, never sends and never fails: what went wrong is in its output.

use super::chores::Phase;
use super::event::{HostEvent, Occasion};
use super::output::{HookOutput, envelope, for_the_agent, for_the_person, unavailable};
use super::page::{BRIEFING_BYTES, FOLLOW_UP_BYTES, Page};
use super::session::Session;
use super::{briefing, chores, follow_up};
use crate::base::canonical::EvidenceId;
use crate::base::problem::{Problem, Result};
use crate::claims::{ClaimState, Key, Projection};
use crate::ledger::{Access, Filter, Ledger};
use crate::record::Payload;
use crate::share::{LastReceive, has_unsent};

const NO_LEDGER: &str = "\nWarning: `no_ledger`. Tell the user to run `proofpress status`.\n";
const INVITATION: &str = "No claim cites this session. Is any of its decisions or notes a lasting fact that the next agent \
    would need? If so, propose it with `proofpress_propose_claim`.\n";

/// The hooks for any host, which read no input. [`HostEvent`] serves those that Proofpress knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hook {
    /// Imports, receives from the team, and gives the briefing as Markdown.
    SessionStart,
    /// Imports, and says nothing unless something went wrong.
    SessionEnd,
}

impl Hook {
    /// Does the hook's work.
    #[must_use]
    pub fn run(self, ledger: &Ledger) -> HookOutput {
        let ledger = &ledger.quiet();
        if self == Self::SessionEnd {
            return self.report(&chores::import(ledger, Phase::End));
        }
        let problems = do_chores(ledger, &Occasion::Start);
        let Answer { text, problems } = Answer::of(ledger, &Occasion::Start, &[], &mut Session::default(), &problems);
        HookOutput { text, warnings: for_the_person(&problems) }
    }

    /// What to print when there are problems and no context to go with them.
    #[must_use]
    pub fn report(self, problems: &[Problem]) -> HookOutput {
        match self {
            _ if problems.is_empty() => HookOutput::default(),
            Self::SessionStart => HookOutput { text: unavailable(problems), warnings: for_the_person(problems) },
            // After a tool call the host shows plain output to nobody.
            Self::SessionEnd => envelope("PostToolUse", &for_the_agent(problems), "", problems),
        }
    }
}

impl HostEvent {
    /// Does the work that the event calls for, and answers in the JSON that hosts read, or with nothing.
    #[must_use]
    pub fn answer(&self, ledger: &Ledger) -> HookOutput {
        let ledger = &ledger.quiet().afresh();
        let files = self.files(ledger.project.folder());
        let problems = do_chores(ledger, &self.occasion);
        if let Occasion::End = self.occasion {
            return envelope(&self.name, "", "", &problems);
        }
        let answer = |session: &mut Session| {
            let (before, mut problems) = (session.clone(), problems.clone());
            let answer = Answer::of(ledger, &self.occasion, &files, session, &problems);
            if !matches!(self.occasion, Occasion::ToolCall(_)) || session.given == before.given {
                return answer;
            }
            // Most calls bring nothing, and need not wait for an import.
            *session = before;
            problems.extend(chores::import(ledger, Phase::Middle));
            Answer::of(ledger, &self.occasion, &files, session, &problems)
        };
        let Answer { text, mut problems } = match Session::update(ledger, self.session, answer) {
            Ok(answer) => answer,
            Err(problem) => return self.report(&problem),
        };
        let news = match self.occasion {
            Occasion::Start => news(ledger, &mut problems),
            _ => String::new(),
        };
        envelope(&self.name, &text, &news, &problems)
    }

    /// The answer when there is no ledger to ask.
    #[must_use]
    pub fn report(&self, problem: &Problem) -> HookOutput {
        let problems = std::slice::from_ref(problem);
        let text = if let Occasion::End = self.occasion { String::new() } else { unavailable(problems) };
        envelope(&self.name, &text, "", problems)
    }

    /// The answer to an event that could not be read. Only the person can be told, since there is no name to answer under.
    #[must_use]
    pub fn report_unread(problem: &Problem) -> HookOutput {
        envelope("", "", "", std::slice::from_ref(problem))
    }
}

fn do_chores(ledger: &Ledger, occasion: &Occasion) -> Vec<Problem> {
    let mut problems = match occasion {
        Occasion::ToolCall(_) => Vec::new(),
        Occasion::Start => chores::import(ledger, Phase::Start),
        Occasion::TraceEnd(_) => chores::import(ledger, Phase::End),
        Occasion::SubagentStart | Occasion::Prompt(_) | Occasion::End => chores::import(ledger, Phase::Middle),
    };
    // Codex gives the end of a session three seconds, and there is no agent left to tell.
    let receives =
        matches!(occasion, Occasion::Start) || !matches!(occasion, Occasion::End) && LastReceive::is_due(ledger);
    if receives && chores::has_team(ledger) {
        problems.extend(chores::receive(ledger));
    }
    problems
}

/// What the agent is given, and the problems that are new to it.
struct Answer {
    text: String,
    problems: Vec<Problem>,
}

impl Answer {
    fn of(ledger: &Ledger, occasion: &Occasion, files: &[String], session: &mut Session, problems: &[Problem]) -> Self {
        if let Occasion::Start | Occasion::SubagentStart = occasion {
            session.restart();
        }
        let mut problems: Vec<_> = problems.iter().filter(|problem| session.is_news(problem)).cloned().collect();
        let notes = if problems.is_empty() { String::new() } else { for_the_agent(&problems) };
        match compose(ledger, occasion, files, session, &notes) {
            Ok((text, after)) => {
                *session = after;
                Self { text, problems }
            }
            // Tool calls come by the dozen, and each prompt says it again anyway.
            Err(failure) if !session.is_news(&failure) && matches!(occasion, Occasion::ToolCall(_)) => {
                Self { text: String::new(), problems }
            }
            Err(failure) => {
                // The import and the receive may each have stopped for this same reason.
                problems.retain(|other| other.code != failure.code);
                problems.insert(0, failure);
                Self { text: unavailable(&problems), problems }
            }
        }
    }
}

/// The agent's text, which ends with `notes`, and the session as it is once it has that.
fn compose(
    ledger: &Ledger,
    occasion: &Occasion,
    files: &[String],
    session: &Session,
    notes: &str,
) -> Result<(String, Session)> {
    let is_start = matches!(occasion, Occasion::Start | Occasion::SubagentStart);
    let uncited = match occasion {
        Occasion::TraceEnd(Some(id)) => worth_citing(ledger, id)?,
        _ => Vec::new(),
    };
    Projection::open(ledger, |index| {
        let mut is_cited =
            uncited.iter().map(|evidence| index.newest(Key::Citing(*evidence)).map(|claims| !claims.is_empty()));
        let invites = !uncited.is_empty() && is_cited.find(|cited| *cited != Ok(false)).transpose()?.is_none();
        let ending = [
            if is_start && ledger.warning_if_missing().is_some() { NO_LEDGER } else { "" },
            notes,
            if is_start { briefing::CLOSING } else { "" },
            if invites { INVITATION } else { "" },
        ];
        let limit = if is_start { BRIEFING_BYTES } else { FOLLOW_UP_BYTES };
        let (mut page, mut session) = (Page::new(limit.saturating_sub(ending.concat().len())), session.clone());
        // At a start they leave half of the room to the briefing.
        let mut departures = Page::new(page.room().min(FOLLOW_UP_BYTES));
        let departed = departures.add_departures(index, &mut session)?;
        page.add(&departures.text);
        match occasion {
            Occasion::Start | Occasion::SubagentStart => briefing::write(&mut page, index, &mut session, &departed)?,
            Occasion::Prompt(words) => {
                follow_up::write(&mut page, index, &mut session, &follow_up::for_prompt(index, words, files)?)?;
            }
            _ => {
                session.owe(index.about(files)?);
                follow_up::write(&mut page, index, &mut session, &[])?;
            }
        }
        Ok(((page.text + &ending.concat()).trim_start().into(), session))
    })
}

/// All of a TRACE session's evidence, if it has a decision or a note.
fn worth_citing(ledger: &Ledger, session: &str) -> Result<Vec<EvidenceId>> {
    let (mut ids, mut is_worth) = (Vec::new(), false);
    for evidence in crate::ledger::list_details(ledger, &Filter { session: Some(session.into()), ..Filter::default() })?
    {
        let evidence = evidence?.evidence;
        is_worth |= matches!(evidence.payload(), Payload::Decision(_) | Payload::Annotation(_));
        ids.push(evidence.id());
    }
    Ok(if is_worth { ids } else { Vec::new() })
}

/// One line on what waits for the person. If claims cannot be judged, the briefing has said why.
fn news(ledger: &Ledger, problems: &mut Vec<Problem>) -> String {
    let counts = Projection::open(ledger, |index| {
        let counts = index.counts()?;
        Ok((counts[&ClaimState::NeedsReview], counts[&ClaimState::Unresolved], index.docket.policy_difference(ledger)))
    });
    let Ok((waiting, unresolved, policy_difference)) = counts else { return String::new() };
    problems.extend(policy_difference);
    let is_unsent = ledger.open(Access::Read).and_then(|store| has_unsent(ledger, &store)) == Ok(true);
    let counted =
        |count, one: &str, many: &str| (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }));
    let items = [
        counted(waiting, "claim awaits review", "claims await review"),
        counted(unresolved, "admitted claim has left context", "admitted claims have left context"),
        is_unsent.then(|| "claims or reviews are not sent until `proofpress sync`".into()),
    ];
    let items = items.into_iter().flatten().reduce(|all, item| all + "; " + &item);
    items.map(|items| format!("Proofpress: {items}. See `proofpress status`.")).unwrap_or_default()
}
