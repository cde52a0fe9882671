//! The commands of the admission boundary.

use std::path::PathBuf;

use serde_json::json;

use super::claim_views::{describe_claim, describe_claims, describe_context, describe_reviews, describe_similar};
use super::layout::count;
use super::output::{Console, Format, Outcome, Succeeded, tell};
use super::reviewer::{ReviewerArgs, WithState, act};
use super::upkeep::lines;
use super::{audit, upkeep};
use crate::agents::Deliveries;
use crate::base::canonical::ClaimId;
use crate::base::problem::Code;
use crate::claims::{
    Briefing, ChangedQuote, ClaimFilter, ClaimRow, ClaimState, Context, ContextQuery, ErasedClaim, Proposal, Proposed,
    Review, evaluate, supersede, withdraw,
};
use crate::ledger::{Ids, Ledger};
use crate::record::{Claim, ReviewDecision};
use crate::share::find_result_files;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Propose a claim from evidence
    #[command(after_help = "Example:
  proofpress propose --title 'Cool slowly' --statement 'At 60 °C an hour.' --scope kiln --evidence evd_55d6")]
    Propose(ProposeArgs),
    /// Run a claim's checks, and record what they found
    #[command(after_help = "Example:\n  proofpress evaluate clm_0123456789abcdef")]
    Evaluate {
        /// The claim's id
        claim: String,
    },
    /// Admit or refuse claims, as a human
    #[command(after_help = "Example:\n  proofpress review clm_0123456789abcdef --admit --reviewer human:lead")]
    Review {
        /// The claims' ids. All of them are reviewed, or none
        #[arg(required = true, value_name = "CLAIM")]
        claims: Vec<String>,
        #[command(flatten)]
        decision: DecisionArgs,
        /// Admit although this record revises or corrects the evidence; repeat the flag for more; needs --note
        #[arg(long, value_name = "ID", conflicts_with_all = ["reject", "request_changes"])]
        despite: Vec<String>,
        /// A claim that gives way to this one, as the claim that it revises does; repeat the flag for more
        #[arg(long, value_name = "CLAIM", conflicts_with_all = ["reject", "request_changes"])]
        supersedes: Vec<String>,
        /// Your reasons
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        by_whom: ReviewerArgs,
    },
    /// Put a claim right in one step: admit a changed copy in its place
    #[command(
        after_help = "Example:\n  proofpress amend clm_0123456789abcdef --title 'Cool slowly' --reviewer human:lead"
    )]
    Amend(upkeep::Amend),
    /// Replace a claim with an admitted one of the same scope
    #[command(
        after_help = "Example:\n  proofpress supersede clm_0123456789abcdef --by clm_fedcba9876543210 --reviewer human:lead"
    )]
    Supersede {
        /// The id of the claim that gives way
        claim: String,
        /// The id of the claim that takes its place
        #[arg(long, value_name = "CLAIM")]
        by: String,
        /// Your reasons
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        by_whom: ReviewerArgs,
    },
    /// Take back a claim that was admitted, and tell agents why
    #[command(
        after_help = "Example:\n  proofpress withdraw clm_0123456789abcdef --reviewer human:lead --note 'The probe was off'"
    )]
    Withdraw {
        /// The claim's id
        claim: String,
        /// Your reasons, which agents are told
        #[arg(long)]
        note: Option<String>,
        #[command(flatten)]
        by_whom: ReviewerArgs,
    },
    /// See claims and their states, and hand them to an auditor
    #[command(subcommand, after_help = "Example:\n  proofpress claims list --state needs_review")]
    Claims(ReadCommand),
    /// Print the admitted claims, for an agent (also --format markdown)
    #[command(
        after_help = "Example:\n  proofpress context --task 'plan a glaze firing' --budget 4000 --format markdown"
    )]
    Context {
        /// Only the claims of this scope
        #[arg(long)]
        scope: Option<String>,
        /// Put the claims that bear most on these words first
        #[arg(long, value_name = "TEXT")]
        task: Option<String>,
        /// Print at most this many bytes, 1000 or more
        #[arg(long, value_name = "BYTES", value_parser = budget)]
        budget: Option<usize>,
    },
}

