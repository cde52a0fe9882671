//! Times whole runs of the binary, and prints the tables of `docs/performance.md`. It needs `python3`, `git` and `ssh-keygen`.
//!
//! `cargo bench -- file`, `folder`, `team` or `git` runs one table.
#![expect(clippy::print_stdout, reason = "the tables are the result")]

mod sessions;

use std::error::Error;
use std::fs::{self, File};
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use wait4::Wait4;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: u64 = 5;
const CLAIMS: u64 = 10_000;
const CLAIMS_PER_FILE: u64 = 5;
const LINES_PER_FILE: u64 = 400;

fn main() -> Result {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, table) in [("file", one_file as fn(&Path) -> Result), ("folder", folders), ("team", team), ("git", git)]
    {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            // Not the system's temporary folder, which may be in memory, where a sync costs nothing.
            table(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?.path())?;
            println!();
        }
    }
    Ok(())
}

fn one_file(work: &Path) -> Result {
    sessions::write_file(&work.join("big.json"), 0, 100_000)?;
    println!("| 100,000 events in one file | time | peak memory |\n|---|---|---|");
    let load = ["-c", "import json; json.load(open('big.json', encoding='utf-8'))"];
    row("Python's `json.load`", &median(|_| run(Command::new("python3").args(load).current_dir(work)))?);
    row("`evidence validate`", &repeated(work, "evidence validate big.json")?);
    row("Import", &median(|_| fresh_import(work, "evidence import big.json"))?);
    row("The same import again", &repeated(work, "evidence import big.json")?);
    row("`ledger verify`", &repeated(work, "ledger verify")?);
    row("`ledger export`", &repeated(work, "ledger export")?);
    row("`report`", &repeated(work, "report --output report.html")?);
    let [file, ledger] =
        ["big.json", "ledger.db"].map(|name| work.join(name).metadata().map(|about| about.len() >> 20));
    println!("\nThe file is {} MiB, and the ledger {} MiB.", file?, ledger?);
    Ok(())
}

fn folders(work: &Path) -> Result {
    let mut stores = [1000, 100_000, 1_000_000].map(|events| (events, work.join(events.to_string()), Vec::new()));
    for (events, work, _) in &stores {
        fs::create_dir(work)?;
        sessions::write_folder(&work.join("store"), *events)?;
    }
    // The sizes take turns, so that a slow minute of the machine does not fall on one alone.
    for _ in 0..ROUNDS {
        for (_, work, imports) in &mut stores {
            imports.push(fresh_import(work, "evidence import store")?);
        }
    }
    println!("| events, 40 to a file | import | peak memory | 50 more events | `evidence show` | `context` |");
    println!("|---|---|---|---|---|---|");
    for (events, work, imports) in stores {
        let (work, import) = (&work, middle(imports));
        let more = median(|round| {
            sessions::write_file(&work.join("more.json"), u64::MAX - round, 50)?;
            run(&mut proofpress(work, "evidence import more.json"))
        })?;
        admit_claims(work, 0..20, |_| Vec::new())?;
        let (show, context) = (repeated(work, "evidence show trace:bench-7#evt_7")?, repeated(work, "context")?);
        let times = [more, show, context].map(|cost| cost.time()).join(" | ");
        println!("| {events} | {} | {} MiB | {times} |", import.time(), import.mebibytes);
    }
    Ok(())
}

fn git(work: &Path) -> Result {
    sessions::write_folder(&work.join("store"), 10_000)?;
    run(&mut proofpress(work, "evidence import store"))?;
    println!("| 10,000 events through Git | time | peak memory |\n|---|---|---|");
    let export = median(|round| {
        run(Command::new("git").args(["init", "--quiet", &round.to_string()]).current_dir(work))?;
        run(&mut proofpress(work, &format!("ledger export-git --repo {round}")))
    })?;
    row("`ledger export-git`", &export);
    row("`ledger import-git`", &median(|_| fresh_import(work, "ledger import-git --repo 0"))?);
    Ok(())
}

