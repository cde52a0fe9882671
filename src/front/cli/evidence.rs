//! The `evidence` commands that read.

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;

use serde_json::Value;

use super::layout::{Page, clip, count};
use super::output::{Console, Format, Outcome, spool_failure};
use super::{csv, import, validate};
use crate::base::text::printable_json;
use crate::evidence::prov::ProvGraph;
use crate::ledger::{EvidenceDetail, EvidenceRow, Filter, Found, Ids, Ledger, TimeBound};
use crate::record::{Confidence, Disposition, EventType, Evidence, EvidenceSummary};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import TRACE sessions, keeping only the allowed fields
    #[command(after_help = "Examples:
  proofpress evidence import session.trace.json --dry-run
  proofpress evidence import ~/.trace/sessions --project kiln --record-resolutions --skip-unsupported")]
    Import(import::Args),
    /// List evidence in ledger order (also --format csv or excel)
    #[command(after_help = "Example:\n  proofpress evidence list --type decision --since 2026-03-01 --text glaze")]
    List(Filters),
    /// Show one piece of evidence, and what later became of it
    #[command(after_help = "Example:\n  proofpress evidence show 'trace:kiln-0412#evt_003'")]
    Show {
        /// An evd_… or src_… id, or trace:SESSION#EVENT for the event's newest record
        id: String,
    },
    /// Print evidence as W3C PROV, in JSON-LD
    #[command(after_help = "Example:\n  proofpress evidence prov --session kiln-0412 > kiln.jsonld")]
    Prov(Filters),
    /// Check sessions against the whole pinned schema, and against what an import accepts
    #[command(after_help = "Example:\n  proofpress evidence validate session.trace.json")]
    Validate {
        /// Session files, folders of them, or - for standard input
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// The session's id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The project's name or key
    #[arg(long, value_name = "KEY")]
    project: Option<String>,
    #[arg(long = "type", value_name = "TYPE", help = "tool_call, decision, annotation, contribution or state_change")]
    event_type: Option<EventType>,
    /// The id of the event's actor
    #[arg(long, value_name = "ID")]
    actor: Option<String>,
    /// What TRACE recorded of a decision: proposed, accepted, revised or rejected
    #[arg(long)]
    disposition: Option<Disposition>,
    /// One of the event's tags
    #[arg(long)]
    tag: Option<String>,
    /// From this instant or UTC day, inclusive
    #[arg(long, value_name = "TIME")]
    since: Option<TimeBound>,
    /// Up to this instant or UTC day, inclusive
    #[arg(long, value_name = "TIME")]
    until: Option<TimeBound>,
    /// Text anywhere in the event's payload, ignoring case
    #[arg(long)]
    text: Option<String>,
    /// An evidence digest or an output hash
    #[arg(long)]
    digest: Option<String>,
    /// At most this many, from the oldest
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

impl From<Filters> for Filter {
    fn from(given: Filters) -> Self {
        let mut filter = Self::default();
        Filters {
            session: filter.session,
            project: filter.project,
            event_type: filter.event_type,
            actor: filter.actor,
            disposition: filter.disposition,
            tag: filter.tag,
            since: filter.since,
            until: filter.until,
            text: filter.text,
            digest: filter.digest,
            limit: filter.limit,
        } = given;
        filter
    }
}

impl Command {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        match self {
            Self::Import(args) => args.run(ledger, console),
            Self::List(filters) => {
                let rows = crate::ledger::list_details(ledger, &filters.into())?.map(|detail| Ok(detail?.row()));
                match console.format {
                    Format::Csv | Format::Excel => {
                        csv::print(console, CSV_HEADER, rows.map(|row| row.map(|row| csv_row(row.summary))))
                    }
                    Format::Json => console.json_list("evidence", rows),
                    _ => console.spooled(|out| write_list(out, rows)),
                }
            }
            Self::Validate { paths } => validate::run(paths, console),
            Self::Prov(filters) => print_prov(ledger, &filters.into(), console),
            Self::Show { id } => {
                let found = Found::in_ledger(ledger, &Ids::of(ledger).complete(&id)?)?;
                console.show(&found, |page| match &found {
                    Found::Held(detail) => describe_detail(page, detail),
                    Found::Erased(erased) => page.line(format_args!("This event was  {erased}")),
                })
            }
        }
    }
}

const CSV_HEADER: [&str; 7] = ["id", "ref", "type", "timestamp", "project", "actor", "summary"];

fn csv_row(row: EvidenceSummary) -> [String; 7] {
    let EvidenceSummary { id, reference, event_type, timestamp, project, actor, summary, .. } = row;
    [id.to_string(), reference, event_type.to_string(), timestamp.unwrap_or_default(), project, actor, summary]
}

/// The columns of a long session are set anew after this many rows, so that memory does not follow its length.
const ROWS_PER_TABLE: usize = 2000;

