//! Replays a repository's history against random quotes, and compares what is withheld with what `git diff` says.
//!
//! `cargo bench --bench replay -- REPOSITORY` fails if a quote was withheld although its lines had not changed.
#![expect(clippy::print_stdout, reason = "the figures are the result")]

use std::collections::{BTreeMap, HashMap, HashSet};
use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use proofpress::data::ClaimId;
use proofpress::internal::{Review, Reviewer};
use proofpress::{Import, Ledger, Proposal, ReviewDecision};

const QUOTES: usize = 400;
const MOST_LINES: usize = 8;
const COMMITS: usize = 300;
const COMMITS_A_STEP: usize = 10;
const WRONG: &str = "withheld, lines unchanged";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Quoted {
    claim: ClaimId,
    path: String,
    first: usize,
    last: usize,
}

fn main() -> Result<()> {
    let source = env::args().skip(1).find(|word| word != "--bench").ok_or("name a Git repository to replay")?;
    let folder = tempfile::tempdir()?;
    let clone = folder.path();
    git(clone, &["clone", "--quiet", "--shared", &fs::canonicalize(source)?.to_string_lossy(), "."])?;
    let history = git(clone, &["rev-list", "--first-parent", "--reverse", &format!("-{}", COMMITS + 1), "HEAD"])?;
    let commits: Vec<_> = history.lines().step_by(COMMITS_A_STEP).collect();
    git(clone, &["checkout", "--quiet", commits[0]])?;
    let ledger = Ledger::at(clone.join(".proofpress/ledger.db"));
    let quotes = admit_random_quotes(&ledger, clone)?;

    let mut outcomes = BTreeMap::from([(WRONG, (0, HashSet::new()))]);
    for commit in &commits[1..] {
        git(clone, &["checkout", "--quiet", commit])?;
        let diff = git(clone, &["diff", "--no-renames", "--no-ext-diff", "--text", "--unified=0", commits[0], commit])?;
        let hunks = hunks_in(&diff);
        let given: HashSet<_> = ledger.context(None)?.governed_context.iter().map(|given| given.claim.id).collect();
        for Quoted { claim, path, first, last } in &quotes {
            let mut edits = hunks.get(path.as_str()).into_iter().flatten();
            // A hunk that removes nothing adds its lines after `start`.
            let is_edited = edits.any(|&(start, removed)| match removed {
                0 => (*first..*last).contains(&start),
                _ => start <= *last && *first < start + removed,
            });
            let outcome = match (given.contains(claim), is_edited) {
                (true, false) if hunks.contains_key(path.as_str()) => "kept, file edited elsewhere",
                (true, false) => "kept, file unchanged",
                (true, true) => "kept, lines moved, respaced or found elsewhere in the file",
                (false, _) if !clone.join(path).exists() => "withheld, file renamed or deleted",
                (false, true) => "withheld, lines changed",
                (false, false) => WRONG,
            };
            let (judgements, claims) = outcomes.entry(outcome).or_default();
            *judgements += 1;
            claims.insert(claim);
        }
    }
    println!("{QUOTES} quotes of {:.10}, judged at {} later commits", commits[0], commits.len() - 1);
    for (outcome, (judgements, claims)) in &outcomes {
        println!("{judgements:6} judgements of {:3} quotes: {outcome}", claims.len());
    }
    if outcomes[WRONG].0 == 0 { Ok(()) } else { Err(WRONG.into()) }
}

/// Each line of the repository's text files is as likely as any other to start a quote.
fn admit_random_quotes(ledger: &Ledger, clone: &Path) -> Result<Vec<Quoted>> {
    let evidence = Import::new().run(ledger, ["fixtures/kiln.trace.json"]).map(|_| ["trace:kiln-0412#evt_004"])?;
    let (files, mut random, mut quotes) = (git(clone, &["ls-files"])?, fastrand::Rng::with_seed(1), Vec::new());
    let length = |path| fs::read_to_string(clone.join(path)).map_or(0, |text| text.lines().count());
    let plain = files.lines().filter(|path| !path.contains([' ', '"']));
    let lines: Vec<_> = plain.flat_map(|path| (1..=length(path)).map(move |line| (path, line))).collect();
    for _ in 0..10 * QUOTES {
        let &(path, first) = random.choice(&lines).ok_or("the repository has no text")?;
        let (last, title) = (first + random.usize(..MOST_LINES), quotes.len().to_string());
        let mut proposal = Proposal::new(&title, &title, "replay", evidence);
        proposal.quotes = vec![format!("{path}:{first}-{last}").parse()?];
        // Blank lines and lines past the end of a file are refused.
        let Ok(proposed) = ledger.propose(proposal) else { continue };
        quotes.push(Quoted { claim: proposed.claim.id, path: path.into(), first, last });
        if quotes.len() == QUOTES {
            let review = Review::new(quotes.iter().map(|quoted| quoted.claim), ReviewDecision::Admit);
            review.run(ledger, &Reviewer::named("human:lead"))?;
            return Ok(quotes);
        }
    }
    Err("too few of the repository's lines can be quoted".into())
}

/// For each file, where each hunk starts in the old text and how many lines it removes.
fn hunks_in(diff: &str) -> HashMap<&str, Vec<(usize, usize)>> {
    let (mut hunks, mut path) = (HashMap::<_, Vec<_>>::new(), "");
    for line in diff.lines() {
        let first_word_after = |start| line.strip_prefix(start)?.split(' ').next();
        path = first_word_after("diff --git a/").unwrap_or(path);
        if let Some(range) = first_word_after("@@ -") {
            let (start, removed) = range.split_once(',').unwrap_or((range, "1"));
            hunks.entry(path).or_default().extend(start.parse().ok().zip(removed.parse().ok()));
        }
    }
    hunks
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git").current_dir(folder).env("GIT_CONFIG_GLOBAL", "").args(arguments).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