#[derive(clap::Subcommand)]
pub enum ReadCommand {
    /// List claims, oldest first
    #[command(after_help = "Example:\n  proofpress claims list --state needs_review")]
    List {
        #[arg(
            long,
            help = "needs_review, blocked, admitted, unresolved, rejected, needs_revision, expired, superseded, withdrawn or erased"
        )]
        state: Option<ClaimState>,
        /// Only the claims of this scope
        #[arg(long)]
        scope: Option<String>,
        /// Only those with each of these words, or "this phrase", in their title, statement, scope, paths or quotes
        #[arg(long)]
        text: Option<String>,
        /// Only the admitted claims that no agent in this clone has been given whole
        #[arg(long, conflicts_with = "state")]
        never_given: bool,
    },
    /// Fail if the lines that an admitted claim quotes have changed (also --format markdown)
    #[command(after_help = "Example:\n  proofpress claims check --base origin/main")]
    Check {
        /// Answer only for the changes since this Git revision, and list the claims that they touch
        #[arg(long, value_name = "REV")]
        base: Option<String>,
    },
    /// Show a claim with its evidence, checks and history
    #[command(after_help = "Example:\n  proofpress claims show clm_0123456789abcdef")]
    Show {
        /// The claim's id
        claim: String,
        /// Also look below this folder for the result files that the cited decisions name
        #[arg(long, value_name = "DIR")]
        files: Option<PathBuf>,
    },
    /// Write claims, with their signatures and evidence, to a file for an auditor
    #[command(after_help = "Example:\n  proofpress claims export clm_0123456789abcdef --output bundle.json")]
    Export(audit::Export),
    /// Check such a file against a team's digest, with no ledger
    #[command(after_help = "Example:\n  proofpress claims verify bundle.json --files results \
        --team sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef")]
    Verify(audit::Verify),
}