fn write_list(
    out: &mut dyn Write,
    rows: impl Iterator<Item = crate::base::problem::Result<EvidenceRow>>,
) -> crate::base::problem::Result<()> {
    let (mut page, mut table, mut total) = (Page::default(), Vec::<EvidenceRow>::new(), 0);
    for row in rows {
        let row = row?;
        let starts_session = table.last().is_none_or(|last| last.summary.session != row.summary.session);
        if starts_session || table.len() == ROWS_PER_TABLE {
            describe_rows(&mut page, &std::mem::take(&mut table));
            out.write_all(&page.take()).map_err(spool_failure)?;
        }
        if starts_session {
            page.heading(format_args!(
                "{} (project {})",
                clip(&row.summary.session, 60),
                clip(&row.summary.project, 40)
            ));
        }
        table.push(row);
        total += 1;
    }
    describe_rows(&mut page, &table);
    page.gap();
    page.line(match total {
        0 => "No evidence matches. `proofpress evidence import PATH` adds some.".into(),
        _ => format!("{}. See one with `proofpress evidence show ID`.", count(total, "record")),
    });
    out.write_all(&page.take()).map_err(spool_failure)
}

fn describe_rows(page: &mut Page, rows: &[EvidenceRow]) {
    let width = page.width;
    page.clipped(rows.iter().map(|EvidenceRow { summary: row, later, .. }| {
        let mut cells = vec![row.id.to_string(), clip(&row.event, 16), format!("{:12}", row.event_type)];
        cells
            .extend((width >= 110).then(|| row.timestamp.as_deref().map_or_else(|| "-".into(), |time| clip(time, 32))));
        cells.extend((width >= 140).then(|| clip(&row.actor, 20)));
        cells.push(later.iter().map(|relation| format!("[{relation}] ")).chain([row.summary.clone()]).collect());
        cells
    }));
}

/// Every kept field of a record, in full.
pub fn describe_record(page: &mut Page, evidence: &Evidence) {
    let summary = evidence.summary();
    page.heading(format_args!("{}  {}  {}", summary.id, summary.event_type, summary.reference));
    let mut rows: Vec<_> = (evidence.fields().into_iter())
        .map(|(key, text)| match key.as_str() {
            "disposition" => [key, disposition_words(text)],
            _ => [key, text],
        })
        .collect();
    if let Some(confidence) = evidence.confidence() {
        rows.push(["interval".into(), confidence.to_string()]);
        rows.extend(digest_rows(confidence));
    }
    rows.extend(evidence.resolves().map(|first| ["resolves".into(), first.to_string()]));
    page.labelled(rows);
}

pub fn disposition_words(disposition: impl Display) -> String {
    format!("TRACE recorded \"{disposition}\" (its own workflow, not a review)")
}

fn digest_rows(confidence: &Confidence) -> impl Iterator<Item = [String; 2]> {
    confidence.evidence_digests.iter().map(|(name, digest)| ["digest".into(), format!("{name} {digest}")])
}

fn describe_detail(page: &mut Page, EvidenceDetail { evidence, later, erased_later, .. }: &EvidenceDetail) {
    describe_record(page, evidence);
    page.heading(format_args!("Source {}", evidence.source_id()));
    page.line(format_args!("  {}", evidence.source_digest()));
    page.heading(format_args!("Receipt {}", evidence.id()));
    page.line(format_args!("  {}", evidence.digest()));
    page.heading("Later");
    if later.is_empty() && erased_later.is_empty() {
        page.line("  Nothing in the ledger resolves, revises, corrects or retries this.");
    }
    page.clipped(later.iter().map(|later| {
        [format!("{} by", later.relation), later.evidence.id().to_string(), later.evidence.summary().summary]
    }));
    page.clipped(
        erased_later
            .iter()
            .map(|later| [format!("{} by", later.relation), later.evidence.to_string(), later.erased.to_string()]),
    );
}

fn print_prov(ledger: &Ledger, filter: &Filter, console: &mut Console) -> Outcome {
    let is_text = console.format == Format::Text;
    let indented = |value: &Value, margin: &str| {
        let json = format!("{value:#}").replace('\n', &format!("\n{margin}"));
        if is_text { printable_json(&json).into_owned() } else { json }
    };
    let mut graph = ProvGraph::of(ledger, filter)?.peekable();
    let nodes = std::iter::from_fn(|| {
        let node = graph.next()?;
        let comma = if graph.peek().is_some() { "," } else { "" };
        Some(node.map(|node| format!("    {}{comma}", indented(&node, "    "))))
    });
    let opening = format!("{{\n  \"@context\": {},\n  \"@graph\": [", indented(&ProvGraph::context(), "  "));
    console.lines([Ok(opening)].into_iter().chain(nodes).chain([Ok("  ]\n}".into())]))
}
