//! What an agent's host runs. A hook never prompts and never fails: what went wrong is in its output.

use std::slice;

use super::answer::Answer;
use super::briefing::{ANSWER_BYTES, CLOSING};
use super::chores::{self, Phase};
use super::cue::Cue;
use super::deliveries::{Deliveries, Given};
use super::event::{HostEvent, Occasion};
pub use super::output::HookOutput;
use super::output::{Reply, for_the_agent, for_the_person, unavailable};
use super::session::{How, Session, SessionId};
use super::status::Status;
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Problem, Result};
use crate::base::text::excerpt;
use crate::claims::{ClaimState, Key, Projection};
use crate::ledger::{Filter, Ledger, list_details};
use crate::record::Payload;
use crate::share::LastReceive;

/// What `hook session-start` prints at most.
const PLAIN_BYTES: usize = 8000;
const NO_LEDGER: &str = "\nWarning: `no_ledger`. Tell the user to run `proofpress status`.\n";
const INVITATION: &str = "\nNo claim cites this session. Is any of its decisions or notes a lasting fact that the next agent \
    would need? If so, propose it with `proofpress_propose_claim`.\n";

/// For any host: imports, receives from the team, and gives the briefing as Markdown.
pub(crate) fn session_start(ledger: Result<Ledger>) -> HookOutput {
    let reply = ledger.map_or_else(Reply::failure, |ledger| {
        let (ledger, occasion) = (&ledger.quiet(), &Occasion::Start { is_sub_agent: false });
        let problems = do_chores(ledger, occasion);
        let hook =
            Hook { ledger, occasion, cue: Cue::default(), served: Vec::new(), is_heard: true, bytes: PLAIN_BYTES };
        Deliveries(ledger)
            .answer(&SessionId::made_up("start"), None, |session, _| hook.reply(session, false, &problems))
    });
    HookOutput { text: reply.for_agent, warnings: for_the_person(&reply.problems) }
}

/// For any host: imports, and says nothing unless something went wrong.
pub(crate) fn session_end(ledger: Result<Ledger>) -> HookOutput {
    let problems = ledger.map_or_else(|problem| vec![problem], |ledger| chores::import(&ledger.quiet(), Phase::End));
    // After a tool call the host shows plain output to nobody.
    Reply { for_agent: for_the_agent(&problems), problems, ..Reply::default() }.in_json("PostToolUse", None)
}

/// The answer to an event that could not be read. Only the person can be told, since there is no name to answer under.
pub(crate) fn unread(problem: Problem) -> HookOutput {
    Reply { problems: vec![problem], ..Reply::default() }.in_json("", None)
}

/// Does the work that an event calls for, and answers in the JSON that its host reads, or with nothing.
#[must_use]
pub fn answer(event: &HostEvent, ledger: Result<Ledger>) -> HookOutput {
    let mut reply = ledger.map_or_else(Reply::failure, |ledger| reply_to(event, &ledger.quiet().afresh()));
    match event.occasion {
        // Any text would deny the call. The event after it tells of the problems.
        Occasion::BeforeCall if !reply.is_denial => reply = Reply::default(),
        _ if !event.is_heard => reply.for_agent.clear(),
        _ => {}
    }
    reply.in_json(&event.name, event.host)
}

fn reply_to(event: &HostEvent, ledger: &Ledger) -> Reply {
    let (occasion, cue, record) = (&event.occasion, event.cue(ledger.project.folder()), Deliveries(ledger));
    let problems = do_chores(ledger, occasion);
    match occasion {
        Occasion::End => return Reply { problems, ..Reply::default() },
        Occasion::BeforeCall if cue.changed.is_empty() && cue.commands.is_empty() => return Reply::default(),
        _ => {}
    }
    let taken =
        if event.read_claims.is_empty() { Vec::new() } else { record.take_served(&event.session, &event.read_claims) };
    let served = event.read_claims.iter().map(|id| (*id, taken.contains(id))).collect();
    let hook = Hook { ledger, occasion, cue, served, is_heard: event.is_heard, bytes: ANSWER_BYTES };
    let mut reply = record.answer(&event.session, event.agent, |session, is_remembered| {
        let before = session.clone();
        let (reply, given) = hook.reply(session, is_remembered, &problems);
        if !matches!(occasion, Occasion::BeforeCall | Occasion::AfterCall)
            || given.iter().all(|given| given.how == How::Notice)
        {
            return (reply, given);
        }
        // Most calls bring nothing, and need not wait for an import.
        *session = before;
        hook.reply(session, is_remembered, &[problems.clone(), chores::import(ledger, Phase::Middle)].concat())
    });
    if let Occasion::Start { is_sub_agent: false } = occasion {
        reply.for_person = Status::news(ledger);
    }
    reply
}

fn do_chores(ledger: &Ledger, occasion: &Occasion) -> Vec<Problem> {
    let is_due = || LastReceive::is_due(ledger);
    let (phase, receives) = match occasion {
        Occasion::Start { is_sub_agent: false } => (Some(Phase::Start), true),
        Occasion::Start { .. } | Occasion::Prompt => (Some(Phase::Middle), is_due()),
        Occasion::TraceEnd(_) => (Some(Phase::End), is_due()),
        Occasion::AfterCall => (None, is_due()),
        Occasion::BeforeCall | Occasion::Forgetting => (None, false),
        // Codex gives the end of a session three seconds, and there is no agent left to tell.
        Occasion::End => (Some(Phase::Middle), false),
    };
    let mut problems = phase.map(|phase| chores::import(ledger, phase)).unwrap_or_default();
    if receives && chores::has_team(ledger) {
        problems.extend(chores::receive(ledger));
    }
    problems
}

