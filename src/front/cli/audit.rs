//! `claims export` and `claims verify`.

use std::path::PathBuf;

use serde_json::json;

use super::claim_views::{citation_rows, claim_rows};
use super::layout::{Page, count};
use super::output::{Console, Outcome, Stop, fail};
use crate::base::problem::{Class, Problem};
use crate::claims::ClaimState;
use crate::ledger::Ledger;
use crate::share::{Audit, AuditedClaim, Bundle, ResultFile, find_result_files};

const LIMITS: [&str; 4] = [
    "It shows each claim's state at export. A claim may have been withdrawn, corrected or replaced since, and whoever made the bundle could have left such news out. Ask for a fresh one if that matters.",
    "It shows that members of the team signed, not that the claims are true.",
    "The evidence is what an agent's session recorded. Neither it nor the proposer's name is signed, though each signature covers the exact evidence that the reviewer saw.",
    "It is only as good as the digest that you gave with --team. Get that from a member, and not from whoever sent the bundle. The digest of the latest team statement also rules out a key that has been revoked.",
];

#[derive(clap::Args)]
pub struct Export {
    /// The claims' ids
    #[arg(required = true, value_name = "CLAIM")]
    claims: Vec<String>,
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct Verify {
    /// What `claims export` wrote
    file: PathBuf,
    /// Also look below this folder for the result files that the cited decisions name
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
}

impl Export {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let claims =
            self.claims.iter().map(|id| crate::ledger::Ids::of(ledger).claim(id)).collect::<Result<Vec<_>, _>>()?;
        let bundle = Bundle::export(ledger, &claims)?;
        if self.output.as_os_str() == "-" {
            return console.raw(bundle.as_bytes());
        }
        ledger.write_file(&self.output, |file| {
            file.write_all(bundle.as_bytes()).map_err(|error| Problem::io("write", &self.output, &error))
        })?;
        let output = self.output.display().to_string();
        console.show(&json!({"ok": true, "output": output}), |page| {
            page.line(format_args!(
                "Wrote {output}. Whoever checks it also needs the digest that `proofpress team show` prints."
            ));
        })
    }
}

impl Verify {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        if ledger.pins().is_empty() {
            return Err(Stop::Usage(
                "say whose signatures you trust with --team DIGEST, which a member gets from `proofpress team show`"
                    .into(),
            ));
        }
        let audit = Bundle::open(&self.file)?.verify(ledger.pins())?;
        let cited = audit.claims.iter().flat_map(|claim| &claim.evidence);
        let files = self.files.map(|folder| find_result_files(folder, cited)).transpose()?;
        let objection = objection(&audit, files.as_deref().unwrap_or_default());

        let mut answer = json!(audit);
        answer["ok"] = objection.is_none().into();
        if audit.claims.iter().any(|audited| !audited.claim.quotes.is_empty()) {
            answer["quotes_checked"] = false.into();
        }
        if let Some(files) = &files {
            answer["files"] = json!(files);
            audit
                .claims
                .iter()
                .enumerate()
                .for_each(|(index, claim)| answer["claims"][index]["files"] = json!(files_of(claim, files)));
        }
        console
            .show(&answer, |page| describe(page, &audit, files.as_deref().unwrap_or_default(), objection.as_deref()))?;
        objection.map_or(Ok(()), |objection| fail(Class::Denied, &objection))
    }
}

fn objection(audit: &Audit, files: &[ResultFile]) -> Option<String> {
    let missing = files.iter().filter(|file| file.path.is_none()).count();
    if audit.holds() {
        return (missing > 0).then(|| format!("no file has the content of {}", count(missing, "result file")));
    }
    let lost = audit.claims.iter().flat_map(|claim| &claim.evidence).find(|citation| citation.is_missing());
    let out = audit.claims.iter().find(|claim| claim.state != ClaimState::Admitted);
    Some(match (audit.ignored.first(), lost, out) {
        (Some(first), ..) => format!("the bundle has been altered, or is not whole: {first}"),
        (_, Some(citation), _) => format!("the bundle is not whole: it lacks {}, which a claim cites", citation.id),
        (.., Some(AuditedClaim { claim, state, .. })) => format!("{} is not admitted: its state is {state}", claim.id),
        _ => "the bundle holds no claim".into(),
    })
}

fn files_of<'a>(claim: &AuditedClaim, files: &'a [ResultFile]) -> Vec<&'a ResultFile> {
    let mut own: Vec<_> = files.iter().filter(|file| claim.claim.evidence_refs.contains(&file.evidence)).collect();
    own.sort_by_key(|file| (file.evidence, &file.name));
    own.dedup();
    own
}

pub fn describe_files<'a>(page: &mut Page, files: impl IntoIterator<Item = &'a ResultFile>) {
    let found = |file: &ResultFile| {
        file.path
            .as_ref()
            .map_or_else(|| format!("NOT FOUND: no file has {}", file.digest), |path| format!("found as {path}"))
    };
    let rows: Vec<_> = files.into_iter().map(|file| [file.name.clone(), found(file)]).collect();
    if !rows.is_empty() {
        page.heading("Result files");
        page.wrapped(rows);
    }
}

fn describe(page: &mut Page, audit: &Audit, files: &[ResultFile], objection: Option<&str>) {
    page.heading(match objection {
        None => "This bundle verifies",
        Some(_) if audit.is_genuine() && !audit.holds() => "This bundle is genuine, but a claim in it is NOT admitted",
        Some(_) => "This bundle does NOT verify",
    });
    page.wrapped([[objection.map_or_else(
        || {
            format!(
                "It holds {}. A claim is a statement drawn from the recorded work of an AI agent. Each was approved (\"admitted\") by a \
                 member of the team that you named, and every signature and hash was checked just now.",
                count(audit.claims.len(), "claim")
            )
        },
        |objection| format!("The reason: {objection}."),
    )]]);
    page.line(format_args!("  team    {}", audit.team));
    page.line(format_args!("  latest  {}", audit.head));
    for audited in &audit.claims {
        page.heading(format_args!("What is claimed ({}, {})", audited.claim.id, audited.state));
        page.labelled(
            claim_rows(&audited.claim)
                .into_iter()
                .chain(audited.required_action.iter().map(|why| ["not admitted".into(), why.to_string()])),
        );
        if !audited.claim.quotes.is_empty() {
            page.wrapped([["This audit has no work tree, so it did not look for the quoted lines."]]);
        }
        page.heading("Who signed");
        page.labelled(audited.statements.iter().flat_map(|signed| {
            let mark = if signed.counts { "" } else { "NO LONGER COUNTS, as the key was revoked or removed: " };
            let act = [format!("{:.10}", signed.signed_at), format!("{mark}{}", signed.entry)];
            [act, ["with key".into(), signed.key.fingerprint()]]
        }));
        page.heading("On what evidence");
        page.labelled(audited.evidence.iter().flat_map(citation_rows));
        describe_files(page, files_of(audited, files));
    }
    page.heading("What this does not prove");
    page.wrapped(LIMITS.map(|limit| ["-", limit]));
}