fn team(work: &Path) -> Result {
    sessions::write_folder(&work.join("store"), 40_000)?;
    let tool = |line: &str| run(plain("sh", work).args(["-c", line]));
    write_code(work)?;
    tool("git init -q && git add src && git commit -qm Code && git init -q --bare remote.git")?;
    tool("ssh-keygen -q -t ed25519 -N '' -f key")?;
    for command in ["evidence import store", "team create --reviewer human:potter"] {
        run(&mut proofpress(work, command))?;
    }
    let claims = admit_claims(work, 0..CLAIMS, ties_to_code)?;
    let admit_one = |number| admit_claims(work, number..number + 1, ties_to_code);
    let sync = || run(&mut proofpress(work, "sync ./remote.git"));
    sync()?;

    println!("| 10,000 signed claims | time | peak memory |\n|---|---|---|");
    let join = median(|round| {
        tool(&format!("git clone -q . {round} && cp settings.json {round}"))?;
        run(&mut proofpress(&work.join(round.to_string()), "sync ../remote.git"))
    })?;
    row("A new clone's first `sync`", &join);
    row("`sync` of one more claim", &median(|round| admit_one(CLAIMS + round).and_then(|_| sync()))?);
    let colleague = &work.join("0");
    let hook = |name: &str, session: u64, mut event: Value| {
        (event["hook_event_name"], event["session_id"]) = (name.into(), format!("{name}{session}").into());
        fs::write(work.join("event.json"), event.to_string())?;
        run(proofpress(colleague, "hook event").stdin(File::open(work.join("event.json"))?))
    };
    let start = |round| hook("SessionStart", round, json!({}));
    let first_start = median(|round| {
        fs::write(colleague.join("ledger.db.index"), "").map_err(Into::into).and_then(|()| start(round))
    })?;
    row("A start that builds the index", &first_start);
    let push = |round| admit_one(CLAIMS + ROUNDS + round).and_then(|_| sync());
    row("A start after a colleague's push", &median(|round| push(round).and_then(|_| start(round)))?);
    let prompt = |round| json!({"prompt": format!("Why does shelf s{round} run hot?")});
    row("A prompt", &median(|round| hook("UserPromptSubmit", round, prompt(round)))?);
    let call =
        |round, command| hook("PreToolUse", round, json!({"tool_name": "Bash", "tool_input": {"command": command}}));
    row("A tool call that brings nothing", &median(|round| call(round, "cargo test"))?);
    row("A tool call that is held", &median(|round| call(round, "fire s7"))?);
    row("`claims show`", &repeated(colleague, &format!("claims show {}", claims[7]))?);
    for command in ["claims list --state needs_review", "status", "context --budget 8000", "context"] {
        row(&format!("`{command}`"), &repeated(colleague, command)?);
    }
    let mut erased = claims.iter().map(|claim| format!("erase {claim} --reason Private --yes"));
    row("`erase`, sent at once", &median(|_| run(&mut proofpress(work, &erased.next().unwrap_or_default())))?);
    Ok(())
}

/// The files that claims quote, with two to spare for those that are added while times are taken.
fn write_code(work: &Path) -> Result {
    fs::create_dir(work.join("src"))?;
    for file in 0..CLAIMS / CLAIMS_PER_FILE + 2 {
        let lines = (0..LINES_PER_FILE).map(|line| format!("    limit_{line} = fire({file})\n"));
        fs::write(work.join(format!("src/{file}.py")), lines.collect::<String>())?;
    }
    Ok(())
}

fn ties_to_code(number: u64) -> Vec<String> {
    let (file, line) = (number / CLAIMS_PER_FILE, 1 + number % CLAIMS_PER_FILE * LINES_PER_FILE / CLAIMS_PER_FILE);
    vec![
        format!("--quote=src/{file}.py:{line}-{}", line + 2),
        format!("--path=src/{file}.*"),
        format!("--command=fire s{number}"),
    ]
}

fn admit_claims(work: &Path, numbers: Range<u64>, options: fn(u64) -> Vec<String>) -> Result<Vec<String>> {
    let propose = |number| {
        let mut propose =
            proofpress(work, &format!("propose --scope kiln --evidence trace:bench-{}#evt_39", number % 1000));
        propose.args([format!("--title=Shelf s{number}"), format!("--statement=Shelf s{number} runs hot in spring")]);
        let answer: Value = serde_json::from_slice(&propose.args(options(number)).output()?.stdout)?;
        Ok(answer["claim"]["id"].as_str().ok_or_else(|| format!("{propose:?} failed"))?.to_owned())
    };
    let claims = numbers.map(propose).collect::<Result<Vec<_>>>()?;
    for batch in claims.chunks(500) {
        run(proofpress(work, "review --admit --reviewer human:potter --no-send").args(batch))?;
    }
    Ok(claims)
}

struct Cost {
    seconds: f64,
    mebibytes: u64,
}

impl Cost {
    fn time(&self) -> String {
        if self.seconds < 0.1 { format!("{:.0} ms", self.seconds * 1000.0) } else { format!("{:.2} s", self.seconds) }
    }
}

fn row(label: &str, cost: &Cost) {
    println!("| {label} | {} | {} MiB |", cost.time(), cost.mebibytes);
}

fn proofpress(work: &Path, arguments: &str) -> Command {
    let mut command = plain(env!("CARGO_BIN_EXE_proofpress"), work);
    command.args(arguments.split(' '));
    command
}

fn plain(program: &str, work: &Path) -> Command {
    let mut command = Command::new(program);
    // An agent's shell would refuse the reviews, and the caller's own settings would change what is measured.
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("PROOFPRESS_LEDGER", "ledger.db").current_dir(work);
    command.env("PROOFPRESS_SSH_KEY", "key").env("PROOFPRESS_UNPROTECTED_KEY", "1").stderr(Stdio::null());
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "bench").env(format!("GIT_{role}_EMAIL"), "bench@example.org");
    }
    command
}

fn fresh_import(work: &Path, arguments: &str) -> Result<Cost> {
    let ledger = work.join("ledger.db");
    if ledger.exists() {
        fs::remove_file(ledger)?;
    }
    run(&mut proofpress(work, arguments))
}

fn repeated(work: &Path, arguments: &str) -> Result<Cost> {
    median(|_| run(&mut proofpress(work, arguments)))
}

fn median(round: impl FnMut(u64) -> Result<Cost>) -> Result<Cost> {
    (0..ROUNDS).map(round).collect::<Result<_>>().map(middle)
}

fn middle(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs.swap_remove(costs.len() / 2)
}

fn run(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let ended = command.stdout(Stdio::null()).spawn()?.wait4()?;
    if !ended.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Cost { seconds: started.elapsed().as_secs_f64(), mebibytes: ended.rusage.maxrss >> 20 })
}