struct Hook<'a> {
    ledger: &'a Ledger,
    occasion: &'a Occasion,
    cue: Cue,
    /// The claims that an answer of our MCP server names, each with whether the server has recorded giving it.
    served: Vec<(ClaimId, bool)>,
    /// Whether the host will pass text on to the agent.
    is_heard: bool,
    bytes: usize,
}

impl Hook<'_> {
    /// The reply has only the problems that are new to the session.
    fn reply(&self, session: &mut Session, is_remembered: bool, problems: &[Problem]) -> (Reply, Vec<Given>) {
        let is_call = matches!(self.occasion, Occasion::AfterCall | Occasion::TraceEnd(_));
        let tells = self.is_heard && !matches!(self.occasion, Occasion::BeforeCall);
        if let Occasion::Start { .. } | Occasion::Forgetting = self.occasion {
            session.restart();
        }
        session.calls += u32::from(is_call);
        let is_news = |problem: &&Problem| !tells || session.is_news(problem);
        let mut problems: Vec<_> = problems.iter().filter(is_news).cloned().collect();
        let composed = Projection::open(self.ledger, |projection| {
            self.compose(projection, session.clone(), is_remembered, &problems)
        });
        match composed {
            Ok((reply, after, given)) => {
                *session = after;
                (Reply { problems, ..reply }, given)
            }
            // Tool calls come by the dozen, and each prompt says it again anyway.
            Err(failure) if tells && !session.is_news(&failure) && is_call => {
                (Reply { problems, ..Reply::default() }, Vec::new())
            }
            Err(failure) => {
                // The import and the receive may each have stopped for this same reason.
                problems.retain(|other| other.code != failure.code);
                let problems = [slice::from_ref(&failure), &problems].concat();
                (Reply { for_agent: unavailable(&problems), problems, ..Reply::default() }, Vec::new())
            }
        }
    }

    fn compose(
        &self,
        projection: &Projection<'_>,
        mut session: Session,
        is_remembered: bool,
        problems: &[Problem],
    ) -> Result<(Reply, Session, Vec<Given>)> {
        let mut given = Vec::new();
        for &(claim, is_recorded) in &self.served {
            if is_recorded || projection.state(claim)? == Some(ClaimState::Admitted) {
                session.claims.insert(claim, Some(session.calls));
                given.extend((!is_recorded).then_some(Given { claim, how: How::Mcp, is_whole: true }));
            }
        }
        let (is_prompt, mut reply) = (matches!(self.occasion, Occasion::Prompt), Reply::default());
        let called_for = |how| self.cue.claims(how, projection);
        let ending = self.ending(projection, &session, problems)?;
        let mut answer = Answer::new(projection, session, self.bytes.saturating_sub(ending.len()));
        if let Occasion::BeforeCall = self.occasion {
            let refusals = self.cue.refusals(self.ledger, projection)?;
            if let Some(first) = refusals.first() {
                answer.refuse(&refusals)?;
                reply.for_person = format!(
                    "Proofpress refused a command that {} forbids: {}",
                    first.claim.id,
                    excerpt(&first.claim.title)
                );
            } else if is_remembered {
                answer.hold(called_for(How::Hold)?)?;
            }
            reply.is_denial = !answer.text.is_empty();
        } else if self.is_heard {
            answer.tell(called_for(if is_prompt { How::Prompt } else { How::Call })?, is_prompt, is_remembered)?;
        } else {
            answer.session.owe(called_for(How::Call)?);
        }
        reply.for_agent = (answer.text + &ending).trim_start().into();
        Ok((reply, answer.session, [given, answer.given].concat()))
    }

    fn ending(&self, projection: &Projection<'_>, session: &Session, problems: &[Problem]) -> Result<String> {
        let mut ending = String::new();
        let cited = match self.occasion {
            Occasion::BeforeCall => return Ok(ending),
            Occasion::TraceEnd(Some(id)) => worth_citing(self.ledger, id)?,
            _ => Vec::new(),
        };
        let is_set_up = self.ledger.project.settings().is_ok_and(|settings| settings.project.is_some());
        ending.extend(
            (session.is_briefing_due && !is_set_up && self.ledger.warning_if_missing().is_some()).then_some(NO_LEDGER),
        );
        ending.push_str(&for_the_agent(problems));
        ending.extend(session.is_briefing_due.then_some(CLOSING));
        let mut citing = cited.iter().map(|evidence| projection.newest(Key::Citing(*evidence)));
        let is_cited = citing.find(|claims| !claims.as_ref().is_ok_and(Vec::is_empty)).transpose()?.is_some();
        ending.extend((!cited.is_empty() && !is_cited).then_some(INVITATION));
        Ok(ending)
    }
}

/// All of a TRACE session's evidence, if it has a decision or a note.
fn worth_citing(ledger: &Ledger, session: &str) -> Result<Vec<EvidenceId>> {
    let (mut ids, mut is_worth) = (Vec::new(), false);
    for evidence in list_details(ledger, &Filter { session: Some(session.into()), ..Filter::default() })? {
        let evidence = evidence?.evidence;
        is_worth |= matches!(evidence.payload(), Payload::Decision(_) | Payload::Annotation(_));
        ids.push(evidence.id());
    }
    Ok(if is_worth { ids } else { Vec::new() })
}