#[derive(clap::Args)]
pub struct ProposeArgs {
    /// A short name, of at most 120 characters
    #[arg(long)]
    title: String,
    /// What is claimed
    #[arg(long)]
    statement: String,
    /// An evd_… or src_… id, or trace:SESSION#EVENT; repeat the flag for more
    #[arg(long, value_name = "ID")]
    evidence: Vec<String>,
    /// Where it applies, such as a project's key [default: the project of the settings]
    #[arg(long)]
    scope: Option<String>,
    /// Who proposes it [default: agent:proposer]
    #[arg(long, value_name = "HANDLE")]
    proposer: Option<String>,
    /// When it stops holding, like 2027-01-31T09:30:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// The earlier claim that this one reworks
    #[arg(long, value_name = "CLAIM")]
    revises: Option<String>,
    /// Files that it is about, written as in .gitignore; repeat the flag for more
    #[arg(long = "path", value_name = "GLOB")]
    paths: Vec<String>,
    /// A shell command that it is about, like 'git push --tags'; repeat the flag for more
    #[arg(long = "command", value_name = "WORDS")]
    commands: Vec<String>,
    /// A shell command that an agent is never to run; repeat the flag for more
    #[arg(long = "forbid", value_name = "WORDS")]
    forbids: Vec<String>,
    /// Lines that make it true, so that it leaves context when they change; repeat the flag for more
    #[arg(long = "quote", value_name = "FILE:FROM-TO")]
    quotes: Vec<String>,
    /// Give it whole to every agent at its start
    #[arg(long)]
    always: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct DecisionArgs {
    /// Let it into governed context; every check must hold
    #[arg(long)]
    admit: bool,
    /// Refuse it for good; needs --note
    #[arg(long)]
    reject: bool,
    /// Refuse it for good, and ask for a revised claim; needs --note
    #[arg(long)]
    request_changes: bool,
}

impl Command {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let ids = Ids::of(ledger);
        match self {
            Self::Propose(args) => args.run(ledger, console),
            Self::Evaluate { claim } => {
                let entry = evaluate(ledger, ids.claim(&claim)?)?;
                console.show(&entry, |page| {
                    page.line(format_args!("{claim} was {entry}."));
                    page.line(format_args!("See the details with `proofpress claims show {claim}`."));
                })
            }
            Self::Review { claims, decision, despite, supersedes, note, by_whom } => {
                let decision = match decision {
                    DecisionArgs { admit: true, .. } => ReviewDecision::Admit,
                    DecisionArgs { reject: true, .. } => ReviewDecision::Reject,
                    DecisionArgs { .. } => ReviewDecision::RequestChanges,
                };
                let reviews = act(ledger, by_whom, |reviewer| {
                    let claim_ids =
                        |given: &[String]| given.iter().map(|id| ids.claim(id)).collect::<Result<Vec<_>, _>>();
                    let mut review = Review::new(claim_ids(&claims)?, decision);
                    (review.note, review.supersedes) = (note, claim_ids(&supersedes)?);
                    review.despite = despite.iter().map(|id| ids.evidence(id)).collect::<Result<_, _>>()?;
                    review.run(ledger, reviewer)
                })?;
                let reviews: Vec<_> =
                    reviews.iter().map(|done| WithState::of(ledger, done.result.claim_id(), done)).collect();
                let superseded: Vec<_> = reviews.iter().flat_map(|reviewed| &reviewed.answer.superseded).collect();
                let answer = if claims.len() == 1 {
                    json!(reviews[0])
                } else {
                    json!({"reviews": reviews, "superseded": superseded})
                };
                console.show(&Succeeded::with(answer), |page| describe_reviews(page, &reviews, decision))
            }
            Self::Amend(command) => command.run(ledger, console),
            Self::Supersede { claim, by, note, by_whom } => {
                let (claim, by) = (ids.claim(&claim)?, ids.claim(&by)?);
                let entry = act(ledger, by_whom, |reviewer| supersede(ledger, reviewer, claim, by, note.as_deref()))?;
                console.show(&WithState::of(ledger, claim, entry), |page| {
                    page.line(format_args!("{claim} is superseded by {by}."));
                })
            }
            Self::Withdraw { claim, note, by_whom } => {
                let claim = ids.claim(&claim)?;
                let entry =
                    act(ledger, by_whom, |reviewer| withdraw(ledger, reviewer, claim, &note.unwrap_or_default()))?;
                // A failure to read on must not make the act look refused.
                let had_it = Deliveries(ledger).sessions_with(claim).unwrap_or_default();
                let sessions: Vec<_> = had_it.into_iter().map(|(session, _)| session).collect();
                let mut answer = json!(WithState::of(ledger, claim, entry));
                answer["sessions"] = json!(sessions);
                console.show(&answer, |page| {
                    page.line(format_args!("{claim} is withdrawn, and agents will be told why."));
                    if !sessions.is_empty() {
                        page.heading(format_args!(
                            "The work of {} in this clone may rest on it",
                            count(sessions.len(), "session")
                        ));
                        page.wrapped(sessions.iter().map(|session| [session]));
                    }
                })
            }
            Self::Claims(ReadCommand::List { state, scope, text, never_given }) => {
                let text = text.unwrap_or_default();
                let state = state.or(never_given.then_some(ClaimState::Admitted));
                let mut claims = ClaimRow::list(ledger, &ClaimFilter { scope, state, text })?;
                if never_given {
                    let unused =
                        Deliveries(ledger).never_given(&claims.iter().map(|row| row.id).collect::<Vec<_>>())?;
                    claims.retain(|row| unused.contains(&row.id));
                }
                console.show(&json!({"claims": claims}), |page| describe_claims(page, &claims))
            }
            Self::Claims(ReadCommand::Check { base }) => upkeep::check(ledger, base.as_deref(), console),
            Self::Claims(ReadCommand::Show { claim, files }) => show(ledger, ids.claim(&claim)?, files, console),
            Self::Claims(ReadCommand::Export(command)) => command.run(ledger, console),
            Self::Claims(ReadCommand::Verify(command)) => command.run(ledger, console),
            Self::Context { scope, task, budget } => {
                let query = ContextQuery::new().scope(scope.as_deref()).task(task.as_deref());
                let mut context = query.foremost(budget.map(Context::candidates_for)).run(ledger)?;
                context
                    .warnings
                    .iter()
                    .filter(|warning| warning.code != Code::NoLedger)
                    .for_each(|warning| tell("warning", &warning.to_string()));
                if let Some(budget) = budget {
                    context = context.within(budget, |context| render_context(console, context).len());
                }
                console.raw(&render_context(console, &context))
            }
        }
    }
}

fn show(ledger: &Ledger, id: ClaimId, files: Option<PathBuf>, console: &mut Console) -> Outcome {
    if let Some(claim) = ErasedClaim::find(ledger, id)? {
        return console.show(&claim, |page| {
            page.heading(format_args!("{id}  erased"));
            page.line(format_args!("It was {}", claim.erased));
        });
    }
    let briefing = Briefing::of(ledger, id)?;
    let files = files.map(|folder| find_result_files(folder, &briefing.status.evidence)).transpose()?;
    let changed = ChangedQuote::list(ledger, &briefing.status, None);
    let (mut answer, given) = (json!(briefing), Deliveries(ledger).reach(id).unwrap_or_default());
    answer["given"] = json!(given);
    if let Some(files) = &files {
        answer["files"] = json!(files);
    }
    if !changed.is_empty() {
        answer["changed_quotes"] = json!(changed);
    }
    console.show(&answer, |page| {
        describe_claim(page, &briefing, &changed);
        if given.sessions > 0 || briefing.status.state == ClaimState::Admitted {
            let last = given.last.as_ref().map(|time| format!(", last at {time:.19}Z")).unwrap_or_default();
            page.gap();
            page.line(format_args!("It was given to {} in this clone{last}.", count(given.sessions, "session")));
        }
        audit::describe_files(page, files.iter().flatten());
    })
}

fn render_context(console: &Console, context: &Context) -> Vec<u8> {
    if console.format == Format::Markdown {
        context.to_markdown().into()
    } else {
        console.render(context, |page| describe_context(page, context))
    }
}

impl ProposeArgs {
    fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let mut proposal = Proposal::new(self.title, self.statement, self.scope.unwrap_or_default(), self.evidence);
        proposal.proposer = self.proposer.unwrap_or(proposal.proposer);
        (proposal.expires_at, proposal.commands, proposal.forbids) = (self.expires_at, self.commands, self.forbids);
        proposal.revises = self.revises.map(|id| Ids::of(ledger).claim(&id)).transpose()?;
        (proposal.paths, proposal.always, proposal.quotes) = (self.paths, self.always, lines(&self.quotes)?);
        let proposed = ledger.propose(proposal)?;
        for warning in &proposed.warnings {
            tell("warning", &warning.to_string());
        }
        console.show(&Succeeded::with(&proposed), |page| {
            let Proposed { claim: Claim { id, .. }, state, required_action, similar, .. } = &proposed;
            let next = required_action.as_ref().map(ToString::to_string).unwrap_or_default();
            page.line(match state {
                ClaimState::NeedsReview => format!("Proposed {id}. It reaches context only after a human's review."),
                ClaimState::Blocked => format!("Proposed {id}, but it cannot be admitted. {next}"),
                ClaimState::Admitted => format!("{id} has been proposed before, and is admitted."),
                ClaimState::Unresolved => format!("{id} has been proposed before, and is unresolved. {next}"),
                _ => format!("{id} has already ended: its state is {state}. {next}"),
            });
            page.line(format_args!("See where it stands with `proofpress claims show {id}`."));
            describe_similar(page, similar);
        })
    }
}

fn budget(text: &str) -> Result<usize, String> {
    let bytes = text.parse().ok().filter(|bytes| *bytes >= Context::MIN_BUDGET);
    bytes.ok_or_else(|| format!("expected a number of bytes, {} or more", Context::MIN_BUDGET))
}
